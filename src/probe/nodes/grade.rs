//! Whether a cluster and its nodes can carry the lab.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use serde::Serialize;

use super::facts::Facts;
use crate::base::text;
use crate::manifest::Object;
use crate::readiness::condition::Condition;

pub const CLUSTER: &str = "cluster";
/// Neutron's `global_physnet_mtu` on the lab.
const LEAST_MTU: u64 = 1460;
const HYPERVISOR_MODULES: [&str; 3] = ["vhost_net", "openvswitch", "geneve"];
/// The client's. The server runs in user space.
const NFS_MODULES: [&str; 4] = ["nfs", "nfsv4", "lockd", "sunrpc"];
const CHAOS_MESH_MODULES: [&str; 6] =
    ["ip_set", "ip_set_hash_ip", "ip_set_hash_net", "xt_set", "sch_netem", "sch_tbf"];
const CONTAINERD_SOCKET: &str = "run/containerd/containerd.sock";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    Error,
    Block,
    Warn,
    /// The deploy sees to it.
    Auto,
    Skip,
    Pass,
}

#[derive(Debug, Serialize)]
pub struct Grade {
    /// A node's name, or `cluster`.
    pub scope: String,
    pub status: Status,
    pub check: String,
    pub detail: String,
}

#[derive(Clone, Copy)]
pub struct Features {
    pub nfs: bool,
    pub chaos_mesh: bool,
}

type Finding = (Status, String);

impl Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_uppercase())
    }
}

impl Grade {
    pub fn new(scope: &str, check: &str, (status, detail): Finding) -> Self {
        Self { scope: scope.into(), status, check: check.into(), detail }
    }
}

pub fn is_ready(node: &Object) -> bool {
    Condition::find(node, "Ready").is_some_and(|ready| ready.is_true())
}

pub fn of_workers(nodes: &[Object]) -> Vec<Grade> {
    let zone = |node: &Object| node.text("/metadata/labels/topology.kubernetes.io~1zone").to_string();
    let zones: BTreeSet<_> = nodes.iter().map(zone).collect();
    let unlabelled: Vec<_> = nodes.iter().filter(|node| zone(node).is_empty()).map(Object::name).collect();
    let zones = match (unlabelled.as_slice(), zones.len()) {
        ([], 1) => (Status::Pass, joined(&zones)),
        ([], 0) => (Status::Block, "there is no node to carry a label".into()),
        ([], _) => (Status::Block, format!("the nodes are in several zones: {}", joined(&zones))),
        _ => (Status::Block, format!("no label topology.kubernetes.io/zone on {}", unlabelled.join(", "))),
    };
    let workers = text::count(nodes.len(), "worker");
    let workers = require(nodes.len() >= 2, &workers, &format!("{workers}, and a migration needs two"));
    vec![Grade::new(CLUSTER, "workers", workers), Grade::new(CLUSTER, "zone", zones)]
}

pub fn of_storage_classes(classes: &[Object]) -> Finding {
    let is_default = |class: &&Object| {
        ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"]
            .iter()
            .any(|key| class["metadata"]["annotations"][key] == "true")
    };
    let defaults: Vec<_> = classes.iter().filter(is_default).map(Object::name).collect();
    require(!defaults.is_empty(), &defaults.join(", "), "there is none, and the stack's claims name none")
}

pub fn of_node_local_dns(daemon_sets: &[Object]) -> Finding {
    require(daemon_sets.is_empty(), "absent", "it runs, and the stack's NetworkPolicies do not admit it")
}

pub fn of_cpu_models(nodes: &BTreeMap<String, Facts>) -> Grade {
    let models: BTreeSet<_> = nodes.values().filter_map(|facts| facts.cpu.model.clone()).collect();
    let finding = match models.len() {
        0 => (Status::Skip, "no node reported a model".into()),
        1 => (Status::Pass, joined(&models)),
        _ => (Status::Block, format!("they differ: {}", joined(&models))),
    };
    Grade::new(CLUSTER, "CPU models", finding)
}

/// What no probe can tell.
pub fn reminders() -> [Grade; 4] {
    [
        ("hypervisor software", Status::Auto, "libvirt, QEMU and Open vSwitch are installed later, in pods"),
        ("capacity", Status::Warn, "not judged: see that memory and disks fit the stack and its guests"),
        ("cpuModels", Status::Warn, "not judged: NovaCompute's cpuModels must suit these CPUs"),
        ("networking", Status::Warn, "not tested: run `labrig probe ports` for the migration ports"),
    ]
    .map(|(check, status, detail)| Grade::new(CLUSTER, check, (status, detail.into())))
}

