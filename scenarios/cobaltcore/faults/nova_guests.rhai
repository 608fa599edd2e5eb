// Nova servers as guests. Their probe comes by config drive, because user data itself needs metadata.

setting(
    "GUEST_IMAGE",
    "cirros-kvm",
    "The image of Nova guests; it needs BusyBox, and must run user data from a config drive",
);
setting("GUEST_FLAVOR", "hvo-smoke-test", "Their flavor");

fn observers(it) {
    if it.cloud == () {
        refuse(`Nova guests need the Secret ${setting("CLOUD_SECRET")}`);
    }
    parallel_map(it.nodes, |node| {
        let guest = boot(it, node, `guest-${node}`);
        it.cloud.wait_status("server", guest.server, "ACTIVE");
        probe_console(it.cloud, guest.server)
    })
}

// A server on a network of its own.
fn boot(it, node, name) {
    let cloud = it.cloud;
    let name = `labrig-${name}`;
    let network = cloud.create("network", #{ name: name });
    cloud.create("subnet", #{ name: name, network_id: network.id, ip_version: 4, cidr: "10.239.0.0/24" });
    let server = cloud.create("server", #{
        name: name,
        host: node,
        imageRef: by_name(cloud, "image", setting("GUEST_IMAGE")).id,
        flavorRef: flavor(cloud).id,
        networks: [#{ uuid: network.id }],
        config_drive: true,
        user_data: base64_encode(read_beside("guest-probe.sh")),
    });
    #{ server: server.id, network: network.id }
}

fn flavor(cloud) {
    by_name(cloud, "flavor", setting("GUEST_FLAVOR"))
}

fn has_logged_own_uuid(it, guest) {
    let status = it.cloud.resource("server", guest.server).status;
    if status == "ERROR" {
        // This raises the reason, which may be a quota that servers have raced for.
        it.cloud.wait_status("server", guest.server, "ACTIVE");
    }
    // Nova serves no console log of a server that it is still building.
    status == "ACTIVE" && it.cloud.console_log(guest.server, 50).contains(` ok ${guest.server}`)
}

fn discard(it, guest) {
    it.cloud.destroy("server", guest.server);
    it.cloud.destroy("network", guest.network);
}

private fn by_name(cloud, kind, name) {
    for found in cloud.resources(kind).filter(|resource| resource.name == name) {
        return found;
    }
    refuse(`OpenStack has no ${kind} named ${name}`);
}
