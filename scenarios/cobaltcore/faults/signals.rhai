// What the APIs say while a fault runs. A guest that fails while all of these stay green is a finding.

import "../lib/lab" as lab;

fn of_lab(it) {
    let kinds = ["NeutronMetadataAgent.neutron", "OVNChassis.ovn", "OVNCentral.ovn"].map(|kind| {
        `${kind}.openstack.c5c3.io`
    });
    let resources = kinds.map(|kind| {
        signal(kind.split(".")[0], || of_resources(kind), seconds(2))
    });
    let cloud = it.cloud;
    [signal("pods", || of_pods())] + resources + [
        signal("Southbound", || of_southbound(), seconds(2)),
        signal("Neutron agents", || of_neutron(cloud), seconds(2)),
    ]
}

// The name of each chassis that is registered, with the `external_ids` that the agent writes.
fn registrations() {
    let rows = southbound_table(["--columns=name,external_ids", "list", "Chassis_Private"]);
    rows.map(|row| #{ name: row[0], ids: row[1][1].reduce(|ids, pair| { ids[pair[0]] = pair[1]; ids }, #{}) })
}

// Through the member's own socket, which needs no certificate.
fn southbound_table(arguments) {
    let command = ["ovn-sbctl", "--no-leader-only", "--timeout=5", "--format=json"] + arguments;
    lab::central("sb").exec(command, #{ timeout: "10s" }).stdout.parse_json().data
}

// Identity and restarts are part of the reason, so a pod that was replaced between two looks still shows.
private fn of_pods() {
    let pods = [
        lab::agent_on(()),
        lab::chassis("ovs,ovn-controller", ()),
        lab::central("nb,sb,sb-relay,northd"),
        lab::nova_metadata(),
    ].list();
    let restarts = 0;
    for pod in pods {
        if readiness(pod).state != "ready" {
            return pending(`${pod.metadata.name} is not ready`);
        }
        restarts += pod.at("status.containerStatuses", []).reduce(|sum, status| sum + status.restartCount, 0);
    }
    let identity = sha256(pods.map(|pod| pod.metadata.uid).join(" ")).sub_string(0, 6);
    ready(`${pods.len()} pods (set ${identity}), ${restarts} restarts`)
}

private fn of_resources(kind) {
    let found = objects(kind, #{ namespace: "openstack" }).if_served().list();
    for status in found.map(|resource| readiness(resource)).filter(|status| status.state != "ready") {
        return pending(status.reason);
    }
    if !found.is_empty() { ready("") }
}

// As Neutron has it, an agent that is at most one ping behind is alive.
private fn of_southbound() {
    let ping = southbound_table(["--columns=nb_cfg", "list", "SB_Global"]).at("0.0", ());
    if ping == () {
        return pending("the database is empty");
    }
    let prefixes = ["neutron:ovn-metadata", "neutron:ovn-neutron-agent"];
    let agents = registrations().filter(|chassis| prefixes.some(|prefix| `${prefix}-id` in chassis.ids));
    for agent in agents {
        if prefixes.all(|prefix| parse_int(agent.ids.at(`${prefix}-sb-cfg`, "0")) < ping - 1) {
            return pending(`the heartbeat of chassis ${agent.name} is behind`);
        }
    }
    if agents.is_empty() { pending("no agent is registered") } else { ready(`${agents.len()} agents registered`) }
}

private fn of_neutron(cloud) {
    if cloud == () {
        return;
    }
    let agents = cloud.resources("agent");
    let dead = agents.filter(|agent| !agent.alive).map(|agent| `${agent.agent_type} on ${agent.host} is dead`);
    dead.sort();
    if agents.is_empty() {
        pending("it lists no agent")
    } else if dead.is_empty() {
        ready(`${agents.len()} alive`)
    } else {
        pending(dead.join("; "))
    }
}
