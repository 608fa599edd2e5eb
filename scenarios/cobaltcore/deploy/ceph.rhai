// Rook, the Ceph cluster, and the way of its client keys through OpenBao into the namespace openstack.

import "../lib/deployment/settings" as settings;
import "releases" as releases;
import "converge" as converge;
import "certificates" as certificates;

setting("CEPH_TIMEOUT", seconds(900), "The wait for Ceph's health and its OSDs");

let with_ceph = setting("WITH_CEPH");

task("rook", #{ needs: ["base"], when: with_ceph, about: "The Rook operator" }, || {
    releases::apply_opt_in("ceph");
    releases::wait_for_opt_in("ceph");
    converge::wait_for_crds(["cephclusters", "cephblockpools", "cephclients"].map(|kinds| `${kinds}.ceph.rook.io`));
});

task("ceph", #{ needs: ["rook"], when: with_ceph, about: "Ceph has HEALTH_OK and all of its OSDs" }, || {
    let rendered = result("render")["ceph/cluster"];
    rendered.filter(|item| !is_hand_off(item)).map(|item| with_rotated_key(item))
        .apply(settings::within("WEBHOOK_TIMEOUT"));
    for ceph in rendered.only("CephCluster") {
        wait_healthy(ceph);
    }
});

task("ceph-keys", #{
    needs: ["ceph", "secret-store"],
    when: with_ceph,
    about: "Push Ceph's client keys to OpenBao, and read them into openstack",
}, || {
    let rendered = result("render")["ceph/cluster"];
    certificates::issue(rendered.only("Certificate"));
    converge::settle(rendered.only("SecretStore"), "POD_TIMEOUT");
    for client in rendered.only("CephClient") {
        client.wait_ready(settings::within("POD_TIMEOUT"));
    }
    converge::settle(rendered.only("PushSecret"), "EXTERNALSECRET_TIMEOUT");
    converge::settle(rendered.only("ExternalSecret"), "EXTERNALSECRET_TIMEOUT");
});

private fn is_hand_off(item) {
    item.kind in ["Certificate", "SecretStore", "PushSecret", "ExternalSecret"]
}

// Ceph can report HEALTH_OK before the last OSD has joined. Both waits share one deadline.
private fn wait_healthy(ceph) {
    let deadline = run_time() + setting("CEPH_TIMEOUT");
    let count = ceph.at("spec.storage.storageClassDeviceSets", []).reduce(|sum, devices| sum + devices.count, 0);
    ceph.wait_ready(settings::within("CEPH_TIMEOUT"));
    if count > 0 {
        // At least, not all: Rook removes no OSD when the count goes down.
        let osds = #{
            namespace: ceph.metadata.namespace,
            labels: "app=rook-ceph-osd",
            fields: #{ "status.readyReplicas": 1 },
            at_least: count,
        };
        let elapsed = run_time();
        objects("Deployment", osds)
            .wait_exists(#{ timeout: if elapsed < deadline { deadline - elapsed } else { seconds(0) } });
    }
    if !is_plan() {
        log(`Ceph: HEALTH_OK with ${count} OSDs ready, fsid ${ceph.get().at("status.ceph.fsid", "unknown")}`);
    }
}

// A rotation has raised a client's key generation, and Rook's CRD refuses to lower it.
private fn with_rotated_key(item) {
    let path = "spec.security.cephx.keyGeneration";
    if item.kind != "CephClient" || !item.has(path) {
        return item;
    }
    let live = object("CephClient.ceph.rook.io", `${item.metadata.namespace}/${item.metadata.name}`).if_served().list()
        .at(`0.${path}`, 0);
    item.merged(#{ spec: #{ security: #{ cephx: #{ keyGeneration: max(live, item.at(path, 0)) } } } })
}
