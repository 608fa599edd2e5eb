// The Ceph, with its data on the nodes, and then Rook.

import "../lib/survey" as survey;
import "ours" as ours;
import "removal" as removal;

// Kept on the namespace, so that a second run knows how many clean-up Jobs to expect.
const NODE_COUNT = "teardown.c5c3.io/ceph-nodes";

fn remove() {
    let clusters = ours::live(objects("CephCluster.ceph.rook.io", #{ namespace: "rook-ceph" }).if_served());
    if !clusters.is_empty() {
        mark_for_destruction(clusters);
    }
    let advice = "Rook's operator has to clear the finalizer: "
        + "read `kubectl logs -n rook-ceph deployment/rook-ceph-operator`.";
    let dependents = ours::standalone(survey::CEPH_GROUPS);
    // A PushSecret's finalizer needs its store, which goes with the pools.
    let pushes = objects("PushSecret.external-secrets.io", #{ namespace: "rook-ceph" }).if_served();
    removal::remove("the Ceph's key hand-off", pushes);
    removal::remove("the Ceph clients and pools", dependents.without("CephCluster"), advice);
    removal::remove("the CephCluster", clusters, advice);
    wait_for_cleanup();
    removal::remove_claims("rook-ceph");
    removal::remove("Rook", removal::release("rook-ceph/rook-ceph"));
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
    let expected = max(parse_int(saved ?? "0"), ours::live(objects("Job", filter)).len());
    if expected > 0 && !is_plan() {
        let jobs = objects("Job", filter + #{ at_least: expected });
        attempt(|| report(jobs.wait_finished(removal::patience())), |error| {
            fail(error.message + "\n" + `If Rook's operator has restarted, no more Jobs come: `
                + "empty /var/lib/rook by hand on each node without one, "
                + `then remove the annotation ${global::NODE_COUNT} from the namespace rook-ceph.`);
        });
    }
    if saved != () {
        save_node_count(());
    }
}

private fn report(jobs) {
    for job in jobs {
        let succeeded = job.at("status.succeeded", 0);
        let node = job.at("spec.template.spec.nodeSelector.kubernetes.io/hostname", job.metadata.name);
        expect(
            `/var/lib/rook is emptied on ${node}`,
            succeeded > 0,
            `Job ${job.metadata.name}: ${succeeded} succeeded`,
        );
    }
}

private fn save_node_count(count) {
    let annotations = #{};
    annotations[global::NODE_COUNT] = count;
    object("Namespace", "rook-ceph").annotate(annotations);
}
