// The task `lab`, which finds out what every entry needs to know and gives each node a guest.

import "../lib/consent";
import "lib/breaking" as breaking;
import "../lib/cloud" as clouds;
import "../lib/lab" as lab;
import "guests" as guests;

setting("FAULT_NODE", "", "The node of the faults that take one; by default the first with an agent");
setting("FAULT_HOLD", seconds(0), "How long a held fault lasts; by default twice the lab's agent_down_time");
setting("FAULT_INJECT", true, "false leaves each act out, to show that no entry passes without it");
setting("FAULT_INJECTOR", "direct", "What kills pods: direct or chaos-mesh", #{ one_of: ["direct", "chaos-mesh"] });
setting(
    "FAULT_GUESTS",
    "",
    "sandbox or nova; by default the sandbox's own if it has any",
    #{ one_of: ["sandbox", "nova"] },
);

task("lab", #{ about: "Look at the lab, and give each node a guest" }, || {
    let nodes = lab::agent_on(()).list().map(|pod| pod.at("spec.nodeName", "")).filter(|node| node != "");
    nodes.sort();
    if nodes.is_empty() {
        refuse("no metadata agent runs in the namespace openstack; on a sandbox, `labrig run sandbox-lab` deploys one");
    }
    let node = if is_set("FAULT_NODE") { setting("FAULT_NODE") } else { nodes[0] };
    if node !in nodes {
        refuse(`no metadata agent runs on ${node}; the nodes that have one are ${nodes.join(", ")}`);
    }
    let has_cloud = object("Secret", setting("CLOUD_SECRET")).exists();
    let here = #{
        nodes: nodes,
        node: node,
        is_sandbox: lab::is_sandbox(),
        cloud: if has_cloud { clouds::admin() },
        down_time: agent_down_time(),
    };
    here.hold = if is_set("FAULT_HOLD") { setting("FAULT_HOLD") } else { here.down_time * 2 };
    here.helper_image = breaking::helper_image();
    here.has_sandbox_guests = if is_set("FAULT_GUESTS") {
        setting("FAULT_GUESTS") == "sandbox"
    } else {
        lab::guest_pods(()).exists()
    };
    here.guests = guests::on_each_node(here);
    here
});

// From the configuration that Neutron's Deployment mounts; older ConfigMaps stay around.
private fn agent_down_time() {
    let servers = objects("Deployment", #{ namespace: "openstack", labels: "app.kubernetes.io/name=neutron" }).list();
    for server in servers {
        for volume in server.at("spec.template.spec.volumes", []).filter(|volume| volume.has("configMap")) {
            let config = object("ConfigMap", `openstack/${volume.configMap.name}`).list().at("0.data.neutron.conf", "");
            let found = config.captures(#"(?m)^agent_down_time\s*=\s*(\d+)"#);
            if found != () {
                return duration(found[0]);
            }
        }
    }
    // Neutron's own default. Without Neutron nobody counts the time, and a short hold shows as much.
    seconds(if servers.is_empty() { 10 } else { 75 })
}
