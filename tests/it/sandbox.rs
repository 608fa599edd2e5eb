//! `labrig sandbox` and the sandbox lab, with real servers, kubelets and OVN.
#![cfg(target_os = "linux")]

mod hosts;
mod rig;
mod services;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;

use duct::cmd;
use nix::sys::signal::{Signal, kill};
use nix::unistd::geteuid;
use tempfile::TempDir;

use crate::support::command::{TOOLS, refusal, run, succeed};
use crate::support::{LABRIG, eventually, has_root, proxy};
use rig::{Rig, column, idle_process, is_running};

#[apply(case!)]
fn a_control_plane_needs_no_root_and_takes_its_tools_from_path() {
    let rig = Rig::new();
    let home = rig.root.path();
    fs::set_permissions(home, fs::Permissions::from_mode(0o777)).unwrap();
    // Another user may not be able to read the originals.
    succeed(cmd!("cp", "--recursive", &*TOOLS, home.join("bin")));
    succeed(cmd!("cp", LABRIG, home.join("bin")));
    let labrig = |arguments: &str| {
        cmd(home.join("bin/labrig"), arguments.split(' '))
            .full_env([
                ("PATH", home.join("bin")),
                ("HOME", home.into()),
                ("LABRIG_SANDBOX", rig.state.clone()),
            ])
            .before_spawn(|command| {
                if geteuid().is_root() {
                    command.uid(65534).gid(65534);
                }
                Ok(())
            })
    };

    assert!(refusal(labrig("sandbox up --nodes 1")).contains("need root"));
    let up = run(labrig(&format!("sandbox up --nodes 0 --audit --owner {}", std::process::id())));
    assert_eq!(Path::new(&up.stdout), rig.state.join("kubeconfig"), "{}", up.stderr);
    assert!(!up.stderr.contains("downloading"), "{}", up.stderr);
    assert_eq!(fs::metadata(&rig.state).unwrap().permissions().mode() & 0o777, 0o700);
    succeed(rig.kubectl("create configmap audited"));
    eventually("the audit log", || {
        fs::read_to_string(rig.state.join("audit.log")).unwrap().contains("audited")
    });
    succeed(labrig("sandbox down"));
    assert!(!rig.state.exists());
}

#[apply(case!)]
fn up_shares_a_running_sandbox_refuses_another_shape_and_replaces_a_dead_one() {
    let rig = Rig::new();
    std::thread::scope(|scope| {
        scope.spawn(|| succeed(rig.up(0)));
        succeed(rig.up(0));
    });
    succeed(rig.kubectl("create configmap kept"));
    succeed(rig.up(0));
    assert!(refusal(rig.sandbox("up --nodes 0 --audit")).contains("another sandbox is up"));
    succeed(rig.kubectl("get configmap kept"));

    let etcd = rig.pid("etcd");
    kill(etcd, Signal::SIGKILL).unwrap();
    eventually("etcd to end", || !is_running(etcd));
    succeed(rig.up(0));
    assert_eq!(succeed(rig.kubectl("get configmap kept --ignore-not-found")), "");
}

#[apply(case!)]
fn a_sandbox_removes_itself_when_its_owner_is_killed() {
    let rig = Rig::new();
    let owner = idle_process();
    let nodes = u8::from(has_root("an owned sandbox with a node"));
    succeed(rig.sandbox(&format!("up --nodes {nodes} --owner {}", owner.pids()[0])));
    let traces = rig.traces();
    owner.kill().unwrap();
    eventually("every trace to go", || traces.remaining().is_empty());
}

#[apply(case!)]
fn a_directory_that_is_not_a_sandboxs_is_left_alone() {
    let rig = Rig::new();
    fs::create_dir(&rig.state).unwrap();
    let file = rig.state.join("labrig-sandbox.tar");
    fs::write(&file, "precious").unwrap();
    for command in [rig.sandbox("down"), rig.up(0)] {
        assert!(refusal(command).contains("is not a sandbox's"));
    }
    assert_eq!(fs::read_to_string(file).unwrap(), "precious");
}

