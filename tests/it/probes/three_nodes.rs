//! Both probes on three real nodes, which are changed from inside.

use duct::{Expression, cmd};
use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::command::{run, sandbox_in, succeed};
use crate::support::machine::quiet_machine;
use crate::support::{Ran, Running, Workspace, eventually, has_root, is_full, source};

struct Sandbox(Workspace);

impl Sandbox {
    fn up() -> Self {
        let mut sandbox = Self(Workspace::new());
        let up = sandbox.command(&["up", "--nodes", "3", "--owner", &std::process::id().to_string()]);
        sandbox.0.kubeconfig = succeed(up).into();
        succeed(sandbox.0.kubectl("wait --for create serviceaccount/default --timeout 120s"));
        sandbox
    }

    fn command(&self, arguments: &[&str]) -> Expression {
        sandbox_in(&self.0.path("sandbox"), arguments)
    }

    fn on(&self, node: &str, script: &str) -> Expression {
        self.command(&["exec", node, "--", "bash", "-ec", script])
    }

    #[track_caller]
    fn probe(&self, arguments: &str, code: i32) -> Ran {
        let ran = self.0.run(arguments).exits(code);
        self.assert_clean();
        ran
    }

    #[track_caller]
    fn assert_clean(&self) {
        assert_eq!(succeed(self.0.kubectl("get jobs,pods --output name")), "");
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        run(self.command(&["down"]));
    }
}

#[apply(case!)]
fn both_probes_on_three_real_nodes() {
    if !has_root("the probes") {
        return;
    }
    let _quiet = quiet_machine();
    let sandbox = Sandbox::up();
    the_node_probe_reports_what_each_node_has(&sandbox);
    all_ports_are_open_whatever_an_earlier_run_left(&sandbox);
    dropped_ports_are_closed_and_cost_one_timeout(&sandbox);
    a_held_port_is_not_tested_and_its_holder_is_named(&sandbox);
    a_signal_removes_the_pods(&sandbox);
    sandbox.probe("probe nfs-modules n1", 2).says(&["shares this machine's kernel"]);
    sandbox
        .probe("probe ports --set NODE_PORTS_NODE_SELECTOR=kubernetes.io/hostname=n1", 2)
        .says(&["matches 1"]);
    a_script_gets_both_results(&sandbox);
    pods_that_never_start_are_an_error(&sandbox);
    if is_full() {
        a_client_that_is_lost_has_no_result(&sandbox);
    }
}

/// The state after each pair's addresses.
fn states(ran: &Ran) -> Vec<&str> {
    ran.stdout.lines().filter_map(|line| Some(line.split_once(" -> ")?.1.split_once("): ")?.1)).collect()
}

