//! From the text that the node probe prints to a node's facts.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::base::error::{Result, bail};

pub const HEADERS: [&str; 13] = [
    "kvm device",
    "cpu",
    "loaded modules",
    "module files for",
    "filesystems",
    "nested / iommu",
    "memory",
    "disks",
    "cgroup",
    "host os / binaries",
    "containerd socket",
    "nics",
    "rook",
];

#[derive(Debug, Serialize)]
pub struct Facts {
    pub kvm: bool,
    pub cpu: Cpu,
    pub kernel: String,
    pub loaded_modules: BTreeSet<String>,
    /// A path or `builtin`.
    pub module_files: BTreeMap<String, Option<String>>,
    /// Whether the kernel has registered each.
    pub filesystems: BTreeMap<String, bool>,
    pub nested: Option<String>,
    pub iommu_groups: Option<u64>,
    pub memory_kib: Option<u64>,
    pub hugepages: Option<u64>,
    pub hugepage_kib: Option<u64>,
    pub disk_bytes: BTreeMap<String, u64>,
    pub var_lib: Option<String>,
    pub var_lib_used: Option<String>,
    pub cgroup: Option<String>,
    pub os: Option<String>,
    pub binaries: BTreeMap<String, Option<String>>,
    pub containerd_sockets: BTreeMap<String, String>,
    pub containerd_address: Option<String>,
    pub nics: BTreeMap<String, Nic>,
    /// The entries of `/var/lib/rook`, if that exists.
    pub rook: Option<Vec<String>>,
}

#[derive(Debug, Serialize)]
pub struct Cpu {
    pub model: Option<String>,
    pub count: Option<u64>,
    pub sockets: Option<u64>,
    pub cores_per_socket: Option<u64>,
    /// `vmx` or `svm`.
    pub virtualization: Option<String>,
    pub with_virtualization: Option<u64>,
}

#[derive(Debug, Serialize)]
pub struct Nic {
    pub mtu: u64,
    pub state: String,
}

#[derive(Default)]
struct Section<'a> {
    /// What follows the header on its line.
    title: &'a str,
    lines: Vec<&'a str>,
}

impl Facts {
    pub fn parse(output: &str) -> Result<Self> {
        let [
            kvm,
            cpu,
            loaded,
            files,
            filesystems,
            nested,
            memory,
            disks,
            cgroup,
            host,
            containerd,
            nics,
            rook,
        ] = sections(output)?;
        let rook_entries = rook.pairs().filter(|(key, _)| *key == "entry").map(|(_, name)| name.into());
        Ok(Self {
            kvm: kvm.text("/dev/kvm").is_some_and(|state| state.starts_with("present")),
            cpu: Cpu {
                model: cpu.text("model"),
                count: cpu.number("cpus"),
                sockets: cpu.number("sockets"),
                cores_per_socket: cpu.number("cores per socket"),
                virtualization: cpu.text("virtualization"),
                with_virtualization: cpu.number("cpus with vmx or svm"),
            },
            kernel: files.title.into(),
            loaded_modules: loaded.lines.iter().filter_map(|module| known(module)).collect(),
            module_files: files.map(|_, file| Some(known(file))),
            filesystems: filesystems.map(|_, state| Some(state == "registered")),
            nested: nested.text("kvm_intel nested").or_else(|| nested.text("kvm_amd nested")),
            iommu_groups: nested.number("iommu groups"),
            memory_kib: memory.number("MemTotal"),
            hugepages: memory.number("HugePages_Total"),
            hugepage_kib: memory.number("Hugepagesize"),
            disk_bytes: disks.map(|_, size| size.strip_suffix(" bytes")?.parse().ok()),
            var_lib: disks.text("/var/lib"),
            var_lib_used: disks.text("/var/lib used"),
            cgroup: cgroup.text("type"),
            os: host.text("os"),
            binaries: host.map(|key, path| (key != "os").then(|| known(path))),
            containerd_sockets: containerd.map(|key, state| key.starts_with("run/").then(|| state.into())),
            containerd_address: containerd.text("grpc address"),
            nics: nics.map(|_, value| {
                let (mtu, state) = value.strip_prefix("mtu ")?.split_once(", ")?;
                Some(Nic { mtu: mtu.parse().ok()?, state: state.into() })
            }),
            rook: rook.text("/var/lib/rook").map(|_| rook_entries.collect()),
        })
    }

    /// The host's end of a Calico pod's veth has the pod network's MTU.
    pub fn smallest_calico_mtu(&self) -> Option<u64> {
        self.nics.iter().filter(|(name, _)| name.starts_with("cali")).map(|(_, nic)| nic.mtu).min()
    }
}

impl<'a> Section<'a> {
    fn pairs(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.lines.iter().filter_map(|line| line.split_once(": "))
    }

    fn text(&self, wanted: &str) -> Option<String> {
        known(self.pairs().find(|(key, _)| *key == wanted)?.1)
    }

