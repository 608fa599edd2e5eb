// Where things are in a lab. The sandbox lab has the names and labels that the operators give.
// Wherever a function takes a node, `()` stands for every node.

fn agent_on(node) {
    pods_of("neutronmetadataagent", "metadata-agent", node)
}

// `parts` is one or more of `ovs` and `ovn-controller`, with commas between.
fn chassis(parts, node) {
    pods_of("ovnchassis", parts, node)
}

// Likewise of `nb`, `sb`, `sb-relay` and `northd`.
fn central(parts) {
    pods_of("ovncentral", parts, ())
}

fn nova_metadata() {
    pods_of("nova", "metadata", ())
}

// The pods that hold the sandbox's guests.
fn guest_pods(node) {
    objects("Pod", #{ namespace: "openstack", labels: "app.kubernetes.io/name=labrig-guest", node: node })
}

// Each of those guests asks for its metadata about ten times a second, and logs what it got.
fn guests() {
    probe_log(guest_pods(()), "guest")
}

// The namespaces in which an agent serves a network each.
fn metadata_networks(agent) {
    agent.exec(["ls", "/run/netns"]).stdout.lines().filter(|name| name.starts_with("ovnmeta-"))
}

fn is_sandbox() {
    objects("Node", #{ labels: "labrig.dev/sandbox=true" }).exists()
}

private fn pods_of(name, parts, node) {
    let labels = `app.kubernetes.io/name=${name},app.kubernetes.io/component in (${parts})`;
    objects("Pod", #{ namespace: "openstack", labels: labels, node: node })
}
