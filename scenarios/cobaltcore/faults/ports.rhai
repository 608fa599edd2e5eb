// Neutron ports that are bound on the fault's node without a server: each is an internal interface of its br-int.

import "../lib/lab" as lab;
import "../lib/probing_servers" as probing;

const KEEPER = #"unplug() { for port; do ovs-vsctl --if-exists del-port "lr$(echo "$port" | cut -c 1-8)"; done; exit; }
trap 'unplug "$@"' TERM
sleep infinity & wait"#;

// Returns the `ports`, which are not bound yet, and what the functions below need.
fn prepare(it, count, fields) {
    let cloud = it.cloud;
    let network = probing::create_network(cloud, `labrig-${it.name}`);
    let ports = [];
    for number in 0..count {
        let own = #{ name: `labrig-${number}`, network_id: network.id, "binding:host_id": it.node };
        ports.push(cloud.create("port", own + fields));
    }
    // A copy of the node's Open vSwitch pod that idles, and on its way out removes the interfaces.
    let spec = lab::chassis("ovs", it.node).get().spec;
    let server = spec.containers.find(|container| container.name == "ovsdb-server");
    let keeper = #{
        name: "keeper",
        image: server.image,
        command: ["sh", "-c", global::KEEPER, "sh"] + ports.map(|port| port.id),
        securityContext: server.get("securityContext"),
        volumeMounts: server.volumeMounts,
    };
    let pod = temporary(#{
        apiVersion: "v1",
        kind: "Pod",
        metadata: #{ namespace: "openstack", name: `ports-of-${it.name}` },
        spec: spec.merged(#{ initContainers: (), containers: [keeper], terminationGracePeriodSeconds: 30 }),
    });
    pod.wait_ready();
    #{ cloud: cloud, network: network.id, ports: ports, pod: pod }
}

fn bind(batch) {
    let command = ["ovs-vsctl", "--timeout=60"];
    for port in batch.ports {
        let link = `lr${port.id.sub_string(0, 8)}`;
        command += ["--", "add-port", "br-int", link, "--", "set", "Interface", link, "type=internal"];
        command.push(`external_ids:iface-id=${port.id}`);
    }
    batch.pod.exec(command);
}

fn inactive(batch) {
    let ids = batch.ports.map(|port| port.id);
    let all = batch.cloud.resources("port", #{ network_id: batch.network });
    all.filter(|port| port.id in ids && port.status != "ACTIVE")
}

// For `eventually`.
fn are_active(batch) {
    let count = tolerate(|| inactive(batch).len()) ?? batch.ports.len();
    if count == 0 { ready("") } else { pending(`${count} of ${batch.ports.len()} are not ACTIVE`) }
}

fn discard(batch) {
    batch.pod.delete();
    for port in batch.ports {
        batch.cloud.destroy("port", port.id);
    }
    batch.cloud.destroy("network", batch.network);
}
