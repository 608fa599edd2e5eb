// Quick start, Part 3: puts an NFS backend beside Ceph, then attaches, migrates and backs up a volume on it.
// Needs the scenario hypervisors, on a lab deployed with WITH_NFS.

import "lib/control_plane" as control_plane;
import "lib/block_storage" as block_storage;
import "lib/bounds" as bounds;
import "lib/cloud" as clouds;
import "lib/libvirt" as libvirt;
import "lib/quick_start" as quick_start;

setting("NFS_SERVER_TIMEOUT", seconds(60), "The wait for the NFS server");
setting("BACKEND_START_TIMEOUT", minutes(5), "The wait for the CinderBackend to appear, or to go");
setting("BACKEND_TIMEOUT", minutes(10), "The wait for it to be Ready");
setting("CONTROLPLANE_TIMEOUT", minutes(15), "The wait for the ControlPlane");
setting("ROLLOUT_TIMEOUT", minutes(5), "Each wait for cinder-backup: to get the share, and to roll out");

let marker = "nfs-volume-marker";
let order = ["backend", "volume", "migrate", "backup"];

quick_start::step(order, "backend", "Step 1: the backend nfs1 beside ceph1", || {
    let server = object("Deployment", "openstack/nfs-server");
    // Without them cinder-volume and cinder-backup would wait for a mount that nothing serves.
    if !server.exists() || !object("CSIDriver", "nfs.csi.k8s.io").exists() {
        refuse("the lab lacks the NFS server or its CSI driver: deploy it with WITH_NFS=true");
    }
    bounds::holds("the NFS server is ready", "NFS_SERVER_TIMEOUT", |within| server.wait_rollout(within));
    quick_start::for_this_shoot("controlplane-nfs").apply();

    let backend = object("CinderBackend", "openstack/nfs1");
    bounds::holds("the backend nfs1 exists", "BACKEND_START_TIMEOUT", |within| backend.wait_exists(within));
    bounds::holds("the backend nfs1 is Ready", "BACKEND_TIMEOUT", |within| backend.wait_ready(within));
    bounds::holds("the ControlPlane is Ready", "CONTROLPLANE_TIMEOUT", |within| {
        quick_start::control_plane().wait_ready(within)
    });
    let backup = object("Deployment", control_plane::id("cinder-backup"));
    bounds::holds("cinder-backup gets the share", "ROLLOUT_TIMEOUT", |within| {
        backup.wait_until("to have the volume share-nfs1", |workload| {
            workload.spec.template.spec.volumes.some(|each| {
                each.name == "share-nfs1" && each.csi.driver == "nfs.csi.k8s.io"
            })
        }, within)
    });
    bounds::holds("cinder-backup rolls out", "ROLLOUT_TIMEOUT", |within| backup.wait_rollout(within));
    if !is_plan() {
        block_storage::expect_backend(clouds::admin(), "nfs1");
    }
});

quick_start::step(order, "volume", "Step 2: a new lab-nfs on lab-0, with a marker", || {
    let cloud = clouds::admin();
    let server = clouds::required(cloud, "server", "lab-0");
    discard_nfs_volume(cloud);
    let volume = block_storage::new_volume(cloud, "lab-nfs", "nfs", "nfs1");
    let device = block_storage::give(cloud, server, volume);
    expect_mounted(server, volume);
    block_storage::write_marker(server, device, marker);
    block_storage::expect_marker(cloud, server, volume, marker, "that it wrote");
});

quick_start::step(order, "migrate", "Step 3: live-migrate lab-0 with it", || {
    let cloud = clouds::admin();
    let volume = clouds::required(cloud, "volume", "lab-nfs");
    let server = clouds::migrate(cloud, clouds::required(cloud, "server", "lab-0"), ());
    expect_mounted(server, volume);
    block_storage::expect_marker(cloud, server, volume, marker, "after the migration");
});

quick_start::step(order, "backup", "Step 4: detach it, and back it up to Ceph", || {
    let cloud = clouds::admin();
    let volume = clouds::required(cloud, "volume", "lab-nfs");
    block_storage::take_back(cloud, volume);
    if !is_plan() {
        for node in objects("Node").list().map(|each| each.metadata.name) {
            let shares = libvirt::shares(node);
            expect(`${node} keeps no share mounted`, shares.is_empty(), shares.join("; "));
        }
    }
    let script = `cd /var/lib/cinder/mnt && stat -c '%u:%g %a' */"$1" && head -c ${marker.len()} */"$1"`;
    let service = object("Deployment", control_plane::id("cinder-volume-nfs1"));
    let seen = service.exec(["sh", "-c", script, "sh", `volume-${volume.id}`], #{ check: false });
    expect(
        "Cinder still owns the file, and reads the marker",
        seen.stdout.lines() == ["42424:42424 660", marker],
        to_json(seen.stdout + seen.stderr),
    );
    block_storage::back_up(cloud, volume, "lab-nfs-bk");
});

task("clean-up", #{
    after: order,
    on_request: true,
    about: "Delete lab-nfs, its backup and its type, and go back to ceph1 alone",
}, || {
    let cloud = clouds::admin();
    let ceph_alone = quick_start::for_this_shoot("controlplane");
    discard_nfs_volume(cloud);
    let on_nfs = cloud.resources("volume", #{ all_tenants: true }).filter(|each| {
        `${each.at("os-vol-host-attr:host", "")}`.contains("@nfs1#")
    });
    if !on_nfs.is_empty() && !is_plan() {
        refuse(`without nfs1 these volumes could not be managed, so delete them first: `
            + `${on_nfs.map(|each| each.id).join(", ")}`);
    }
    block_storage::discard_type(cloud, "nfs");
    ceph_alone.apply();
    object("CinderBackend", "openstack/nfs1").wait_gone(#{ timeout: setting("BACKEND_START_TIMEOUT") });
});

private fn discard_nfs_volume(cloud) {
    clouds::discard_named(cloud, "backup", "lab-nfs-bk");
    clouds::discard_named(cloud, "volume", "lab-nfs");
}

// If libvirt gave the file to root, Cinder could no longer back it up.
private fn expect_mounted(server, volume) {
    let node = clouds::host_of(server);
    let shares = libvirt::shares(node);
    let file = libvirt::run(
        node,
        ["sh", "-c", `stat -c '%u:%g %a' /var/lib/nova/mnt/*/"$1"`, "sh", `volume-${volume.id}`],
    );
    let is_right = shares.some(|line| line.contains(":/volumes ")) && file.stdout.trimmed() == "42424:42424 660";
    expect(
        `${node} mounts the share, with the file 42424:42424 660`,
        is_right,
        (shares + [(file.stdout + file.stderr).trimmed()]).join("; "),
    );
}
