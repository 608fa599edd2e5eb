// What NFS asks of an external cluster.

import "../lib/stack" as stack;
import "cinder_backends" as cinder;

// `plane` is the ControlPlane that will be applied by hand, or `()`.
// Returns the node network if the overlay has a client policy to fill in.
fn check(plane) {
    if setting("WITH_NFS") {
        refuse_foreign_driver();
        return if file_exists(client_policy()) { node_network() };
    }
    if plane != () && cinder::uses_nfs(plane) && !driver().list().some(|found| mounts_inline(found)) {
        problem("the ControlPlane has an NFS backend, but no CSIDriver nfs.csi.k8s.io lists the Ephemeral mode: "
            + "set WITH_NFS=true, or enable inline volumes in the cluster's driver");
    }
}

fn driver() {
    object("CSIDriver", "nfs.csi.k8s.io")
}

// The cinder-operator mounts every share as an inline volume.
fn mounts_inline(driver) {
    "Ephemeral" in driver.at("spec.volumeLifecycleModes", [])
}

fn client_policy() {
    `${stack::ROOT}/nfs/client-policy.yaml`
}

private fn refuse_foreign_driver() {
    for found in driver().list() {
        let labels = found.at("metadata.labels", #{});
        let release = [labels.get("helm.toolkit.fluxcd.io/namespace"), labels.get("helm.toolkit.fluxcd.io/name")];
        if release != ["kube-system", "csi-driver-nfs"] {
            problem("WITH_NFS=true would take over the CSIDriver nfs.csi.k8s.io, "
                + "which the HelmRelease kube-system/csi-driver-nfs did not install");
        }
    }
}

private fn node_network() {
    let network = object("ConfigMap", "kube-system/shoot-info").list().at("0.data.nodeNetwork", "");
    if !is_ipv4_network(network) {
        return problem(`WITH_NFS=true needs an IPv4 CIDR in nodeNetwork of the ConfigMap kube-system/shoot-info, `
            + `and found "${network}"`);
    }
    for node in objects("Node").list() {
        let internal = node.at("status.addresses", []).filter(|entry| entry.type == "InternalIP");
        if !internal.some(|entry| is_ipv4(entry.address) && covers([network], entry.address)) {
            problem(`the node ${node.metadata.name} has no IPv4 InternalIP in ${network}, `
                + `so the NFS client policy would drop its mounts`);
        }
    }
    log(`NFS client network: ${network}`);
    network
}