pub fn of_node(node: &Object) -> [Grade; 2] {
    let schedulable = match node.flag("/spec/unschedulable") {
        true => (Status::Warn, "it is cordoned".into()),
        false => (Status::Pass, "not cordoned".into()),
    };
    let ready = require(is_ready(node), "Ready", "it is not Ready, and was not probed");
    [Grade::new(node.name(), "ready", ready), Grade::new(node.name(), "schedulable", schedulable)]
}

pub fn of_facts(node: &str, facts: &Facts, features: Features) -> Vec<Grade> {
    let named =
        |value: &Option<String>, lack: &str| require(value.is_some(), value.as_deref().unwrap_or(""), lack);
    let cgroup = facts.cgroup.as_deref().unwrap_or("absent");
    let socket = facts.containerd_sockets.get(CONTAINERD_SOCKET).map_or("absent", String::as_str);
    let socket_state = format!("/{CONTAINERD_SOCKET}: {socket}");
    let flagged = |is_on: bool, flag: &str, finding: Finding| match is_on {
        true => finding,
        false => (Status::Skip, format!("{flag} is not set")),
    };
    let findings = [
        ("/dev/kvm", require(facts.kvm, "present", "absent")),
        ("CPU model", named(&facts.cpu.model, "the node reports none")),
        ("CPU virtualization", named(&facts.cpu.virtualization, "no CPU has vmx or svm")),
        (
            "cgroup v2",
            require(cgroup == "cgroup2fs", cgroup, &format!("/sys/fs/cgroup is {cgroup}, not cgroup2fs")),
        ),
        ("pod network MTU", mtu(facts)),
        ("hypervisor modules", modules(facts, &HYPERVISOR_MODULES)),
        ("NFS modules", flagged(features.nfs, "WITH_NFS", modules(facts, &NFS_MODULES))),
        (
            "Chaos Mesh modules",
            flagged(features.chaos_mesh, "WITH_CHAOS_MESH", modules(facts, &CHAOS_MESH_MODULES)),
        ),
        (
            "containerd socket",
            flagged(
                features.chaos_mesh,
                "WITH_CHAOS_MESH",
                require(socket == "socket", &socket_state, &socket_state),
            ),
        ),
        ("host binaries", binaries(facts)),
        ("/var/lib/rook", rook(facts)),
    ];
    findings.into_iter().map(|(check, finding)| Grade::new(node, check, finding)).collect()
}

fn require(holds: bool, passed: &str, blocked: &str) -> Finding {
    if holds { (Status::Pass, passed.into()) } else { (Status::Block, blocked.into()) }
}

fn joined(values: &BTreeSet<String>) -> String {
    Vec::from_iter(values.iter().map(String::as_str)).join("; ")
}

fn mtu(facts: &Facts) -> Finding {
    match facts.smallest_calico_mtu() {
        None => (Status::Warn, "no cali* interface to read it from".into()),
        Some(mtu) => {
            require(mtu >= LEAST_MTU, &mtu.to_string(), &format!("{mtu}, and the tunnels need {LEAST_MTU}"))
        }
    }
}

fn modules(facts: &Facts, needed: &[&str]) -> Finding {
    let file = |module: &str| facts.module_files.get(module).and_then(Option::as_deref);
    let those =
        |lacks: &dyn Fn(&str) -> bool| Vec::from_iter(needed.iter().copied().filter(|module| lacks(module)));
    // One that is loaded and has no file is gone after a reboot.
    let missing = those(&|module| file(module).is_none());
    let unloaded = those(&|module| file(module) != Some("builtin") && !facts.loaded_modules.contains(module));
    match (missing.is_empty(), unloaded.is_empty()) {
        (false, _) => (Status::Block, format!("no module file for {}", missing.join(", "))),
        (true, false) => (Status::Auto, format!("the lab's pods will load {}", unloaded.join(", "))),
        (true, true) => (Status::Pass, format!("loaded or built in: {}", needed.join(", "))),
    }
}

fn binaries(facts: &Facts) -> Finding {
    let installed = ["libvirtd", "qemu-system-x86_64", "ovs-vswitchd"]
        .iter()
        .filter_map(|program| facts.binaries.get(*program)?.as_deref());
    match installed.collect::<Vec<_>>().as_slice() {
        [] => (Status::Pass, "no libvirtd, QEMU or ovs-vswitchd".into()),
        paths => (Status::Warn, format!("the lab runs its own beside {}", paths.join(", "))),
    }
}

