// Quick start, Part 2: makes every node a hypervisor and boots a server on each, then migrates, evicts, backs up and
// rotates Ceph's key under a volume. Needs the scenario controlplane, two nodes in one zone, and
// ALLOW_UNTESTED_HYPERVISORS.

import "runbooks/hypervisors/eviction" as eviction;
import "runbooks/hypervisors/nodes" as nodes;
import "runbooks/hypervisors/rotation" as rotation;
import "runbooks/hypervisors/servers" as servers;
import "runbooks/hypervisors/volumes" as volumes;
import "lib/cloud" as clouds;
import "lib/quick_start" as quick_start;

let order = [
    "nodes", "fixtures", "apply", "onboarding", "boot", "console", "volume", "migrate", "evict", "backup", "rotate",
];

quick_start::step(order, "nodes", "Step 1: reserve and check the migration ports, and label the nodes", || {
    nodes::prepare()
});
quick_start::step(order, "fixtures", "Step 2: the flavor, the image and the operator's project", || {
    nodes::apply_fixtures()
});
quick_start::step(order, "apply", "Step 3: libvirt, the compute resources and the hypervisor operator", || {
    nodes::apply_hypervisors()
});
quick_start::step(order, "onboarding", "Step 4: each node is onboarded, and in its zone's aggregate", || {
    nodes::await_onboarding()
});
quick_start::step(order, "boot", "Step 5: lab-net, and the server lab-N on node N", || {
    servers::boot_all(clouds::admin())
});
quick_start::step(order, "console", "Step 6: metadata and the tunnel's MTU, from lab-0's console", || {
    servers::check_network(clouds::admin())
});
quick_start::step(order, "volume", "Step 7: a new lab-vol on lab-0, with a marker", || {
    rotation::await_key_in_libvirt();
    volumes::attach_first(clouds::admin());
});
quick_start::step(order, "migrate", "Step 8: live-migrate lab-0 with its volume", || {
    volumes::migrate_with_it(clouds::admin())
});
quick_start::step(order, "evict", "Step 9: evict lab-0's node, and take it back", || {
    eviction::evict_and_return(clouds::admin())
});
quick_start::step(order, "backup", "Step 10: back lab-vol up, and restore it into lab-restored", || {
    volumes::back_up_and_restore(clouds::admin())
});
quick_start::step(order, "rotate", "Step 11: rotate the key of Ceph's user cinder, and read both markers", || {
    rotation::rotate_key();
    volumes::read_with_new_key(clouds::admin());
});

task("clean-up", #{
    after: order,
    on_request: true,
    about: "Delete the backups, servers, volumes and network of Parts 2 and 3",
}, || {
    let cloud = clouds::admin();
    volumes::discard_all(cloud);
    servers::discard_all(cloud);
});
