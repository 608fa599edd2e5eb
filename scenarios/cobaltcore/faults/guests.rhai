// Guests, whichever kind the lab has: the sandbox's network namespaces, or Nova servers.

import "../lib/lab" as lab;
import "../lib/probing_servers" as probing;
import "sandbox_guests" as sandbox;
import "nova_guests" as nova;

// An observer for each node.
fn on_each_node(it) {
    if it.has_sandbox_guests { [lab::guests()] } else { nova::observers(it) }
}

// Makes ready for new guests on the fault's node. What it returns goes to the functions below.
fn open_nursery(it) {
    #{ it: it, pod: if it.has_sandbox_guests { sandbox::workbench(it) } }
}

// Starts a guest on a new network, and does not wait for it.
fn start_new(nursery, number) {
    let name = `${nursery.it.name}-${number}`;
    if nursery.it.has_sandbox_guests {
        sandbox::plug(nursery.pod, name)
    } else {
        nova::boot(nursery.it, name, #{})
    }
}

// Whether the guest has got its own metadata.
fn is_served(nursery, guest) {
    if nursery.it.has_sandbox_guests {
        sandbox::ask(nursery.pod, guest)
    } else {
        probing::has_logged_own_uuid(nursery.it.cloud, guest.server)
    }
}

// Removes them now. If the run dies first, its undo records do.
fn remove_new(nursery, guests) {
    if nursery.it.has_sandbox_guests {
        nursery.pod.delete();
    } else {
        parallel_map(guests, |guest| nova::discard(nursery.it, guest), #{ limit: 8 });
    }
}
