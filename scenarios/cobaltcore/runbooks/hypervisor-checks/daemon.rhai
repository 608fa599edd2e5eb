// libvirtd under a running server: a restart of its pod, and whom it dials for a migration.

import "lib/bounds" as bounds;
import "../../lib/cloud" as clouds;
import "../../lib/libvirt" as libvirt;
import "judge" as judge;

setting("CHECK_SERVER", "lab-0", "The server that is reset and migrated");
setting("LIBVIRT_RESTART_TIMEOUT", minutes(10), "Each wait for a libvirt pod to be replaced and Ready");
setting("CONSOLE_GROWTH_TIMEOUT", seconds(30), "The wait for console output after a reset");

// The sorted names of the nodes that run libvirt.
fn nodes() {
    let names = objects("Node", #{ labels: "openstack.c5c3.io/nova-compute-pool=lab" }).list()
        .map(|node| node.metadata.name);
    if names.is_empty() {
        refuse("no node is in the compute pool lab: run the scenario hypervisors first");
    }
    names.sort();
    names
}

fn checked_server(cloud) {
    let server = clouds::required(cloud, "server", setting("CHECK_SERVER"));
    if server.status != "ACTIVE" {
        refuse(`${server.name} is ${server.status}, and the checks need it ACTIVE`);
    }
    server
}

fn restart(node) {
    let old = [libvirt::pods(node).get()];
    bounds::holds(`the libvirt pod on ${node} is Ready again`, "LIBVIRT_RESTART_TIMEOUT", |within| {
        old.delete(#{ wait: false });
        libvirt::pods(node).wait_successors(old, within)
    });
}

fn check_restart(cloud) {
    let server = checked_server(cloud);
    let node = clouds::host_of(server);
    let before = qemu_of(server);
    restart(node);
    judge::survival(cloud.resource("server", server.id), before, qemu_of(server));

    let size = console_bytes(server);
    let shown = cloud.console_log(server.id);
    libvirt::virsh(node, ["reset", clouds::domain_of(server)]);
    let within = #{ timeout: setting("CONSOLE_GROWTH_TIMEOUT") };
    for pair in [
        ["the console log grows after a reset", || console_bytes(server) > size],
        ["Nova shows the new console output", || cloud.console_log(server.id) != shown],
    ] {
        attempt(|| {
            eventually(pair[0], pair[1], within);
            expect(pair[0], true, `${size} bytes, then ${console_bytes(server)}`);
        }, |error| {
            expect(
                pair[0],
                false,
                `${error.message}; does qemu.conf have stdio_handler = "file", and was the server started since?`,
            );
        });
    }
}

fn check_migration(cloud) {
    let server = checked_server(cloud);
    let origin = clouds::host_of(server);
    log_migrations(origin);
    let began = run_time();
    defer(|| send_back(cloud, server), #{ timeout: setting("SERVER_TIMEOUT") * 2 });
    let destination = clouds::host_of(clouds::migrate(cloud, server, ()));
    let addresses = object("Node", destination).get().status.addresses.filter(|each| each.type == "InternalIP");
    let log = libvirt::pods(origin).logs(#{ container: "libvirtd", since: run_time() - began + seconds(1) });
    judge::dialed(log, addresses.at("0.address", "unknown"));
    send_back(cloud, server);
}

// `server` is as it was before it moved.
fn send_back(cloud, server) {
    let now = cloud.wait_status("server", server.id, "ACTIVE", #{ timeout: setting("SERVER_TIMEOUT") });
    if clouds::host_of(now) != clouds::host_of(server) {
        clouds::migrate(cloud, now, clouds::host_of(server));
    }
}

fn hard_reboot(cloud, server) {
    cloud.reboot(server.id, "hard");
    bounds::holds(`${server.name} is ACTIVE after a hard reboot`, "SERVER_TIMEOUT", |within| {
        cloud.wait_status("server", server.id, "ACTIVE", within)
    });
    judge::reboot(server, cloud.request("compute", `servers/${server.id}/os-instance-actions`).instanceActions);
}

// Until the run ends.
private fn log_migrations(node) {
    let pod = [libvirt::pods(node).get()];
    let options = #{ container: "libvirtd", timeout: "1m" };
    for pair in [["daemon-log-filters", "1:qemu.qemu_migration"], ["daemon-log-outputs", "1:stderr"]] {
        let said = pod.exec(["virt-admin", pair[0]], options).stdout;
        let before = said.captures("Logging [a-z]+:(.*)") ?? fail(`virt-admin ${pair[0]} printed ${to_json(said)}`);
        // A pod that has replaced this one never had the change.
        defer(|| if pod.exists() { pod.exec(["virt-admin", pair[0], before[0].trimmed()], options) });
        pod.exec(["virt-admin"] + pair, options);
    }
}

// The brackets keep grep from finding itself.
private fn qemu_of(server) {
    let search = `grep -las "[g]uest=$1," /proc/[0-9]*/cmdline`;
    let found = libvirt::run(clouds::host_of(server), ["bash", "-c", search, "bash", clouds::domain_of(server)]);
    found.stdout.lines().map(|path| path.split("/")[2])
}

private fn console_bytes(server) {
    let stat = ["stat", "-c", "%s", `/var/lib/nova/instances/${server.id}/console.log`];
    libvirt::pods(clouds::host_of(server)).exec(stat, #{ container: "libvirtd", timeout: "1m" }).stdout.trimmed()
        .parse_int()
}
