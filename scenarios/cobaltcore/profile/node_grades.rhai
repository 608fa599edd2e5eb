// Whether a cluster and its nodes can carry the lab. A finding is a status and a detail.

// Neutron's `global_physnet_mtu` on the lab.
const LEAST_MTU = 1460;
const HYPERVISOR_MODULES = ["vhost_net", "openvswitch", "geneve"];
// The client's. The server runs in user space.
const NFS_MODULES = ["nfs", "nfsv4", "lockd", "sunrpc"];
const CHAOS_MESH_MODULES = ["ip_set", "ip_set_hash_ip", "ip_set_hash_net", "xt_set", "sch_netem", "sch_tbf"];
const CONTAINERD_SOCKET = "run/containerd/containerd.sock";

// What no probe can tell.
const REMINDERS = [
    ["hypervisor software", ["AUTO", "libvirt, QEMU and Open vSwitch are installed later, in pods"]],
    ["capacity", ["WARN", "not judged: see that memory and disks fit the stack and its guests"]],
    ["cpuModels", ["WARN", "not judged: NovaCompute's cpuModels must suit these CPUs"]],
    ["networking", ["WARN", "not tested: run `labrig probe ports` for the migration ports"]],
];

fn of_lab(lab) {
    let workers = `${lab.nodes.len()} worker${if lab.nodes.len() == 1 { "" } else { "s" }}`;
    let enough = passes(lab.nodes.len() >= 2, workers, `${workers}, and a migration needs two`);
    let all = graded("cluster", [["workers", enough], ["zone", zone(lab.nodes)]]);
    for name in lab.facts.keys() {
        all += graded(name, of_facts(lab.facts[name], lab.flags));
    }
    all + graded("cluster", [["CPU models", cpu_models(lab.facts.values())]] + global::REMINDERS)
}

fn of_storage_classes(classes) {
    let keys = ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
    let is_default = |class| keys.some(|key| class.at(`metadata.annotations.${key}`, "") == "true");
    let defaults = classes.filter(is_default).map(|class| class.metadata.name);
    passes(!defaults.is_empty(), defaults.join(", "), "there is none, and the stack's claims name none")
}

fn of_node_local_dns(daemon_sets) {
    passes(daemon_sets.is_empty(), "absent", "it runs, and the stack's NetworkPolicies do not admit it")
}

private fn graded(scope, rows) {
    rows.map(|row| #{ scope: scope, check: row[0], status: row[1][0], detail: row[1][1] })
}

private fn passes(holds, passed, blocked) {
    if holds { ["PASS", passed] } else { ["BLOCK", blocked] }
}

private fn distinct(values) {
    values.sort();
    values.dedup();
    values
}

private fn zone(nodes) {
    let zone_of = |node| node.at("metadata.labels.topology.kubernetes.io/zone", "");
    let unlabelled = nodes.filter(|node| zone_of.call(node) == "").map(|node| node.metadata.name);
    if !unlabelled.is_empty() {
        return ["BLOCK", `no label topology.kubernetes.io/zone on ${unlabelled.join(", ")}`];
    }
    let zones = distinct(nodes.map(zone_of));
    switch zones.len() {
        0 => ["BLOCK", "there is no node to carry a label"],
        1 => ["PASS", zones[0]],
        _ => ["BLOCK", `the nodes are in several zones: ${zones.join("; ")}`],
    }
}

private fn cpu_models(all_facts) {
    let models = distinct(all_facts.map(|facts| facts.cpu.model).filter(|model| model != ()));
    switch models.len() {
        0 => ["SKIP", "no node reported a model"],
        1 => ["PASS", models[0]],
        _ => ["BLOCK", `they differ: ${models.join("; ")}`],
    }
}

private fn of_facts(facts, flags) {
    let flagged = |flag, finding| if flags[flag] { finding } else { ["SKIP", `${flag} is not set`] };
    let cgroup = facts.cgroup ?? "absent";
    let socket = facts.containerd_sockets.get(global::CONTAINERD_SOCKET) ?? "absent";
    let socket_state = `/${global::CONTAINERD_SOCKET}: ${socket}`;
    let cpu = facts.cpu;
    [
        ["/dev/kvm", passes(facts.kvm, "present", "absent")],
        ["CPU model", passes(cpu.model != (), cpu.model, "the node reports none")],
        ["CPU virtualization", passes(cpu.virtualization != (), cpu.virtualization, "no CPU has vmx or svm")],
        ["cgroup v2", passes(cgroup == "cgroup2fs", cgroup, `/sys/fs/cgroup is ${cgroup}, not cgroup2fs`)],
        ["pod network MTU", mtu(facts.nics)],
        ["hypervisor modules", modules(facts, global::HYPERVISOR_MODULES)],
        ["NFS modules", flagged.call("WITH_NFS", modules(facts, global::NFS_MODULES))],
        ["Chaos Mesh modules", flagged.call("WITH_CHAOS_MESH", modules(facts, global::CHAOS_MESH_MODULES))],
        ["containerd socket", flagged.call("WITH_CHAOS_MESH", passes(socket == "socket", socket_state, socket_state))],
        ["host binaries", host_binaries(facts.binaries)],
        ["/var/lib/rook", rook(facts.rook)],
    ]
}

// The host's end of a Calico pod's veth has the pod network's MTU.
private fn mtu(nics) {
    let names = nics.keys().filter(|name| name.starts_with("cali"));
    if names.is_empty() {
        return ["WARN", "no cali* interface to read it from"];
    }
    let least = distinct(names.map(|name| nics[name].mtu))[0];
    passes(least >= global::LEAST_MTU, `${least}`, `${least}, and the tunnels need ${global::LEAST_MTU}`)
}

private fn modules(facts, needed) {
    // One that is loaded and has no file is gone after a reboot.
    let missing = needed.filter(|name| facts.module_files.get(name) == ());
    let unloaded = needed.filter(|name| facts.module_files.get(name) != "builtin" && name !in facts.loaded_modules);
    if !missing.is_empty() {
        ["BLOCK", `no module file for ${missing.join(", ")}`]
    } else if !unloaded.is_empty() {
        ["AUTO", `the lab's pods will load ${unloaded.join(", ")}`]
    } else {
        ["PASS", `loaded or built in: ${needed.join(", ")}`]
    }
}

private fn host_binaries(binaries) {
    let paths = ["libvirtd", "qemu-system-x86_64", "ovs-vswitchd"].map(|name| binaries.get(name));
    paths.retain(|path| path != ());
    if paths.is_empty() {
        return ["PASS", "no libvirtd, QEMU or ovs-vswitchd"];
    }
    ["WARN", `the lab runs its own beside ${paths.join(", ")}`]
}

private fn rook(entries) {
    if entries == () {
        return ["PASS", "absent"];
    }
    ["WARN", "present: a new Ceph monitor does not start over an earlier one's data"]
}
