// What the APIs, the operators and libvirt report for the server and its node. `lab` is what the task `guests` returns.

import "../../lib/libvirt" as libvirt;
import "rules" as rules;

setting("LAB_FAULTS_STATE_PAUSE", seconds(5), "Between two readings of each field of the state");

const FIELDS = [
    "server", "domain", "compute", "agents", "volume", "cinder-volume", "ready", "hypervisor", "nfs-server",
];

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

fn snapshot(lab) {
    let state = #{};
    for name in global::FIELDS {
        state[name] = field(lab, name);
    }
    state
}

fn signals(lab) {
    global::FIELDS.map(|name| signal(name, || {
        let value = field(lab, name);
        if rules::is_healthy(name, value) { ready(value) } else { pending(value) }
    }, setting("LAB_FAULTS_STATE_PAUSE")))
}

// A read that fails gives a value that no rule takes for healthy.
fn field(lab, name) {
    tolerate(|| read_field(lab, name), |error| `unreadable (${error.message.lines()[0]})`)
}

// The libvirt pod shares its host's PIDs.
fn pids(lab) {
    #{ qemu: pid_of(lab, ["-f", `guest=${lab.domain},`]), libvirtd: pid_of(lab, ["-x", "libvirtd"]) }
}

private fn pid_of(lab, pattern) {
    tolerate(|| {
        let found = libvirt::run(lab.host, ["pgrep"] + pattern).stdout.lines();
        if found.is_empty() { "none" } else { found.join(" ") }
    }, |error| `unreadable (${error.message.lines()[0]})`)
}

private fn read_field(lab, name) {
    let cloud = lab.cloud;
    switch name {
        "server" => cloud.resource("server", lab.server).at("status", "gone"),
        "domain" => libvirt::virsh(lab.host, ["domstate", "--reason", lab.domain]),
        "compute" => cloud.resources("compute_service", #{ binary: "nova-compute", host: lab.host })
            .map(|each| each.state).join(","),
        "agents" => cloud.resources("agent", #{ host: lab.host }).map(|each| if each.alive { "True" } else { "False" })
            .join(","),
        "volume" => cloud.resource("volume", lab.volume).at("status", "gone"),
        "cinder-volume" => nfs_service(cloud),
        "ready" => {
            let kinds = rules::KINDS;
            let found = kinds.map(|kind| objects(kind, #{ namespace: "openstack" }).if_served()).list();
            found.map(|each| `${each.kind}:${condition(each, "Ready")}`).join(",")
        }
        "hypervisor" => condition(object("Hypervisor", lab.host).get(), "LibVirtConnection"),
        "nfs-server" => nfs_pods().list().map(|pod| {
            `${pod.at("spec.nodeName", "")}/${pod.status.phase}/${pod.at("status.containerStatuses.0.ready", false)}`
        }).join(","),
    }
}

private fn condition(found, name) {
    found.at("status.conditions", []).find(|each| each.type == name)?.status ?? "absent"
}
