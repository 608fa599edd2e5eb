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
        refuse("the ControlPlane has an NFS backend, but no CSIDriver nfs.csi.k8s.io lists the Ephemeral mode: set WITH_NFS=true, or enable inline volumes in the cluster's driver");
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
            refuse("WITH_NFS=true would take over the CSIDriver nfs.csi.k8s.io, which the HelmRelease kube-system/csi-driver-nfs did not install");
        }
    }
}

private fn node_network() {
    let network = object("ConfigMap", "kube-system/shoot-info").list().at("0.data.nodeNetwork", "");
    let parts = network.captures(#"^([0-9.]+)/([0-9]|[12][0-9]|3[0-2])$"#);
    if parts == () || ipv4(parts[-2]) == () {
        refuse(`WITH_NFS=true needs an IPv4 CIDR in nodeNetwork of the ConfigMap kube-system/shoot-info, and found "${network}"`);
    }
    let host_bits = 32 - parse_int(parts[-1]);
    let prefix = ipv4(parts[-2]) >> host_bits;
    for node in objects("Node").list() {
        let internal = node.at("status.addresses", []).filter(|entry| entry.type == "InternalIP");
        if !internal.map(|entry| ipv4(entry.address)).some(|address| address != () && address >> host_bits == prefix) {
            refuse(`the node ${node.metadata.name} has no IPv4 InternalIP in ${network}, so the NFS client policy would drop its mounts`);
        }
    }
    log(`NFS client network: ${network}`);
    network
}

// An address as a number, or `()` if the text is none.
private fn ipv4(text) {
    if !text.matches(#"^[0-9]{1,3}(\.[0-9]{1,3}){3}$"#) {
        return;
    }
    let octets = text.split(".").map(|octet| parse_int(octet));
    if octets.all(|octet| octet < 256) { octets.reduce(|sum, octet| sum * 256 + octet, 0) }
}
