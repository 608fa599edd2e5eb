// The grades of a CobaltCore lab's nodes.

import "profile/node_grades" as grades;

const ALL = #{ WITH_NFS: true, WITH_CHAOS_MESH: true };

fn sound() {
    let files = #{ vhost_net: "/lib/vhost_net.ko", nfsv4: "/lib/nfsv4.ko" };
    for name in "openvswitch geneve nfs lockd sunrpc ip_set ip_set_hash_ip ip_set_hash_net xt_set".split(" ") {
        files[name] = "builtin";
    }
    #{
        kvm: true,
        cpu: #{ model: "Example", virtualization: "vmx" },
        cgroup: "cgroup2fs",
        nics: #{ cali1: #{ mtu: 1500 }, cali2: #{ mtu: 1460 }, lan0: #{ mtu: 1400 } },
        module_files: files + #{ sch_netem: "builtin", sch_tbf: "builtin" },
        loaded_modules: ["vhost_net", "nfsv4"],
        containerd_sockets: #{ "run/containerd/containerd.sock": "socket" },
        binaries: #{ libvirtd: (), "rpc.nfsd": "/usr/sbin/rpc.nfsd" },
        rook: (),
    }
}

// Without the reminders, which every lab gets.
fn not_passed(zones, facts, flags) {
    let nodes = zones.map(|zone| #{ metadata: #{ name: "n", labels: #{ "topology.kubernetes.io/zone": zone } } });
    let all = grades::of_lab(#{ nodes: nodes, facts: facts, flags: flags });
    all.extract(0, all.len() - 4).filter(|it| it.status != "PASS").map(|it| `${it.status} ${it.check}`)
}

fn graded(name, zones, facts, flags, wanted) {
    task(name, || {
        let found = not_passed(zones, facts, flags);
        expect(name, found == wanted, found);
    });
}

let files = sound().module_files;
graded("a sound node", ["a", "a"], #{ n: sound() }, ALL, []);
for (row, number) in [
    [#{ kvm: false }, "BLOCK /dev/kvm"],
    [#{ cpu: #{ model: "Example", virtualization: () } }, "BLOCK CPU virtualization"],
    [#{ cgroup: "tmpfs" }, "BLOCK cgroup v2"],
    [#{ nics: #{ cali1: #{ mtu: 1500 }, cali2: #{ mtu: 1459 } } }, "BLOCK pod network MTU"],
    [#{ nics: #{} }, "WARN pod network MTU"],
    [#{ module_files: files + #{ vhost_net: () } }, "BLOCK hypervisor modules"],
    [#{ module_files: files + #{ openvswitch: () } }, "BLOCK hypervisor modules"],
    [#{ module_files: files + #{ geneve: () } }, "BLOCK hypervisor modules"],
    [#{ loaded_modules: ["nfsv4"] }, "AUTO hypervisor modules"],
    [#{ module_files: files + #{ nfsv4: () } }, "BLOCK NFS modules"],
    [#{ module_files: files + #{ sch_tbf: () } }, "BLOCK Chaos Mesh modules"],
    [#{ containerd_sockets: #{ "run/containerd/containerd.sock": "a file" } }, "BLOCK containerd socket"],
    [#{ binaries: #{ libvirtd: "/usr/sbin/libvirtd" } }, "WARN host binaries"],
    [#{ binaries: #{ "qemu-system-x86_64": "/usr/bin/qemu" } }, "WARN host binaries"],
    [#{ binaries: #{ "ovs-vswitchd": "/usr/sbin/ovs-vswitchd" } }, "WARN host binaries"],
    [#{ rook: [] }, "WARN /var/lib/rook"],
] {
    graded(`${number}: ${row[1]}`, ["a", "a"], #{ n: sound() + row[0] }, ALL, [row[1]]);
}

let with_model = |model| sound() + #{ cpu: #{ model: model, virtualization: "vmx" } };
graded("no model", ["a", "a"], #{ n: with_model.call(()) }, ALL, ["BLOCK CPU model", "SKIP CPU models"]);
graded("two models", ["a", "a"], #{ m: with_model.call("Other"), n: sound() }, ALL, ["BLOCK CPU models"]);

let skipped = ["SKIP NFS modules", "SKIP Chaos Mesh modules", "SKIP containerd socket"];
graded("no flag", ["a", "a"], #{ n: sound() }, #{ WITH_NFS: false, WITH_CHAOS_MESH: false }, skipped);

graded("one worker", ["a"], #{ n: sound() }, ALL, ["BLOCK workers"]);
graded("two zones", ["a", "b"], #{ n: sound() }, ALL, ["BLOCK zone"]);
graded("no zone", [(), ()], #{ n: sound() }, ALL, ["BLOCK zone"]);
graded("no worker", [], #{}, ALL, ["BLOCK workers", "BLOCK zone", "SKIP CPU models"]);

task("the platform", || {
    let class = #{ metadata: #{ name: "a", annotations: #{ "storageclass.kubernetes.io/is-default-class": "true" } } };
    expect("a default class passes", grades::of_storage_classes([class]) == ["PASS", "a"]);
    expect("another does not", grades::of_storage_classes([#{ metadata: #{ name: "b" } }])[0] == "BLOCK");
    expect("node-local-dns blocks", grades::of_node_local_dns([#{}])[0] == "BLOCK");
});