#[apply(case!)]
fn down_spares_a_process_that_has_only_the_recorded_pid_and_whatever_is_mounted() {
    let rig = Rig::new();
    let bystander = idle_process();
    succeed(rig.up(0));
    let mut stale = rig.json("processes/etcd.json");
    (stale["pid"], stale["start_time"]) = (bystander.pids()[0].into(), 1.into());
    fs::write(rig.state.join("processes/stale.json"), stale.to_string()).unwrap();

    if has_root("down beside a mount") {
        let script = r#"cd "$LABRIG_SANDBOX" && mount -t tmpfs none logs && echo precious >logs/file &&
            ! "$0" sandbox down && cat logs/file"#;
        let output =
            run(cmd!("unshare", "--mount", "sh", "-c", script, LABRIG).env("LABRIG_SANDBOX", &rig.state));
        assert_eq!(output.stdout, "precious");
        assert!(output.stderr.contains("is a mount point"), "{}", output.stderr);
    }
    succeed(rig.sandbox("down"));
    assert!(!rig.state.exists());
    assert!(bystander.try_wait().unwrap().is_none(), "the bystander was killed");
    bystander.kill().unwrap();
}

#[apply(case!)]
#[cfg(target_arch = "x86_64")]
fn a_download_with_the_wrong_checksum_is_not_installed() {
    let address = proxy::serve(|exchange| exchange.reply(200, "tampered"));
    let cache = TempDir::new().unwrap();
    let environment = [
        ("LABRIG_CACHE", cache.path().display().to_string()),
        ("CONDA_CHANNEL_ALIAS", format!("http://{address}")),
    ];
    assert!(refusal(cmd!(LABRIG, "sandbox", "tools").full_env(environment)).contains("fails its checksum"));
    assert_eq!(succeed(cmd!("find", cache.path(), "-type", "f", "-size", "+0")), "");
}

#[apply(case!)]
fn nodes_run_pods_on_a_sealed_network_and_leave_nothing_after_a_kill() {
    if !has_root("sandbox nodes") {
        return;
    }
    let rig = Rig::new();
    succeed(rig.up(2));
    let ready = "wait nodes -l labrig.dev/sandbox=true --for condition=Ready --timeout 0 -o name";
    assert_eq!(succeed(rig.kubectl(ready)), "node/n1\nnode/n2");
    let on_n2 = run(rig.shell("n2", "hostname; exit 7"));
    assert_eq!((on_n2.code, on_n2.stdout.as_str()), (Some(7), "n2"));
    assert!(refusal(rig.sandbox("exec n3 -- true")).contains("no node n3"));

    let supervisor = rig.pid("supervisor");
    let links = column(format!("/proc/{supervisor}/net/dev"), 2, 0);
    assert_eq!(links, ["br0:", "br1:", "lo:", "n1-spare:", "n1:", "n2-spare:", "n2:"]);
    let destinations = column(format!("/proc/{supervisor}/net/route"), 1, 1);
    assert!(!destinations.is_empty() && !destinations.contains(&"00000000".into()), "{destinations:?}");

    let serve = "echo started; echo served >/srv/index.html; exec httpd -f -h /srv";
    succeed(rig.kubectl_with("run web --image localhost/labrig/tools:1 --port 80 --expose -- sh -c", serve));
    succeed(rig.kubectl("wait pod/web --for condition=Ready --timeout 120s"));
    for node in ["n1", "n2"] {
        rig.await_answer(node, "web", "served");
    }
    assert_eq!(succeed(rig.kubectl("logs web")), "started");
    assert_eq!(succeed(rig.kubectl("exec web -- hostname")), "web");

    let traces = rig.traces();
    assert!(traces.paths.len() > 1, "no cgroup was found");
    kill(supervisor, Signal::SIGKILL).unwrap();
    succeed(rig.sandbox("down"));
    assert_eq!(traces.remaining(), [""; 0]);
    succeed(rig.sandbox("down"));
}

