// Steps 7, 8, 10 and the end of 11: a marker on a Ceph volume, through migrations, a backup and a new key.

import "../../lib/block_storage" as block_storage;
import "lib/bounds" as bounds;
import "../../lib/cloud" as clouds;
import "../../lib/libvirt" as libvirt;
import "../../lib/quick_start" as quick_start;

const MARKER = "lab-volume-marker";
const TYPE = "lab-ceph";

// An earlier run's volume has the marker already, and would hide a write that is lost.
fn attach_first(cloud) {
    let server = clouds::required(cloud, "server", "lab-0");
    discard_own(cloud);
    let volume = block_storage::new_volume(cloud, "lab-vol", global::TYPE, "ceph1");
    let image = block_storage::in_toolbox(["rbd", "info", `volumes/volume-${volume.id}`]);
    if !expect("lab-vol is an image of 1 GiB in Ceph", image.code == 0
        && image.stdout.contains("size 1 GiB"), image.stdout + image.stderr) {
        fail("there is no image to attach");
    }
    let device = block_storage::give(cloud, server, volume);
    expect_rbd_disk(server, volume);
    block_storage::write_marker(server, device, global::MARKER);
    block_storage::expect_marker(cloud, server, volume, global::MARKER, "that it wrote");
}

fn migrate_with_it(cloud) {
    let volume = clouds::required(cloud, "volume", "lab-vol");
    let server = clouds::migrate(cloud, clouds::required(cloud, "server", "lab-0"), ());
    expect_rbd_disk(server, volume);
    block_storage::expect_marker(cloud, server, volume, global::MARKER, "after the migration");
}

fn back_up_and_restore(cloud) {
    let volume = clouds::required(cloud, "volume", "lab-vol");
    block_storage::take_back(cloud, volume);
    expect_marker_in_image(volume);
    let backup = block_storage::back_up(cloud, volume, "lab-bk");
    // In a new volume the marker can only come from the backup.
    clouds::discard_named(cloud, "volume", "lab-restored");
    let restored = block_storage::new_volume(cloud, "lab-restored", global::TYPE, "ceph1");
    cloud.request(
        "block-storage",
        `backups/${backup.id}/restore`,
        #{ method: "post", json: #{ restore: #{ volume_id: restored.id } } },
    );
    bounds::holds("lab-bk is restored", "BACKUP_TIMEOUT", |within| {
        cloud.wait_status("volume", restored.id, "available", within);
        cloud.wait_status("backup", backup.id, "available", within);
    });
    expect_marker_in_image(restored);
    block_storage::give(cloud, clouds::required(cloud, "server", "lab-0"), restored);
}

// QEMU keeps the session that it opened with the old key. A migration and an attach each open a new one.
fn read_with_new_key(cloud) {
    let moved = clouds::migrate(cloud, clouds::required(cloud, "server", "lab-0"), ());
    block_storage::expect_marker(
        cloud,
        moved,
        clouds::required(cloud, "volume", "lab-restored"),
        global::MARKER,
        "with the new key",
    );
    let other = clouds::required(cloud, "server", "lab-1");
    let volume = clouds::required(cloud, "volume", "lab-vol");
    block_storage::give(cloud, other, volume);
    block_storage::expect_marker(cloud, other, volume, global::MARKER, "with the new key");
}

fn discard_all(cloud) {
    discard_own(cloud);
    clouds::discard_named(cloud, "backup", "lab-nfs-bk");
    clouds::discard_named(cloud, "volume", "lab-nfs");
    block_storage::discard_type(cloud, global::TYPE);
}

private fn discard_own(cloud) {
    clouds::discard_named(cloud, "backup", "lab-bk");
    clouds::discard_named(cloud, "volume", "lab-restored");
    clouds::discard_named(cloud, "volume", "lab-vol");
}

private fn expect_rbd_disk(server, volume) {
    let node = clouds::host_of(server);
    let backends = quick_start::control_plane().get().spec.services.cinder.backends;
    let uuid = backends.find(|backend| backend.name == "ceph1").rbd.secretUUID;
    let xml = libvirt::virsh(node, ["dumpxml", clouds::domain_of(server)]);
    let disk = xml.split("<disk ").filter(|each| each.contains(`protocol='rbd' name='volumes/volume-${volume.id}'`))
        .at("0", "");
    let lines = xml.lines().filter(|line| line.matches("protocol='rbd'|secret type='ceph'")).map(|line| line.trimmed());
    expect(
        `QEMU on ${node} opens ${volume.name} with libvirt's Ceph secret`,
        disk.contains(`<secret type='ceph' uuid='${uuid}'/>`),
        lines.join(" "),
    );
}

private fn expect_marker_in_image(volume) {
    let script = `rbd export "$1" - 2>/dev/null | head -c ${global::MARKER.len()}`;
    let start = block_storage::in_toolbox(["sh", "-c", script, "sh", `volumes/volume-${volume.id}`]).stdout;
    expect(`the image of ${volume.name} holds the marker`, start == global::MARKER, to_json(start));
}