fn rook(facts: &Facts) -> Finding {
    match facts.rook {
        None => (Status::Pass, "absent".into()),
        Some(_) => {
            (Status::Warn, "present: a new Ceph monitor does not start over an earlier one's data".into())
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::facts::SAMPLE;
    use super::*;

    const ALL: Features = Features { nfs: true, chaos_mesh: true };

    fn not_passed(grades: impl IntoIterator<Item = Grade>) -> Vec<String> {
        let others = grades.into_iter().filter(|grade| grade.status != Status::Pass);
        others.map(|grade| format!("{} {}", grade.status, grade.check)).collect()
    }

    fn node(name: &str, zone: Option<&str>) -> Object {
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        Object(
            json!({"metadata": {"name": name, "labels": {"topology.kubernetes.io/zone": zone}}, "status": status}),
        )
    }

    #[test]
    fn each_flaw_of_a_node_changes_its_own_grade_alone() {
        let sound = SAMPLE.replace("\nkvm\n", "\nnfs\nnfsv4\n");
        assert_eq!(not_passed(of_facts("n", &Facts::parse(&sound).unwrap(), ALL)), [""; 0]);
        for (old, new, expected) in [
            ("present, crw-rw---- 0:103", "absent", "BLOCK /dev/kvm"),
            ("Example CPU @ 2.20GHz", "none", "BLOCK CPU model"),
            ("virtualization: vmx", "virtualization: none", "BLOCK CPU virtualization"),
            ("cgroup2fs", "tmpfs", "BLOCK cgroup v2"),
            ("mtu 1460", "mtu 1459", "BLOCK pod network MTU"),
            ("cali", "veth", "WARN pod network MTU"),
            ("/lib/modules/6.1.0/vhost_net.ko", "NOT FOUND", "BLOCK hypervisor modules"),
            ("/lib/modules/6.1.0/openvswitch.ko", "NOT FOUND", "BLOCK hypervisor modules"),
            ("geneve: builtin", "geneve: NOT FOUND", "BLOCK hypervisor modules"),
            ("\nvhost_net\n", "\n", "AUTO hypervisor modules"),
            ("/lib/modules/6.1.0/nfsv4.ko", "NOT FOUND", "BLOCK NFS modules"),
            ("sch_tbf: builtin", "sch_tbf: NOT FOUND", "BLOCK Chaos Mesh modules"),
            (".sock: socket", ".sock: present, not a socket", "BLOCK containerd socket"),
            ("libvirtd: absent", "libvirtd: /usr/sbin/libvirtd", "WARN host binaries"),
            ("x86_64: absent", "x86_64: /usr/bin/qemu-system-x86_64", "WARN host binaries"),
            ("vswitchd: absent", "vswitchd: /usr/sbin/ovs-vswitchd", "WARN host binaries"),
            ("rook: absent", "rook: present", "WARN /var/lib/rook"),
        ] {
            let facts = Facts::parse(&sound.replace(old, new)).unwrap();
            assert_eq!(not_passed(of_facts("n", &facts, ALL)), [expected], "{old}");
        }
    }

    #[test]
    fn a_feature_that_is_not_flagged_is_skipped() {
        let grades =
            of_facts("n", &Facts::parse(SAMPLE).unwrap(), Features { nfs: false, chaos_mesh: false });
        assert_eq!(
            not_passed(grades),
            ["SKIP NFS modules", "SKIP Chaos Mesh modules", "SKIP containerd socket"]
        );
    }

    #[test]
    fn the_workers_are_at_least_two_in_one_zone() {
        let graded = |zones: &[Option<&str>]| {
            not_passed(of_workers(&Vec::from_iter(zones.iter().map(|zone| node("n", *zone)))))
        };
        assert_eq!(graded(&[Some("a"), Some("a")]), [""; 0]);
        assert_eq!(graded(&[Some("a")]), ["BLOCK workers"]);
        assert_eq!(graded(&[Some("a"), Some("b")]), ["BLOCK zone"]);
        assert_eq!(graded(&[None, None]), ["BLOCK zone"]);
        assert_eq!(graded(&[]), ["BLOCK workers", "BLOCK zone"]);
    }

    #[test]
    fn cpu_models_must_agree() {
        let graded = |other: &str| {
            let outputs = [("a", SAMPLE.into()), ("b", SAMPLE.replace("Example CPU", other))];
            of_cpu_models(&outputs.map(|(name, output)| (name.into(), Facts::parse(&output).unwrap())).into())
                .status
        };
        assert_eq!((graded("Example CPU"), graded("Other CPU")), (Status::Pass, Status::Block));
    }
}
