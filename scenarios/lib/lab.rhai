// Where things are in a lab. The sandbox lab has the names and labels that the operators give.

fn component(name, part, node) {
    let labels = #{ "app.kubernetes.io/name": name, "app.kubernetes.io/component": part };
    objects("Pod", #{ namespace: "openstack", labels: labels, node: node })
}

// The pods of the metadata agent; with `()` for the node, those of every node.
fn agent_on(node) {
    component("neutronmetadataagent", "metadata-agent", node)
}

// Each guest asks for its metadata about ten times a second, and logs what it got.
fn guests() {
    let pods = objects("Pod", #{ namespace: "openstack", labels: "app.kubernetes.io/name=labrig-guest" });
    probe_log(pods, "guest")
}
