// Step 5: an experiment that aims at a namespace without the annotation chaos-mesh.org/inject.

import "../../lib/chaos_mesh" as mesh;

setting("PROVING_SCOPE_HOLD", seconds(60), "How long the experiment gets to kill the pod that it must spare");

const NAMESPACE = "chaos-scope-probe";

// Returns the step's history. `inject` would refuse this aim, so the experiment is made by hand.
fn probe() {
    let within = #{ timeout: seconds(120) };
    let namespace = own_namespace();
    object("ServiceAccount", `${global::NAMESPACE}/default`).wait_exists(within);
    let pod = temporary(idle_pod());
    let before = pod.wait_ready(within)[0];

    let experiment = temporary(kill_of_pod());
    sleep(setting("PROVING_SCOPE_HOLD"));
    let after = pod.list();
    let live = experiment.get();
    let events = objects("Event", #{ namespace: "openstack", fields: #{ "involvedObject.uid": live.metadata.uid } });
    let history = #{
        uid_before: before.metadata.uid,
        uid_after: after.at("0.metadata.uid", ""),
        restarts: after.at("0.status.containerStatuses.0.restartCount", ()),
        selected: live.at("status.experiment.containerRecords", []).map(|record| record.id),
        events: events.list().map(|event| event.message),
        deletion: mesh::time_deletion(setting("CHAOS_DELETE_TIMEOUT"), || experiment.delete()),
    };
    namespace.delete(within);
    history
}

// An undo record cannot cover a namespace, so its label lets the next run take over what a killed one has left.
private fn own_namespace() {
    let mark = #{ "app.kubernetes.io/part-of": "lab-chaos" };
    let namespace = object("Namespace", global::NAMESPACE);
    if namespace.list().some(|found| found.at("metadata.labels.app.kubernetes.io/part-of", "") != "lab-chaos") {
        refuse(`the namespace ${global::NAMESPACE} exists and is not labrig's: delete it first`);
    }
    defer(|| namespace.delete());
    apply(#{ apiVersion: "v1", kind: "Namespace", metadata: #{ name: global::NAMESPACE, labels: mark } });
    namespace
}

// The module loader's idle container: unprivileged, and its image is on every node.
private fn idle_pod() {
    let idle = object("DaemonSet", "chaos-mesh/chaos-mesh-modules").get().spec.template.spec.containers[0];
    #{
        apiVersion: "v1",
        kind: "Pod",
        metadata: #{ namespace: global::NAMESPACE, name: "scope-probe", labels: #{ app: "scope-probe" } },
        spec: #{ automountServiceAccountToken: false, containers: [idle.merged(#{ volumeMounts: () })] },
    }
}

private fn kill_of_pod() {
    let selector = #{ namespaces: [global::NAMESPACE], labelSelectors: #{ app: "scope-probe" } };
    #{
        apiVersion: "chaos-mesh.org/v1alpha1",
        kind: "PodChaos",
        metadata: #{ namespace: "openstack", name: "lab-scope-probe" },
        spec: #{ action: "pod-kill", mode: "one", selector: selector },
    }
}
