// Nova servers as guests.

import "../lib/cloud" as clouds;
import "../lib/probing_servers" as probing;

// The lab's own where it has one on each node, else new ones on one network.
fn observers(it) {
    let cloud = it.cloud;
    if cloud == () {
        refuse(`Nova guests need the Secret ${setting("CLOUD_SECRET")}`);
    }
    let standing = probing::standing(cloud);
    if it.nodes.all(|node| standing.some(|server| clouds::host_of(server) == node)) {
        return standing.map(|server| probe_console(cloud, server.id));
    }
    let network = probing::create_network(cloud, "labrig-guests");
    parallel_map(it.nodes, |node| {
        let server = cloud.create("server", probing::server_fields(cloud, `labrig-guest-${node}`, node, network, #{}));
        cloud.wait_status("server", server.id, "ACTIVE");
        probe_console(cloud, server.id)
    })
}

// A server on the fault's node, and on a network of its own. `options` may have `ipv6`, and the probe's `variables`.
fn boot(it, name, options) {
    let cloud = it.cloud;
    let network = probing::create_network(cloud, `labrig-${name}`);
    if "ipv6" in options {
        let modes = #{ ipv6_address_mode: "slaac", ipv6_ra_mode: "slaac" };
        cloud.create("subnet", probing::subnet_fields(network) + modes + #{ ip_version: 6, cidr: "fd00:239::/64" });
    }
    let fields = probing::server_fields(cloud, network.name, it.node, network, options.get("variables") ?? #{});
    #{ server: cloud.create("server", fields).id, network: network.id }
}

fn discard(it, guest) {
    it.cloud.destroy("server", guest.server);
    it.cloud.destroy("network", guest.network);
}
