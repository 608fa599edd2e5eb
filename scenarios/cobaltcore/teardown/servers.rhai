// Empties the lab's own OpenStack: servers and volumes would outlive it on the nodes and on outside storage.

import "../lib/control_plane" as control_plane;
import "../lib/ownership" as ownership;
import "../lib/survey" as survey;
import "removal" as removal;

setting("EMPTY_OPENSTACK", true, "Delete the servers and volumes of all projects of the lab's ControlPlane first");

// Those that labrig applied, and the one that a deploy asks the user to apply. Only these have a Nova to ask.
fn own_planes(known) {
    let applied = known.entries.filter(|entry| entry.origin == "created").map(|entry| entry.uid);
    let planes = ownership::among(known, objects("ControlPlane.c5c3.io", #{ namespace: "*" }).if_served().list());
    planes.filter(|plane| {
        let is_own = plane.metadata.uid in applied || path(plane, "") == control_plane::id();
        setting("EMPTY_OPENSTACK") && is_own && !removal::is_deleting(plane)
            && object("Deployment", path(plane, "-nova")).exists() && object("Secret", cloud_secret(plane)).exists()
    })
}

// For the question. A fault that the teardown is yet to lift may keep OpenStack from answering.
fn count(plane) {
    let counts = "all servers and volumes";
    tolerate(|| {
        let cloud = log_in(plane);
        counts = kinds(cloud).map(|kind| survey::counted(every(cloud, kind).len(), kind)).join(", ");
    }, |error| log(`OpenStack's servers and volumes cannot be counted: ${error.message}`));
    `${counts} of the ControlPlane ${path(plane, "")}`
}

fn delete_all(plane) {
    log(`Deleting the servers and volumes of ${plane.metadata.name}...`);
    tolerate(|| {
        let cloud = log_in(plane);
        for kind in kinds(cloud) {
            empty(cloud, kind);
        }
    }, |error| fail(error.message + "\nMend OpenStack and run this again, "
        + "or set EMPTY_OPENSTACK=false to leave what it holds behind."));
}

private fn empty(cloud, kind) {
    let options = removal::patience() + #{ force: true };
    loop {
        let left = every(cloud, kind);
        // An incremental backup holds the one before it.
        let free = left.filter(|each| is_plan() || each.at("has_dependent_backups", false) != true);
        if free.is_empty() && !left.is_empty() {
            fail(`each of the ${left.len()} ${kind}s that are left has one that depends on it`);
        }
        parallel_map(free, |each| { cloud.destroy(kind, each.id, options); }, #{ limit: 8 });
        if left.is_empty() || is_plan() {
            return;
        }
    }
}

// Each holds those after it.
private fn kinds(cloud) {
    if cloud.has_service("block-storage") { ["server", "backup", "snapshot", "volume"] } else { ["server"] }
}

private fn every(cloud, kind) {
    cloud.resources(kind, #{ all_tenants: 1 })
}

private fn log_in(plane) {
    openstack(#{ secret: cloud_secret(plane) })
}

private fn cloud_secret(plane) {
    path(plane, "-admin-password-cloud")
}

private fn path(plane, suffix) {
    `${plane.metadata.namespace}/${plane.metadata.name}${suffix}`
}
