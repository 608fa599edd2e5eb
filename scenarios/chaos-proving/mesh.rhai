// What the proving run and the lab's fault runs both ask of Chaos Mesh.

import "../lib/consent" as consent;

setting("CHAOS_DAEMON_TIMEOUT", seconds(120), "For chaos-daemon to roll out");
setting("CHAOS_INJECT_TIMEOUT", seconds(60), "For an experiment to be injected");
setting("CHAOS_REPLACE_TIMEOUT", seconds(300), "For a killed pod's successor to exist");
setting("CHAOS_DELETE_TIMEOUT", seconds(60), "For a PodChaos to be deleted");

fn ask(action) {
    let context = cluster().context;
    if context.starts_with("kind-") {
        refuse(`${context} is a kind cluster, and this runbook is for the lab`);
    }
    if !serves("PodChaos") {
        refuse("Chaos Mesh is not installed: deploy with WITH_CHAOS_MESH=true");
    }
    consent::ask(action);
}

// The history of step 1.
fn inspect() {
    let is_rolled_out = true;
    try {
        object("DaemonSet", "chaos-mesh/chaos-daemon").wait_rollout(#{ timeout: setting("CHAOS_DAEMON_TIMEOUT") });
    } catch (error) {
        warn(error.message);
        is_rolled_out = false;
    }
    let release = object("HelmRelease", "chaos-mesh/chaos-mesh").list();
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
    try {
        let options = #{ timeout: setting("CHAOS_REPLACE_TIMEOUT") };
        eventually("a pod with a new UID", || pods.list().some(|pod| pod.metadata.uid !in old), options);
        let fresh = pods.wait_ready(#{ timeout: ready_timeout }).filter(|pod| pod.metadata.uid !in old)[0];
        return #{ obstacle: "", node: fresh.spec.nodeName, detail: `${fresh.metadata.name} is Ready` };
    } catch (error) {
        let obstacle = error.message.lines()[0];
        return #{ obstacle: obstacle, node: "", detail: obstacle };
    }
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
        try {
            loader += pod.logs(#{ container: "load" }).lines();
        } catch (error) {
            loader.push(error.message);
        }
    }
    #{
        name: node.metadata.name,
        // The daemon tolerates no taint; the loader tolerates all.
        is_tainted: node.at("spec.taints", []).some(|taint| taint.effect != "PreferNoSchedule"),
        has_daemon: daemons.some(|pod| readiness(pod).state == "ready"),
        loader: loader,
    }
}
