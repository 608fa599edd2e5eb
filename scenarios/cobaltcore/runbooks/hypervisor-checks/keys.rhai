// The private keys that kvm-node-agent writes on each node.

import "lib/bounds" as bounds;
import "../../lib/libvirt" as libvirt;
import "daemon" as daemon;
import "judge" as judge;
import "pins" as pins;

setting("AGENT_IMAGE_TIMEOUT", minutes(10), "The wait for the node agent's DaemonSet to name the manifests' image");
setting("AGENT_ROLLOUT_TIMEOUT", minutes(15), "The wait for its rollout");
setting("REISSUE_TIMEOUT", minutes(10), "Each wait for the new certificates and keys");

fn check_modes() {
    for node in daemon::nodes() {
        judge::key_modes(node, libvirt::run(node, ["stat", "-c", "%a %n"] + judge::key_files()));
    }
}

fn reissue() {
    // A pod of an older image would write the new key readable, and its successor would skip the Secret as unchanged.
    let prefix = pins::image_prefix(pins::rendered(), "kvm-node-agent");
    bounds::holds("the node agent has the manifests' image", "AGENT_IMAGE_TIMEOUT", |within| {
        pins::agent()
            .wait_until(`its image is ${prefix}`, |agent| pins::manager_image(agent).starts_with(prefix), within)
    });
    bounds::holds("the node agent has rolled out", "AGENT_ROLLOUT_TIMEOUT", |within| {
        pins::agent().wait_rollout(within)
    });

    let nodes = daemon::nodes();
    let written = nodes.map(|node| #{ node: node, times: write_times(node) });
    let secrets = nodes.map(|node| object("Secret", `hypervisor-system/tls-libvirt-${node}`));
    let certificates = nodes.map(|node| {
        object("Certificate.cert-manager.io", `hypervisor-system/libvirt-${node}`).if_served()
    });
    if certificates.list().len() < nodes.len() {
        refuse("not every node has a Certificate libvirt-NODE in hypervisor-system, "
            + "so nothing would replace its Secret");
    }
    secrets.delete();
    // A Certificate is still Ready until cert-manager has noticed.
    bounds::holds("the certificates are issued again", "REISSUE_TIMEOUT", |within| {
        secrets.wait_exists(within);
        certificates.wait_ready(within)
    });
    for before in written {
        let is_rewritten = || write_times(before.node).filter(|line| line !in before.times).len() == judge::key_files()
            .len();
        bounds::holds(`the keys on ${before.node} are written again`, "REISSUE_TIMEOUT", |within| {
            eventually(`new keys on ${before.node}`, is_rewritten, within)
        });
    }
    check_modes();
}

private fn write_times(node) {
    libvirt::run(node, ["stat", "-c", "%y %n"] + judge::key_files()).stdout.lines()
}
