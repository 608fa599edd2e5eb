// The lab's OpenStack as its administrator: resources by name, live migration, and volumes on servers.
// A server or a volume is the map that its API returns.

import "control_plane" as control_plane;

setting("CLOUD_SECRET", control_plane::id("admin-password-cloud"), "The Secret with an admin's clouds.yaml");
setting("SERVER_TIMEOUT", minutes(10), "Each wait for a server to boot, migrate or go");
setting("VOLUME_TIMEOUT", seconds(120), "Each wait for a volume's status");

const SERVICES = #{
    server: "compute",
    network: "network",
    subnet: "network",
    volume: "block-storage",
    backup: "block-storage",
};

fn admin() {
    if !object("Secret", setting("CLOUD_SECRET")).exists() {
        refuse(`there is no Secret ${setting("CLOUD_SECRET")}: run the scenario controlplane first, `
            + `or set CLOUD_SECRET`);
    }
    openstack(#{ secret: setting("CLOUD_SECRET") })
}

// The resource of that name, or `()`. OpenStack lets names repeat, and a runbook must not guess.
fn named(cloud, kind, name) {
    let found = cloud.resources(kind).filter(|each| each.name == name);
    if found.len() > 1 {
        refuse(`OpenStack has ${found.len()} ${kind}s named ${name}: delete all but one`);
    }
    found.get(0)
}

fn required(cloud, kind, name) {
    let found = named(cloud, kind, name);
    if found == () && is_plan() {
        // A plan's earlier steps have made nothing. A wait's result makes the rest unknown to it.
        return cloud.wait_status(kind, name, "there");
    }
    found ?? refuse(`OpenStack has no ${kind} named ${name}: run the runbook's earlier steps first`)
}

// Creates a resource that outlives the run.
fn keep(cloud, kind, fields) {
    let body = #{};
    body[kind] = fields;
    let answer = cloud.request(global::SERVICES[kind], `${kind}s`, #{ method: "post", json: body });
    if answer == () {
        fail(`something that the ${kind} ${fields.name} refers to does not exist`);
    }
    answer[kind]
}

// Deletes it if it is there. A volume is detached first.
fn discard_named(cloud, kind, name) {
    let found = named(cloud, kind, name);
    if found != () {
        if kind == "volume" {
            detach(cloud, found);
        }
        cloud.destroy(kind, found.id, #{
            timeout: setting(if kind == "server" { "SERVER_TIMEOUT" } else { "VOLUME_TIMEOUT" }),
        });
    }
}

fn host_of(server) {
    server["OS-EXT-SRV-ATTR:host"]
}

// Its name in libvirt.
fn domain_of(server) {
    server["OS-EXT-SRV-ATTR:instance_name"]
}

fn address_of(server) {
    for addresses in server.addresses.values() {
        return addresses[0].addr;
    }
    fail(`the server ${server.name} has no address`);
}

// Live-migrates to `host`, or with `()` to where Nova sends it, and returns the server as it is afterwards.
// A migration that fails leaves the server ACTIVE as well, so its record decides.
fn migrate(cloud, server, host) {
    let within = #{ timeout: setting("SERVER_TIMEOUT") };
    let origin = host_of(cloud.resource("server", server.id));
    cloud.live_migrate(server.id, host);
    cloud.wait_status("server", server.id, "ACTIVE", within);
    let status = eventually(`the migration of ${server.name} to end`, || {
        let records = cloud.request("compute", "os-migrations", #{ query: #{ instance_uuid: server.id } }).migrations;
        records.sort(|a, b| b.id - a.id);
        let latest = records.at("0.status", "");
        if latest in ["completed", "error", "failed", "cancelled"] { latest }
    }, within);
    let moved = cloud.resource("server", server.id);
    let outcome = `the migration from ${origin} ended as ${status}, with the server on ${host_of(moved)}`;
    if !expect(`${server.name} is live-migrated`, status == "completed" && host_of(moved) != origin, outcome) {
        fail(`${server.name} did not migrate`);
    }
    moved
}

// Returns the device, such as /dev/vdb, once the volume is in use.
fn attach(cloud, server, volume) {
    if device_of(cloud, server, volume) == () {
        let attachment = #{ volumeAttachment: #{ volumeId: volume.id } };
        cloud.request("compute", `servers/${server.id}/os-volume_attachments`, #{ method: "post", json: attachment });
    }
    cloud.wait_status("volume", volume.id, "in-use", #{ timeout: setting("VOLUME_TIMEOUT") });
    device_of(cloud, server, volume) ?? fail(`${volume.name} is in use, but not by ${server.name}`)
}

// From whichever server has it.
fn detach(cloud, volume) {
    let within = #{ timeout: setting("VOLUME_TIMEOUT") };
    for attachment in cloud.resource("volume", volume.id).attachments {
        let path = `servers/${attachment.server_id}/os-volume_attachments/${volume.id}`;
        cloud.request("compute", path, #{ method: "delete" });
        cloud.wait_status("volume", volume.id, "available", within);
        // Nova frees the device's name only after Cinder has let go.
        eventually(`Nova to forget ${volume.name}`, || cloud.request("compute", path) == (), within);
    }
}

// The volume's device in that server, or `()`.
fn device_of(cloud, server, volume) {
    cloud.request("compute", `servers/${server.id}/os-volume_attachments/${volume.id}`)?.volumeAttachment?.device
}
