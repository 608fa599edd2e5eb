// The compute layer: its pools, its operators, and what they left on the nodes.

import "../lib/ownership" as ownership;
import "identities" as identities;
import "ours" as ours;
import "removal" as removal;

const NODE_LABELS = [
    "openstack.c5c3.io/chassis", "openstack.c5c3.io/nova-compute-pool",
    "nova.openstack.cloud.sap/virt-driver", "cobaltcore.cloud.sap/node-hypervisor-lifecycle",
];
const NODE_ANNOTATIONS = ["nova.openstack.cloud.sap/aggregates", "nova.openstack.cloud.sap/custom-traits"];

fn remove() {
    let compute = ours::standalone(["openstack.c5c3.io"]);
    let advice = "A compute pool stays while a server is on it: delete the servers, then run this again.";
    removal::remove("the compute pools", compute.only("NovaCompute"), advice);
    removal::remove("the metadata agents", compute.only("NeutronMetadataAgent"));
    removal::remove("the OVN chassis", compute.only("OVNChassis"));
    // Nodes own these, so nothing ever collects them.
    removal::remove("the Hypervisors, Evictions and Migrations", ours::in_groups(["kvm.cloud.sap"]));
    identities::remove("the hypervisor fixtures", "hvo-");

    let operators = ["openstack/openstack-hypervisor-operator", "hypervisor-system/kvm-node-agent"];
    let releases = operators.map(|name| removal::release(name));
    removal::remove("the hypervisor overlay", [releases, object("DaemonSet", "openstack/libvirt")]);
    if !ours::made(ownership::HYPERVISOR_OPERATOR) {
        return;
    }
    // The operator would make its blockers again for as long as its pod lives.
    // The lab's release shortens that pod's name with fullnameOverride.
    let pods = objects("Pod", #{ namespace: "openstack" }).list();
    let operator = pods.filter(|pod| pod.metadata.name.matches("^(openstack-)?hypervisor-operator"));
    operator.wait_gone(removal::patience() + #{ allow_empty: true });
    parallel_map(objects("Node").list(), |node| release_node(node));
}

private fn release_node(node) {
    let name = `kube-system/maint-${node.metadata.name}`;
    let blockers = [object("Deployment", name), object("PodDisruptionBudget", name)];
    removal::remove(`the drain blocker of ${node.metadata.name}`, blockers);

    let marks = #{
        labels: unset(node.at("metadata.labels", #{}), global::NODE_LABELS),
        annotations: unset(node.at("metadata.annotations", #{}), global::NODE_ANNOTATIONS),
    };
    if !marks.labels.is_empty() || !marks.annotations.is_empty() {
        node.patch(#{ metadata: marks });
    }
}

// The merge patch that removes those of `keys` which are set.
private fn unset(present, keys) {
    let patch = #{};
    for key in keys.filter(|key| key in present) {
        patch[key] = ();
    }
    patch
}
