// Nova servers that ask for their metadata. Their probe comes by config drive, because user data itself needs metadata.

import "cloud" as clouds;
import "lab" as lab;

setting("GUEST_IMAGE", "cirros-kvm", "The image of Nova guests: it needs BusyBox, and runs a config drive's user data");
setting("GUEST_FLAVOR", "hvo-smoke-test", "Their flavor");

// The fields by which a lab offers its own such servers as observers.
export const STANDING = #{ metadata: #{ "labrig-probe": "metadata" } };

fn standing(cloud) {
    cloud.resources("server").filter(|server| server.has("metadata.labrig-probe") && server.status == "ACTIVE")
}

// Security groups need connection tracking, in which a sandbox's datapath loses requests and crashes.
fn network_fields(name) {
    #{ name: name } + if lab::is_sandbox() { #{ port_security_enabled: false } } else { #{} }
}

fn subnet_fields(network) {
    #{ name: network.name, network_id: network.id, ip_version: 4, cidr: "10.239.0.0/24" }
}

// With its subnet. It goes when the run ends.
fn create_network(cloud, name) {
    let network = cloud.create("network", network_fields(name));
    cloud.create("subnet", subnet_fields(network));
    network
}

// `variables` are those of guest-probe.sh.
fn server_fields(cloud, name, node, network, variables) {
    let settings = keys(variables).map(|name| `${name}=${shell_word(variables[name])}` + "\n").join("");
    #{
        name: name,
        host: node,
        imageRef: image(cloud).id,
        flavorRef: flavor(cloud).id,
        networks: [#{ uuid: network.id }],
        config_drive: true,
        user_data: base64_encode("#!/bin/sh\n" + settings + read_beside("guest-probe.sh")),
    }
}

fn flavor(cloud) {
    by_name(cloud, "flavor", setting("GUEST_FLAVOR"))
}

fn has_logged_own_uuid(cloud, server) {
    let status = cloud.resource("server", server).status;
    if status == "ERROR" {
        // This raises the reason, which may be a quota that servers have raced for.
        attempt(|| cloud.wait_status("server", server, "ACTIVE"), |error| fail(error.message));
    }
    // Nova serves no console log of a server that it is still building.
    status == "ACTIVE" && cloud.console_log(server, 50).contains(` ok ${server}`)
}

private fn image(cloud) {
    by_name(cloud, "image", setting("GUEST_IMAGE"))
}

private fn by_name(cloud, kind, name) {
    clouds::named(cloud, kind, name) ?? refuse(`OpenStack has no ${kind} named ${name}`)
}
