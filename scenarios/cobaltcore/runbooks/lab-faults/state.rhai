// What the APIs, the operators and libvirt report for the server and its node. `lab` is what the task `guests` returns.

import "../../lib/libvirt" as libvirt;

setting("LAB_FAULTS_STATE_PAUSE", seconds(5), "Between two readings of each field of the state");

const FIELDS = ["server", "domain", "compute", "agents", "volume", "cinder-volume", "ready", "hypervisor"];
const KINDS = ["NovaCompute", "OVNChassis", "NeutronMetadataAgent", "Cinder", "CinderBackend"];

fn nfs_pods() {
    objects("Pod", #{ namespace: "openstack", labels: "app.kubernetes.io/name=nfs-server" })
}

// The state of each `cinder-volume` of the backend nfs1.
fn nfs_service(cloud) {
    let services = cloud.resources("volume_service").filter(|each| {
        each.binary == "cinder-volume" && each.host.ends_with("@nfs1")
    });
    services.map(|service| service.state).join(",")
}

fn signals(lab) {
    global::FIELDS.map(|name| signal(name, || status_of(lab, name), setting("LAB_FAULTS_STATE_PAUSE")))
}

// For `eventually`.
fn is_healthy(lab) {
    let statuses = global::FIELDS.map(|name| status_of(lab, name));
    statuses.find(|status| status != () && status.state != "ready") ?? ready("")
}

// The libvirt pod shares its host's PIDs.
fn pids(lab) {
    #{ QEMU: pid_of(lab, ["-f", `guest=${lab.domain},`]), libvirtd: pid_of(lab, ["-x", "libvirtd"]) }
}

private fn pid_of(lab, pattern) {
    let found = tolerate(|| libvirt::run(lab.host, ["pgrep"] + pattern).stdout.lines()) ?? [];
    if found.is_empty() { "none" } else { found.join(" ") }
}

private fn status_of(lab, name) {
    let values = tolerate(|| values_of(lab, name), |error| [`unreadable (${error.message.lines()[0]})`]);
    if values != () {
        let is_good = |value| value.matches("^(ACTIVE|running .*|up|alive|in-use|.*:True)$");
        let text = `${name}=${values.join(",")}`;
        if !values.is_empty() && values.all(is_good) { ready(text) } else { pending(text) }
    }
}

// `()` for what this lab does not have.
private fn values_of(lab, name) {
    let cloud = lab.cloud;
    switch name {
        "server" => [cloud.resource("server", lab.server).at("status", "gone")],
        "domain" => [libvirt::virsh(lab.host, ["domstate", "--reason", lab.domain])],
        "compute" => cloud.resources("compute_service", #{ binary: "nova-compute", host: lab.host })
            .map(|each| each.state),
        "agents" => cloud.resources("agent", #{ host: lab.host }).map(|each| if each.alive { "alive" } else { "dead" }),
        "volume" => if lab.volume != () { [cloud.resource("volume", lab.volume).at("status", "gone")] },
        "cinder-volume" => if lab.volume != () { [nfs_service(cloud)] },
        "ready" => by_type(global::KINDS.map(|kind| objects(kind, #{ namespace: "openstack" }).if_served()), "Ready"),
        "hypervisor" => by_type(object("Hypervisor", lab.host).if_served(), "LibVirtConnection"),
    }
}

private fn by_type(selection, type) {
    let found = selection.list().map(|each| {
        `${each.kind}:${each.at("status.conditions", []).find(|condition| condition.type == type)?.status ?? "absent"}`
    });
    if !found.is_empty() { found }
}
