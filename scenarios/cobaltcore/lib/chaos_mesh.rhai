// What the proving run and the lab's fault runs both ask of Chaos Mesh.

import "consent";

setting("CHAOS_DAEMON_TIMEOUT", seconds(120), "For chaos-daemon to roll out");
setting("CHAOS_INJECT_TIMEOUT", seconds(60), "For an experiment to be injected");
setting("CHAOS_REPLACE_TIMEOUT", seconds(300), "For a killed pod's successor to exist");
setting("CHAOS_DELETE_TIMEOUT", seconds(60), "For a PodChaos to be deleted");

fn ask(action) {
    let context = cluster().context;
    if context.starts_with("kind-") {
        refuse(`${context} is a kind cluster, and this runbook is for the lab`);
    }
    if !serves("PodChaos.chaos-mesh.org") {
        refuse("Chaos Mesh is not installed: deploy with WITH_CHAOS_MESH=true");
    }
    ask_before_faults(action);
}

// The history of step 1.
fn inspect() {
    let is_rolled_out = true;
    attempt(|| {
        object("DaemonSet", "chaos-mesh/chaos-daemon").wait_rollout(#{ timeout: setting("CHAOS_DAEMON_TIMEOUT") });
    }, |error| {
        warn(error.message);
        is_rolled_out = false;
    });
    let release = object("HelmRelease.helm.toolkit.fluxcd.io", "chaos-mesh/chaos-mesh").if_served().list();
    let pods = objects("Pod", #{ namespace: "chaos-mesh" }).list();
    #{
        chart: release.at("0.status.history.0.chartVersion", ""),
        is_ready: release.some(|found| readiness(found).state == "ready"),
        is_rolled_out: is_rolled_out,
        nodes: objects("Node").list().map(|node| on_node(node, pods)),
    }
}

// Waits for one of `pods` that is not among `before`, and then for all of them to be Ready.
// Returns its `node` and a `detail`, and an `obstacle` that is empty if both waits held.
fn await_replacement(pods, before, ready_timeout) {
    let old = before.map(|pod| pod.metadata.uid);
    attempt(|| {
        let options = #{ timeout: setting("CHAOS_REPLACE_TIMEOUT") };
        eventually("a pod with a new UID", || pods.list().some(|pod| pod.metadata.uid !in old), options);
        let fresh = pods.wait_ready(#{ timeout: ready_timeout }).filter(|pod| pod.metadata.uid !in old)[0];
        #{ obstacle: "", node: fresh.spec.nodeName, detail: `${fresh.metadata.name} is Ready` }
    }, |error| {
        let obstacle = error.message.lines()[0];
        #{ obstacle: obstacle, node: "", detail: obstacle }
    })
}

// How long `delete_it` takes, beside its bound.
fn time_deletion(bound, delete_it) {
    let began = run_time();
    delete_it.call();
    #{ ms: (run_time() - began).millis, bound_ms: bound.millis }
}

private fn on_node(node, pods) {
    let here = pods.filter(|pod| pod.at("spec.nodeName", "") == node.metadata.name);
    let daemons = here.filter(|pod| pod.at("metadata.ownerReferences.0.name", "") == "chaos-daemon");
    let loader = [];
    for pod in here.filter(|pod| pod.at("metadata.ownerReferences.0.name", "") == "chaos-mesh-modules") {
        loader += tolerate(|| pod.logs(#{ container: "load" }).lines(), |error| [error.message]);
    }
    #{
        name: node.metadata.name,
        // The daemon tolerates no taint; the loader tolerates all.
        is_tainted: node.at("spec.taints", []).some(|taint| taint.effect != "PreferNoSchedule"),
        has_daemon: daemons.some(|pod| readiness(pod).state == "ready"),
        loader: loader,
    }
}
