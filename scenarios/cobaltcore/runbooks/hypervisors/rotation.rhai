// Step 11: a new key for Ceph's user cinder reaches Cinder and every node's libvirt.

import "../../lib/control_plane" as control_plane;
import "lib/bounds" as bounds;
import "../../lib/libvirt" as libvirt;
import "nodes" as nodes;

setting("KEY_TIMEOUT", seconds(600), "The wait for a new key to reach the Deployment of cinder-volume");
setting(
    "ROLLOUT_TIMEOUT",
    seconds(300),
    "Each later wait for the key: at cinder-backup, for a rollout, and in libvirt",
);

fn rotate_key() {
    let client = object("CephClient", "rook-ceph/cinder");
    let volume = object("Deployment", control_plane::id("cinder-volume-ceph1")).get();
    let backup = object("Deployment", control_plane::id("cinder-backup")).get();
    let old_digest = key_digest();
    client.patch(
        #{ spec: #{ security: #{ cephx: #{ keyGeneration: client.get().spec.security.cephx.keyGeneration + 1 } } } }
    );

    await_new_pods("cinder-volume", volume, "KEY_TIMEOUT");
    await_new_pods("cinder-backup", backup, "ROLLOUT_TIMEOUT");
    if is_plan() {
        return;
    }
    let digest = key_digest();
    // Every node has logged the old key's digest long ago.
    if !expect("the Secret has a new key", digest != old_digest, `sha256 ${old_digest} before, ${digest} now`) {
        fail("the key was not rotated");
    }
    await_key_in_libvirt();
}

// Until then a node cannot open a Ceph volume.
fn await_key_in_libvirt() {
    let names = nodes::survey().names;
    let digest = key_digest();
    bounds::holds("each node's libvirt has Ceph's current key", "ROLLOUT_TIMEOUT", |within| {
        parallel_map(names, |node| eventually(`ceph-secret on ${node} to log sha256 ${digest}`, || {
            libvirt::pods(node).logs(#{ container: "ceph-secret" }).contains(`(sha256 ${digest})`)
        }, within));
    });
}

private fn await_new_pods(what, before, bound) {
    let workload = object("Deployment", `openstack/${before.metadata.name}`);
    bounds::holds(`the new key reaches ${what}`, bound, |within| {
        workload.wait_until(
            "to have a new generation",
            |latest| latest.metadata.generation != before.metadata.generation,
            within,
        )
    });
    bounds::holds(`${what} rolls out`, "ROLLOUT_TIMEOUT", |within| workload.wait_rollout(within));
}

// As ceph-secret logs it.
private fn key_digest() {
    sha256(object("Secret", "openstack/ceph-client-cinder").secret_value("userKey").trimmed()).sub_string(0, 12)
}
