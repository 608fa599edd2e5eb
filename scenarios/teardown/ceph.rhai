// The Ceph, with its data on the nodes, and then Rook.

import "inventory" as inventory;
import "removal" as removal;

// Kept on the namespace, so that a second run knows how many clean-up Jobs to expect.
const NODE_COUNT = "teardown.c5c3.io/ceph-nodes";

fn remove() {
    let clusters = objects("CephCluster.ceph.rook.io", #{ namespace: "rook-ceph" }).list();
    if !clusters.is_empty() {
        mark_for_destruction(clusters);
    }
    let advice = "Rook's operator has to clear the finalizer: "
        + "read `kubectl logs -n rook-ceph deployment/rook-ceph-operator`.";
    let dependents = inventory::find_standalone(inventory::CEPH_GROUPS) + inventory::rendered("ceph/cluster");
    // A PushSecret's finalizer needs its store, which goes with the pools.
    let pushes = objects("PushSecret.external-secrets.io", #{ namespace: "rook-ceph" });
    removal::remove("the Ceph's key hand-off", pushes);
    removal::remove("the Ceph clients and pools", dependents.without("CephCluster"), advice);
    removal::remove("the CephCluster", clusters, advice);
    wait_for_cleanup();
    removal::remove_claims("rook-ceph");
    removal::remove("Rook", [removal::release("rook-ceph/rook-ceph"), inventory::rendered("ceph")]);
}

// Rook then releases pools and clients without asking a Ceph that may hold images or lack a quorum.
private fn mark_for_destruction(clusters) {
    if !clusters.all(|ceph| removal::is_deleting(ceph)) {
        let labels = "app in (rook-ceph-mon,rook-ceph-mgr,rook-ceph-osd)";
        let daemons = objects("Pod", #{ namespace: "rook-ceph", labels: labels });
        let nodes = daemons.list().filter(|pod| pod.has("spec.nodeName")).map(|pod| pod.spec.nodeName);
        nodes.sort();
        nodes.dedup();
        save_node_count(`${nodes.len()}`);
    }
    clusters.patch(#{ spec: #{ cleanupPolicy: #{ confirmation: "yes-really-destroy-data" } } });
    if !is_plan() {
        clusters.delete(#{ wait: false });
    }
}

// One Job on each node empties /var/lib/rook. Only the operator that removed the CephCluster starts them.
private fn wait_for_cleanup() {
    let saved = object("Namespace", "rook-ceph").list().at(`0.metadata.annotations.${global::NODE_COUNT}`, ());
    if saved != () && !saved.matches("^[0-9]{1,9}$") {
        fail(`the annotation ${global::NODE_COUNT} of the namespace rook-ceph is "${saved}", which is no count`);
    }
    let filter = #{ namespace: "rook-ceph", labels: "rook-ceph-cleanup=true" };
    let expected = max(parse_int(saved ?? "0"), objects("Job", filter).list().len());
    if expected > 0 && !is_plan() {
        try {
            report(objects("Job", filter + #{ at_least: expected }).wait_finished(removal::patience()));
        } catch (error) {
            fail(error.message + "\n" + `If Rook's operator has restarted, no more Jobs come: `
                + "empty /var/lib/rook by hand on each node without one, "
                + `then remove the annotation ${global::NODE_COUNT} from the namespace rook-ceph.`);
        }
    }
    if saved != () {
        save_node_count(());
    }
}

private fn report(jobs) {
    for job in jobs {
        let succeeded = job.at("status.succeeded", 0);
        let line = `Job ${job.metadata.name}: ${succeeded} succeeded`;
        if succeeded > 0 { log(line) } else { warn(`${line}, so /var/lib/rook may remain on its node`) }
    }
}

private fn save_node_count(count) {
    let annotations = #{};
    annotations[global::NODE_COUNT] = count;
    object("Namespace", "rook-ceph").annotate(annotations);
}
