// Chaos Mesh goes first: only its controller can lift a fault.

import "ours" as ours;
import "removal" as removal;

const MAKE_EXPERIMENTS = ["Schedule", "Workflow", "WorkflowNode"];
// They have no finalizer, and the controller lifts a fault by editing them.
const POD_RECORDS = ["PodNetworkChaos", "PodIOChaos", "PodHttpChaos"];

fn remove() {
    let advice = "Read `kubectl logs -n chaos-mesh deployment/chaos-controller-manager`. "
        + "Do not remove the finalizer by hand: the fault would stay injected.";
    let makers = everything().filter(|found| found.kind in global::MAKE_EXPERIMENTS);
    removal::remove("the Chaos Mesh schedules and workflows", makers, advice);

    let rest = everything().filter(|found| found.kind !in global::MAKE_EXPERIMENTS + global::POD_RECORDS);
    removal::remove("the Chaos Mesh experiments", rest.filter(|found| found.has("metadata.namespace")), advice);
    let cluster_scoped = rest.filter(|found| !found.has("metadata.namespace"));
    removal::remove("the cluster-scoped Chaos Mesh objects", cluster_scoped, advice);

    removal::remove("Chaos Mesh", removal::release("chaos-mesh/chaos-mesh"));
}

private fn everything() {
    ours::in_groups(["chaos-mesh.org"])
}