#[apply(case!)]
fn a_nodes_daemon_is_started_again_until_it_keeps_crashing() {
    if !has_root("a node's daemons") {
        return;
    }
    let rig = Rig::new();
    succeed(rig.up(1));
    let serve = |name: &str| {
        let pod = format!("run {name} --image localhost/labrig/tools:1 --port 80 --expose -- sh -c");
        succeed(rig.kubectl_with(&pod, "hostname >/srv/index.html; exec httpd -f -h /srv"));
        rig.await_answer("n1", name, name);
    };
    let crash = |daemon: &str| {
        let oldest = format!("grep -lx {daemon} /proc/[0-9]*/comm | cut -d/ -f3 | sort -n | head -1");
        let script =
            format!("pid=$({oldest}); kill -ABRT $pid && while test -e /proc/$pid; do sleep 0.1; done");
        run(rig.shell("n1", &script))
    };

    serve("before");
    for daemon in ["containerd", "kubelet", "kube-proxy"] {
        crash(daemon).exits(0);
        serve(&format!("after-{daemon}"));
    }
    assert_eq!(succeed(rig.kubectl("exec before -- hostname")), "before");
    assert_eq!(succeed(rig.kubectl("get pod before -o jsonpath={..restartCount}")), "0");

    let failure = rig.state.join("failure");
    eventually("the sandbox to end", || {
        crash("kubelet");
        failure.exists()
    });
    let why = fs::read_to_string(failure).unwrap();
    assert!(why.contains("SIGABRT: abort") && why.contains("kubelet ended 3 times in 60 s"), "{why}");
}

#[apply(case!)]
fn the_agent_waits_for_its_chassis_and_only_signed_requests_get_metadata() {
    if !has_root("the sandbox lab") {
        return;
    }
    let rig = Rig::new();
    let lab = Path::new(env!("CARGO_MANIFEST_DIR")).join("lab/sandbox");
    let apply = |phase: &str| succeed(rig.kubectl_with("apply --server-side -k", lab.join(phase)));
    let in_lab = |arguments: &str| rig.kubectl(&format!("-n openstack {arguments}"));
    succeed(rig.up(1));
    succeed(rig.sandbox("load .").dir(lab.join("images/ovn")));
    succeed(rig.kubectl("label node n1 openstack.c5c3.io/chassis=true"));
    apply("base");
    let secret =
        "create secret generic controlplane-nova-metadata-secret --from-file shared_secret=/dev/stdin";
    succeed(in_lab(secret).stdin_bytes("only for this test"));
    let keys = crate::support::Workspace::new();
    keys.certificate("tls");
    for name in ["controlplane-ovn-tls", "lab-chassis-client"] {
        let files = "--from-file tls.crt --from-file tls.key --from-file ca.crt=tls.crt";
        succeed(in_lab(&format!("create secret generic {name} {files}")).dir(keys.path("")));
    }

    let gate_says = |line: &str| {
        let log = in_lab("logs ds/lab-metadata-agent-metadata-agent -c wait-for-chassis");
        eventually(line, || run(log.clone()).stdout.ends_with(line));
    };
    apply("metadata");
    gate_says("write its system-id into the local Open vSwitch database");
    apply("chassis");
    gate_says("to register in the Southbound database");
    let agent = "get pods -l app.kubernetes.io/component=metadata-agent -o jsonpath={.items[0].status.phase}";
    assert_eq!(succeed(in_lab(agent)), "Pending");
    apply("central");
    gate_says("is registered in the Southbound database");

    apply("guests");
    succeed(in_lab("rollout status ds/lab-guest --timeout 180s"));
    let log = succeed(in_lab("logs ds/lab-guest"));
    assert!(log.contains(" ok 200"), "{log}");
    assert!(
        log.lines()
            .skip_while(|line| line.starts_with("guest "))
            .zip(1..)
            .all(|(line, number)| line.starts_with(&format!("probe {number} "))),
        "{log}"
    );
    let forged = "exec deploy/controlplane-nova-metadata -- curl -so /dev/null -w %{http_code} \
                  -H X-Instance-ID:a -H X-Instance-ID-Signature:00 127.0.0.1:8775/openstack/latest/meta_data.json";
    assert_eq!(succeed(in_lab(forged)), "403");
    let restarts = succeed(in_lab("get pods -o jsonpath={..restartCount}"));
    assert!(restarts.split(' ').all(|count| count == "0"), "{restarts}");
}