    fn number(&self, key: &str) -> Option<u64> {
        self.text(key)?.split(' ').next()?.parse().ok()
    }

    fn map<T>(&self, read: impl Fn(&str, &str) -> Option<T>) -> BTreeMap<String, T> {
        self.pairs().filter_map(|(key, value)| Some((key.into(), read(key, value)?))).collect()
    }
}

fn known(value: &str) -> Option<String> {
    Some(value.trim())
        .filter(|value| !matches!(*value, "" | "none" | "absent" | "NOT FOUND" | "not set"))
        .map(String::from)
}

/// Headers count only in their order, so no later line can reopen a section.
fn sections(output: &str) -> Result<[Section<'_>; 13]> {
    let mut sections: [Section; 13] = Default::default();
    let mut current: Option<usize> = None;
    for line in output.lines() {
        let next = current.map_or(0, |current| current + 1);
        let header = HEADERS.iter().enumerate().skip(next).find_map(|(index, header)| {
            Some((index, line.strip_prefix("== ")?.strip_prefix(header)?.trim()))
        });
        match (header, current) {
            (Some((index, title)), _) => (current, sections[index].title) = (Some(index), title),
            (None, Some(index)) => sections[index].lines.push(line),
            (None, None) => {}
        }
    }
    let missing = HEADERS.iter().zip(&sections).filter(|(_, section)| section.lines.is_empty());
    let missing: Vec<_> = missing.map(|(header, _)| format!("== {header}")).collect();
    if !missing.is_empty() {
        bail!("the probe printed nothing under {}", missing.join(", "));
    }
    Ok(sections)
}

/// A node that is ready for the lab, in the probe's words.
#[cfg(test)]
pub const SAMPLE: &str = "== kvm device
/dev/kvm: present, crw-rw---- 0:103
== cpu
model: Example CPU @ 2.20GHz
cpus: 16
sockets: 1
cores per socket: 8
virtualization: vmx
cpus with vmx or svm: 16
== loaded modules
kvm
openvswitch
vhost_net
== module files for 6.1.0
vhost_net: /lib/modules/6.1.0/vhost_net.ko
openvswitch: /lib/modules/6.1.0/openvswitch.ko
geneve: builtin
nfs: /lib/modules/6.1.0/nfs.ko
nfsv4: /lib/modules/6.1.0/nfsv4.ko
lockd: builtin
sunrpc: builtin
ip_set: builtin
ip_set_hash_ip: builtin
ip_set_hash_net: builtin
xt_set: builtin
sch_netem: builtin
sch_tbf: builtin
nfsd: NOT FOUND
== filesystems
nfs4: not registered
== nested / iommu
kvm_intel nested: Y
iommu groups: 0
== memory
MemTotal: 1048576 kB
== disks
sda: 1073741824 bytes
== cgroup
type: cgroup2fs
== host os / binaries
os: Example Linux
libvirtd: absent
qemu-system-x86_64: absent
ovs-vswitchd: absent
rpc.nfsd: /usr/sbin/rpc.nfsd
== containerd socket
run/containerd/containerd.sock: socket
grpc address: not set
== nics
cali1: mtu 1500, up
cali2: mtu 1460, up
lan0: mtu 1400, up
== rook
/var/lib/rook: absent
";

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_a_node_lacks_is_null() {
        let facts = serde_json::to_value(Facts::parse(SAMPLE).unwrap()).unwrap();
        assert_eq!((&facts["kernel"], &facts["memory_kib"]), (&"6.1.0".into(), &1048576.into()));
        assert_eq!((&facts["nested"], &facts["disk_bytes"]["sda"]), (&"Y".into(), &1073741824.into()));
        for pointer in ["/module_files/nfsd", "/binaries/libvirtd", "/containerd_address", "/rook"] {
            assert!(facts.pointer(pointer).unwrap().is_null(), "{pointer}");
        }
    }

    #[test]
    fn each_missing_section_is_named() {
        for header in HEADERS {
            let error = Facts::parse(&SAMPLE.replace(&format!("== {header}"), "")).unwrap_err();
            assert!(error.message.ends_with(&format!("under == {header}")), "{error}");
        }
    }

    #[test]
    fn a_later_line_cannot_reopen_a_section() {
        let output = SAMPLE.replace("type: cgroup2fs", "type: tmpfs") + "== cgroup\ntype: cgroup2fs\n";
        assert_eq!(Facts::parse(&output).unwrap().cgroup.unwrap(), "tmpfs");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_damage_to_the_output_panics(at in 0..SAMPLE.len(), cut in 0..80usize, noise in "(?s).{0,20}|[0-9]{30}|== \\PC{0,9}") {
            let output = format!("{}{noise}{}", &SAMPLE[..at], &SAMPLE[(at + cut).min(SAMPLE.len())..]);
            if let Ok(facts) = Facts::parse(&output) {
                prop_assert!(HEADERS.iter().all(|header| output.contains(header)));
                super::super::view::side_by_side(&BTreeMap::from([("n1".into(), facts)]));
            }
        }
    }
}
