// The roll to a new libvirt image, node by node. A server that the old QEMU started cannot migrate to a rolled node.

import "lib/bounds" as bounds;
import "../../lib/cloud" as clouds;
import "../../lib/libvirt" as libvirt;
import "../../lib/root_on_nodes" as root_on_nodes;
import "daemon" as daemon;
import "judge" as judge;
import "pins" as pins;
import "pool" as pool;

setting("ROLL_COMPUTE_IMAGE", "ghcr.io/c5c3/nova-compute", "The repository of the nova-compute image under test");
setting("ROLL_COMPUTE_TAG", "", "Its tag, which the roll needs", #{ pattern: "[A-Za-z0-9_][A-Za-z0-9._-]*" });
setting("ROLL_LIBVIRT_VERSION", "12.2.0", "The libvirt of the new image");
setting("ROLL_QEMU_VERSION", "10.2.4", "Its QEMU");
setting("ROLL_MACHINE_BEFORE", "pc-i440fx-noble", "A server's machine type under the old QEMU");
setting("ROLL_MACHINE_AFTER", "pc-i440fx-10.2", "Its machine type after a hard reboot under the new one");

fn pin_compute() {
    if setting("ROLL_COMPUTE_TAG") == "" {
        refuse("set ROLL_COMPUTE_TAG to the tag of the nova-compute image under test");
    }
    root_on_nodes::demand_leave();
    let cloud = clouds::admin();
    daemon::checked_server(cloud);
    pool::resource()
        .patch(#{ spec: #{ image: #{ repository: setting("ROLL_COMPUTE_IMAGE"), tag: setting("ROLL_COMPUTE_TAG") } } });
    pool::wait_pool("step 1");
    parallel_map(daemon::nodes(), |node| pool::wait_compute("step 1", cloud, node));
}

fn migrate_and_return(cloud) {
    let server = daemon::checked_server(cloud);
    clouds::migrate(cloud, server, ());
    daemon::send_back(cloud, server);
}

fn apply_pins() {
    root_on_nodes::demand_leave();
    let manifests = pins::rendered();
    if manifests.only("DaemonSet", "libvirt").at("0.spec.updateStrategy.type", "") != "OnDelete" {
        refuse("the overlay's libvirt DaemonSet is not OnDelete, "
            + "so applying it would restart libvirt under migrations");
    }
    let before = libvirt::pods(()).list();
    manifests.apply();
    let daemon_set = object("DaemonSet", "openstack/libvirt");
    bounds::holds("step 3: libvirt stays Ready", "LIBVIRT_RESTART_TIMEOUT", |within| daemon_set.wait_ready(within));
    judge::same_pods("step 3: no libvirt pod restarts", before, libvirt::pods(()).list());
}

fn first_node(cloud) {
    let node = daemon::nodes()[0];
    if !is_rolled(node) {
        for server in running_on(cloud, node) {
            clouds::migrate(cloud, server, ());
        }
    }
    roll_node(node);
}

fn other_nodes(cloud) {
    let machines = [setting("ROLL_MACHINE_BEFORE"), setting("ROLL_MACHINE_AFTER")];
    for node in daemon::nodes().extract(1) {
        roll_node(node);
        for server in running_on(cloud, node) {
            let before = machine_of(server);
            // A roll that is resumed has rebooted some already.
            if before != machines[1] {
                daemon::hard_reboot(cloud, server);
                judge::machine_change(server, [before, machine_of(server)], machines);
            }
        }
    }
    // They run the libvirt image too.
    let loaders = objects(
        "Pod",
        #{ namespace: "*", labels: "app.kubernetes.io/name in (nfs-client-modules,chaos-mesh-modules)" },
    );
    let old = loaders.delete();
    if !old.is_empty() {
        bounds::holds("step 5: the module loaders are Ready again", "LIBVIRT_RESTART_TIMEOUT", |within| {
            loaders.wait_successors(old, within)
        });
    }
}

fn verify(cloud) {
    if !daemon::nodes().all(|node| is_rolled(node)) {
        refuse("not every node is rolled yet: run roll-first-node and roll-other-nodes");
    }
    clouds::migrate(cloud, daemon::checked_server(cloud), ());
    print("The rest of step 6 is the quick start on the rolled nodes:\n  labrig run hypervisors boot console volume "
        + "migrate evict backup rotate\n  labrig run nfs-backend");
}

fn unpin_compute() {
    pool::resource().patch(#{ spec: #{ image: () } });
    pool::wait_pool("step 7");
}

private fn roll_node(node) {
    if !is_rolled(node) {
        daemon::restart(node);
    }
    if !judge::versions(
        node,
        libvirt::virsh(node, ["version"]),
        setting("ROLL_LIBVIRT_VERSION"),
        setting("ROLL_QEMU_VERSION"),
    ) {
        fail(`${node} did not get the new image, so the roll goes no further: does the overlay pin it, `
            + `and did roll-apply run?`);
    }
}

private fn is_rolled(node) {
    judge::has_versions(
        libvirt::virsh(node, ["version"]),
        setting("ROLL_LIBVIRT_VERSION"),
        setting("ROLL_QEMU_VERSION"),
    )
}

// Of every project. A stopped server gets its machine type when it starts.
private fn running_on(cloud, node) {
    cloud.resources("server", #{ all_tenants: 1, status: "ACTIVE" }).filter(|server| clouds::host_of(server) == node)
}

private fn machine_of(server) {
    judge::machine_of(libvirt::virsh(clouds::host_of(server), ["dumpxml", clouds::domain_of(server)]))
}
