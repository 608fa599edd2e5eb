// Where things are in a lab. The sandbox lab has the names and labels that the operators give.
// Wherever a function takes a node, `()` stands for every node.

fn agent_on(node) {
    pods_of("neutronmetadataagent", "metadata-agent", node)
}

fn agent_workload() {
    objects("DaemonSet", #{ namespace: "openstack", labels: "app.kubernetes.io/name=neutronmetadataagent" })
}

// A lab without the operator has none.
fn agent_resource() {
    objects("NeutronMetadataAgent.neutron.openstack.c5c3.io", #{ namespace: "openstack" }).if_served()
}

// What the operator writes on an agent's pod, or "".
fn secret_hash(pod) {
    pod.at("metadata.annotations.neutron.c5c3.io/metadata-secret-hash", "")
}

// The Secret that an agent has mounted there. It selects nothing where there is none.
fn mounted_secret(path) {
    let spec = agent_on(()).list()[0].spec;
    let mount = spec.containers[0].volumeMounts.find(|mount| mount.mountPath == path);
    let name = spec.volumes.find(|volume| volume.name == mount?.name)?.secret?.secretName;
    objects("Secret", #{ namespace: "openstack", fields: #{ "metadata.name": name ?? "" } })
}

// `parts` is one or more of `ovs` and `ovn-controller`, with commas between.
fn chassis(parts, node) {
    pods_of("ovnchassis", parts, node)
}

// Likewise of `nb`, `sb`, `sb-relay` and `northd`.
fn central(parts) {
    pods_of("ovncentral", parts, ())
}

// `part` is `api` or `ovn-maintenance-worker`.
fn neutron(part) {
    pods_of("neutron", part, ())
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

fn pods_of(name, parts, node) {
    let labels = `app.kubernetes.io/name=${name},app.kubernetes.io/component in (${parts})`;
    objects("Pod", #{ namespace: "openstack", labels: labels, node: node })
}
