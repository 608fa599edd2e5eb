// The quick start's checks of Cinder: its services, new volumes, backups, and markers on a guest's disk.

import "lib/bounds" as bounds;
import "cloud" as clouds;
import "guest" as guest;

setting("POOL_TIMEOUT", seconds(300), "The wait for a backend's pool to report");
setting("BACKUP_TIMEOUT", seconds(600), "Each wait for a backup or a restore");

// A volume service that cannot reach its storage is `up` all the same. Only its pool tells.
fn expect_backend(cloud, backend) {
    bounds::holds(`the pool of ${backend} reports`, "POOL_TIMEOUT", |within| {
        eventually(`a pool @${backend}#`, || {
            cloud.request("block-storage", "scheduler-stats/get_pools").pools.some(|pool| {
                pool.name.contains(`@${backend}#`)
            })
        }, within + #{ pause: 2 });
    });
    let services = cloud.resources("volume_service");
    let up = services.filter(|service| service.state == "up");
    let is_whole = ["cinder-scheduler", "cinder-backup"].all(|binary| up.some(|service| service.binary == binary))
        && up.some(|service| service.binary == "cinder-volume" && service.host.ends_with(`@${backend}`));
    let seen = services.map(|service| `${service.binary} on ${service.host} is ${service.state}`);
    expect(`Cinder's scheduler, backup and ${backend} are up`, is_whole, seen.join(", "));
}

// A new volume of 1 GiB. Without a type the scheduler would take any backend, so the type is made if it is missing.
fn new_volume(cloud, name, type_name, backend) {
    if type_named(cloud, type_name) == () {
        let fields = #{ name: type_name, extra_specs: #{ volume_backend_name: backend } };
        cloud.request("block-storage", "types", #{ method: "post", json: #{ volume_type: fields } });
    }
    let id = clouds::keep(cloud, "volume", #{ name: name, size: 1, volume_type: type_name }).id;
    bounds::holds(`${name} is available`, "VOLUME_TIMEOUT", |within| {
        cloud.wait_status("volume", id, "available", within)
    })
}

fn discard_type(cloud, name) {
    let found = type_named(cloud, name);
    if found != () {
        cloud.request("block-storage", `types/${found.id}`, #{ method: "delete" });
    }
}

// Returns the device.
fn give(cloud, server, volume) {
    bounds::holds(`${volume.name} is attached to ${server.name}`, "VOLUME_TIMEOUT", |within| {
        clouds::attach(cloud, server, volume)
    })
}

fn take_back(cloud, volume) {
    bounds::holds(`${volume.name} is detached`, "VOLUME_TIMEOUT", |within| clouds::detach(cloud, volume));
}

fn back_up(cloud, volume, name) {
    clouds::discard_named(cloud, "backup", name);
    let id = clouds::keep(cloud, "backup", #{ name: name, volume_id: volume.id }).id;
    let backup = bounds::holds(`${name} is available`, "BACKUP_TIMEOUT", |within| {
        cloud.wait_status("backup", id, "available", within)
    });
    let images = in_toolbox(["rbd", "ls", "backups"]);
    expect(
        `${name} is in Ceph's pool backups`,
        images.stdout.contains(`volume-${volume.id}.backup.${id}`),
        images.stdout + images.stderr,
    );
    backup
}

fn in_toolbox(command) {
    object("Deployment", "rook-ceph/rook-ceph-tools").exec(command, #{ check: false })
}

fn write_marker(server, device, marker) {
    let disk = checked_disk(device);
    // The kernel needs a moment for a disk that was just plugged in, and until then dd would make a plain file.
    let listed = await_disk(server, disk);
    if !expect(`${server.name} sees a disk of 1 GiB`, listed.matches(` 1048576 +${disk}\b`), listed) {
        fail(`${server.name} has no such ${device} to write to`);
    }
    guest::run(server, [`echo ${marker} | sudo dd of=${device}`, "sync"]);
}

// With the page cache dropped, the marker can only come from the volume.
fn expect_marker(cloud, server, volume, marker, moment) {
    let device = clouds::device_of(cloud, server, volume) ?? refuse(`${volume.name} is not attached to ${server.name}`);
    let commands = [
        waiting_for(checked_disk(device)),
        "echo 3 | sudo tee /proc/sys/vm/drop_caches",
        `sudo head -c ${marker.len()} ${device}`,
    ];
    let printed = guest::run(server, commands);
    let is_there = printed.all(|each| each.code == 0) && printed[2].output.contains(marker);
    expect(`${server.name} reads the marker of ${volume.name} ${moment}`, is_there, to_json(printed[2].output));
}

private fn await_disk(server, disk) {
    guest::run(server, [waiting_for(disk)])[0].output
}

private fn waiting_for(disk) {
    `for i in $(seq 30); do grep -w ${disk} /proc/partitions && break; sleep 1; done`
}

// The name comes from Nova and is typed into a shell.
private fn checked_disk(device) {
    device.captures("^/dev/(vd[a-z]+)$")?[0] ?? fail(`Nova names the device ${to_json(device)}, `
        + `which is no virtio disk`)
}

private fn type_named(cloud, name) {
    cloud.request("block-storage", "types").volume_types.find(|each| each.name == name)
}
