// Steps 5 and 6: a server on each node, and what lab-0 sees of its network.

import "lib/bounds" as bounds;
import "../../lib/cloud" as clouds;
import "../../lib/guest" as guest;
import "../../lib/libvirt" as libvirt;
import "eviction" as eviction;
import "nodes" as nodes;

setting("NETWORK_MTU", 1402, "The MTU that Neutron must give a tenant network", #{ min: 576 });

// Of IPv4 and ICMP.
const HEADER_BYTES = 28;

fn boot_all(cloud) {
    let lab = nodes::survey();
    eviction::end_own_maintenance(cloud);
    let network = clouds::named(cloud, "network", "lab-net") ?? clouds::keep(cloud, "network", #{ name: "lab-net" });
    expect(
        "lab-net has the lab's MTU",
        network.mtu == setting("NETWORK_MTU"),
        `it is ${network.mtu}; NETWORK_MTU is ${setting("NETWORK_MTU")}`,
    );
    if clouds::named(cloud, "subnet", "lab-subnet") == () {
        clouds::keep(
            cloud,
            "subnet",
            #{ name: "lab-subnet", network_id: network.id, ip_version: 4, cidr: "192.168.77.0/24" },
        );
    }
    let shape = #{
        imageRef: clouds::required(cloud, "image", "cirros-kvm").id,
        flavorRef: "1",
        networks: [#{ uuid: network.id }],
    };
    parallel_map(lab.names, |node| {
        let name = `lab-${lab.names.index_of(|each| each == node)}`;
        bring_up(cloud, shape + #{ name: name, availability_zone: `${lab.zone}:${node}` }, node);
    });
}

// An earlier run has left its servers wherever they migrated to.
private fn bring_up(cloud, fields, node) {
    if clouds::named(cloud, "server", fields.name)?.status == "ERROR" {
        clouds::discard_named(cloud, "server", fields.name);
    }
    let id = (clouds::named(cloud, "server", fields.name) ?? clouds::keep(cloud, "server", fields)).id;
    let server = bounds::holds(`${fields.name} is ACTIVE`, "SERVER_TIMEOUT", |within| {
        cloud.wait_status("server", id, "ACTIVE", within)
    });
    if clouds::host_of(server) != node {
        server = clouds::migrate(cloud, server, node);
    }
    let state = libvirt::run(node, ["virsh", "domstate", clouds::domain_of(server)]);
    expect(
        `${fields.name} runs in libvirt on ${node}`,
        state.stdout.trimmed() == "running",
        (state.stdout + state.stderr).trimmed(),
    );
}

fn check_network(cloud) {
    let server = clouds::required(cloud, "server", "lab-0");
    let peer = clouds::required(cloud, "server", "lab-1");
    if clouds::host_of(server) == clouds::host_of(peer) && !is_plan() {
        refuse("lab-0 and lab-1 share a node, so no ping would cross the tunnel: run the task boot first");
    }
    let address = clouds::address_of(peer);
    if !address.matches("^[0-9.]+$") {
        fail(`Nova gives lab-1 the address ${to_json(address)}`);
    }
    let payload = setting("NETWORK_MTU") - global::HEADER_BYTES;
    let printed = guest::run(server, [
        "curl http://169.254.169.254/latest/meta-data/instance-id",
        `ping -c 3 -s ${payload} -M do ${address}`,
        `ping -c 1 -s ${payload + 1} -M do ${address}`,
    ]);
    expect("metadata gives lab-0 an instance id", printed[0].code == 0
        && printed[0].output.matches("i-[0-9a-f]{8}"), printed[0].output);
    expect("lab-1 answers an unfragmented ping that fills the MTU", printed[1].code == 0, printed[1].output);
    // Where no ping passes, a failed one says nothing about its size.
    if printed[1].code == 0 {
        expect("a ping of one byte more does not pass", printed[2].code != 0, printed[2].output);
    }
}

fn discard_all(cloud) {
    let ours = cloud.resources("server").filter(|server| server.name.matches("^lab-[0-9]+$"));
    parallel_map(ours, |server| cloud.destroy("server", server.id, #{ timeout: setting("SERVER_TIMEOUT") }));
    clouds::discard_named(cloud, "subnet", "lab-subnet");
    clouds::discard_named(cloud, "network", "lab-net");
}