fn the_node_probe_reports_what_each_node_has(sandbox: &Sandbox) {
    // The device is a second /dev/null under KVM's name, and the module files are empty.
    let script = r#"
        mknod /dev/kvm c 1 3
        modules=/usr/lib/modules/$(uname -r); mkdir -p "$modules/kernel" /var/lib/rook
        touch "$modules"/kernel/{vhost_net.ko,openvswitch.ko.xz,nvme-tcp.ko} /usr/sbin/libvirtd $'/var/lib/rook/x\n== cpu\e[2J'
        echo kernel/drivers/net/geneve.ko >"$modules/modules.builtin"
        printf '[debug]\naddress = "/no"\n[grpc]\n  address = "/run/a#b.sock" # why\n' >>/etc/containerd/config.toml
        ip link add cali0 mtu 1400 type veth peer name other"#;
    succeed(sandbox.on("n2", script));
    let ran = sandbox.probe("probe nodes --format json --out nodes --set WITH_CHAOS_MESH=true", 1);
    let (document, here) = (ran.json(), &sandbox.0);
    let machine = |command: &str| succeed(cmd!("sh", "-c", command));
    for node in ["n1", "n2", "n3"] {
        let facts = &document["nodes"][node];
        assert_eq!(facts["kernel"], machine("uname -r"));
        assert_eq!(facts["cpu"]["count"].to_string(), machine("grep -c ^processor /proc/cpuinfo"));
        assert_eq!(facts["memory_kib"].to_string(), machine("awk '/MemTotal/ { print $2 }' /proc/meminfo"));
        assert_eq!(facts["containerd_sockets"]["run/containerd/containerd.sock"], "socket");
        assert_eq!(facts["kvm"], node == "n2");
        assert_eq!(
            here.read(&format!("nodes/node-probe/{node}.log"))
                .lines()
                .filter(|line| line.starts_with("== "))
                .count(),
            13
        );
    }
    let changed = &document["nodes"]["n2"];
    assert_eq!(changed["rook"], json!([r"x\n==\ cpu\033[2J"]));
    assert_eq!(changed["containerd_address"], r#""/run/a#b.sock""#);
    assert!(changed["module_files"]["nvme_tcp"].as_str().unwrap().ends_with("/kernel/nvme-tcp.ko"));
    let grades = here.read("nodes/node-probe/summary.tsv");
    for grade in [
        "n1\tBLOCK\t/dev/kvm",
        "n2\tPASS\t/dev/kvm",
        "n1\tBLOCK\thypervisor modules\tno module file for vhost_net, openvswitch, geneve",
        "n1\tWARN\tpod network MTU",
        "n2\tBLOCK\tpod network MTU\t1400",
        "n2\tWARN\thost binaries",
        "n2\tWARN\t/var/lib/rook",
        "n3\tPASS\tcontainerd socket",
        "n3\tSKIP\tNFS modules",
        "cluster\tPASS\tworkers\t3 workers",
    ] {
        assert!(grades.contains(grade), "no {grade:?} in {grades}");
    }
    assert!(!grades.contains("n2\tBLOCK\thypervisor modules"), "{grades}");
    assert_eq!(document["checks"], here.json("nodes/verdict.json")["checks"]);
    let summary = here.read("nodes/node-probe/summary.txt");
    let row = |start: &str| {
        summary.lines().find(|line| line.starts_with(start)).unwrap().split_whitespace().collect::<Vec<_>>()
    };
    assert_eq!(row("* /dev/kvm"), ["*", "/dev/kvm", "absent", "present", "="]);
    assert_eq!(row("  kernel")[2..], ["=", "="]);
}

fn all_ports_are_open_whatever_an_earlier_run_left(sandbox: &Sandbox) {
    sandbox.0.create(
        "apiVersion: v1
kind: Pod
metadata: {name: lab-node-ports-listen-n1, labels: {app.kubernetes.io/name: lab-node-ports}}
spec:
  terminationGracePeriodSeconds: 0
  containers: [{name: check, image: 'localhost/labrig/tools:1', command: [printf, 'bind-failed 16514 stale\\nlistening\\n']}]",
    );
    let ran = sandbox.probe("probe ports --out open", 0).says(&["removed 1 pod of an earlier run"]);
    assert_eq!(states(&ran), ["65/65 open"; 6]);
    assert!(
        ran.stdout.lines().count() == 7 && ran.stdout.lines().last().unwrap().starts_with("OK:"),
        "{ran}"
    );
    assert_eq!(sandbox.0.json("open/verdict.json")["checks"].as_array().unwrap().len(), 6);
}

fn dropped_ports_are_closed_and_cost_one_timeout(sandbox: &Sandbox) {
    let drop = |node: &str, ports: &str| {
        let rules = format!(
            "table inet test {{ chain in {{ type filter hook input priority 0; tcp dport {{ {ports} }} drop; }}; }}"
        );
        succeed(sandbox.on(node, &format!("nft '{rules}'")));
    };
    drop("n2", "16514, 49215");
    let ran = sandbox.probe("probe ports --set NODE_PORTS_CONNECT_TIMEOUT=2", 1).says(&["FAIL:"]);
    let (open, closed) = ("65/65 open", "63/65 open, closed: 16514 49215");
    assert_eq!(states(&ran), [closed, open, open, open, open, closed]);

    // One after another, these would outlast the wait for the clients and have no result.
    drop("n2", "1-2000");
    let ports = "--set NODE_PORTS_TCP=1025-2000 --set NODE_PORTS_CONNECT_TIMEOUT=2";
    let pairs = sandbox.probe(&format!("probe ports --format json {ports}"), 1).json()["pairs"].clone();
    assert_eq!((pairs[0]["closed"].as_array().unwrap().len(), &pairs[1]["open"]), (976, &json!(976)));
    succeed(sandbox.on("n2", "nft delete table inet test"));
}

fn a_held_port_is_not_tested_and_its_holder_is_named(sandbox: &Sandbox) {
    let hold = r#"exec perl -MIO::Socket -e '$| = 1; $s = IO::Socket::INET->new(LocalPort => 49152, Listen => 9) or die; print "held\n"; sleep'"#;
    let holder = Running::start(sandbox.on("n3", hold));
    holder.until("held");
    let reservation = succeed(
        sandbox.0.kubectl(&format!("kustomize {}", source("lab/metal-stack/migration-ports").display())),
    );
    let reservation = regex::Regex::new("docker.io/library/debian.*")
        .unwrap()
        .replace_all(&reservation, "localhost/labrig/tools:1");
    sandbox.0.write("reservation.yaml", &*reservation).run("apply -f reservation.yaml --wait").exits(0);
    let ran = sandbox.probe("probe ports --set NODE_PORTS_BIND_TIMEOUT=1", 1);
    let (open, held) = ("65/65 open", "64/65 open, listener bind failed: 49152");
    assert_eq!(states(&ran), [open, held, open, held, open, open]);
    ran.says(&["NOTE: port 49152 on n3 was not tested", "held by perl (pid "]);

    // The listeners retry for as long as the port is held, so the signal finds them running.
    let waiting = sandbox.0.start("probe ports --set NODE_PORTS_BIND_TIMEOUT=600");
    eventually("the listeners", || sandbox.0.get("pods")["items"].as_array().unwrap().len() == 3);
    let spec = sandbox.0.get("pod lab-node-ports-listen-n3")["spec"].clone();
    assert_eq!(
        (&spec["hostNetwork"], &spec["containers"][0]["securityContext"]["runAsUser"]),
        (&json!(true), &json!(65534))
    );
    waiting.until("lab-node-ports-listen-n3 to bind").signal(Signal::SIGINT).finish().exits(130);
    sandbox.assert_clean();
}

fn a_signal_removes_the_pods(sandbox: &Sandbox) {
    let waiting = sandbox.0.start("probe nodes --set NODE_PROBE_IMAGE=localhost/absent:1");
    eventually("the Jobs' pods", || sandbox.0.get("pods")["items"].as_array().unwrap().len() == 3);
    waiting.signal(Signal::SIGTERM).finish().exits(143);
    sandbox.assert_clean();
}

fn a_script_gets_both_results(sandbox: &Sandbox) {
    let script = r#"probe_settings("ports");
        task("t", || {
            let nodes = probe_nodes(#{ NODE_PROBE_NODE_SELECTOR: "kubernetes.io/hostname=n2", NODE_PROBE_OUTPUT_DIR: "kept" });
            let ports = probe_ports();
            print(`${nodes.ok} ${nodes.nodes.n2.kvm} ${ports.ok} ${ports.pairs[0].total} ${objects("Pod").exists()}`);
        });"#;
    sandbox.0.write("both.rhai", script);
    sandbox.probe("plan both.rhai", 0).says(&["> probe the nodes", "> check the ports"]);
    sandbox.probe("run both.rhai --set NODE_PORTS_TCP=16514", 1).says(&["false true true 1 false"]);
    assert!(sandbox.0.read("kept/n2.log").starts_with("== kvm device"));
}

fn pods_that_never_start_are_an_error(sandbox: &Sandbox) {
    let nodes = "probe nodes --set NODE_PROBE_IMAGE=localhost/absent:1 --set NODE_PROBE_TIMEOUT=1";
    sandbox.probe(nodes, 2).says(&["3 ERROR", "timed out"]);
    let ports = "probe ports --set NODE_PORTS_IMAGE=localhost/absent:1 --set NODE_PORTS_POD_TIMEOUT=1";
    sandbox.probe(ports, 2).says(&["a listener did not start"]);
}

fn a_client_that_is_lost_has_no_result(sandbox: &Sandbox) {
    succeed(sandbox.on(
        "n2",
        "nft 'table inet test { chain in { type filter hook input priority 0; tcp dport 16514 drop; }; }'",
    ));
    let selector = "--set NODE_PORTS_NODE_SELECTOR=kubernetes.io/hostname!=n3";
    let check = sandbox.0.start(&format!(
        "probe ports {selector} --set NODE_PORTS_TCP=16514 --set NODE_PORTS_CONNECT_TIMEOUT=600"
    ));
    check.until("lab-node-ports-client-n1");
    succeed(sandbox.0.kubectl("delete pod lab-node-ports-client-n1"));
    assert_eq!(states(&check.finish().exits(1)), ["0/1 open, no result: 16514", "1/1 open"]);
    sandbox.assert_clean();
}
