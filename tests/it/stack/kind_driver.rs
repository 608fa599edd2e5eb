//! The steps on the local machine, against the recording stand-ins of `tests/support/host`.

use std::path::Path;
use std::sync::LazyLock;

use serde_json::json;

use super::host::Host;
use crate::support::command::run;
use crate::support::{Cluster, LABRIG, Ran, Workspace, skip};

const CACHES: [&str; 5] = [
    "registry-cache-dockerio",
    "registry-cache-eso",
    "registry-cache-ghcr",
    "registry-cache-k8s",
    "registry-cache-quay",
];
const NODE: &str = "cobaltcore-control-plane";

struct Machine {
    workspace: Workspace,
    host: Host,
}

impl Machine {
    fn new() -> Self {
        // The shared control plane has operators' CRDs, which a deploy would refuse to take over.
        static AS_KIND_MAKES_IT: LazyLock<Cluster> = LazyLock::new(|| Cluster::start(0));
        let workspace = AS_KIND_MAKES_IT.workspace();
        Self { host: Host::of(&workspace), workspace }
    }

    /// `settings` are environment variables, each `NAME=VALUE`.
    fn run(&self, arguments: &str, settings: &[&str]) -> Ran {
        self.run_as(self.workspace.labrig(arguments), settings)
    }

    fn run_as(&self, command: duct::Expression, settings: &[&str]) -> Ran {
        let settings = settings.iter().map(|setting| setting.split_once('=').unwrap());
        let command =
            settings.fold(self.host.runs(command), |command, (name, value)| command.env(name, value));
        // The shared control plane has no node to await after a restart of containerd.
        let ran = run(command.env("NODE_NOFILE_LIMIT", ""));
        self.host.assert_no_violation();
        ran
    }
}

#[apply(case!)]
fn a_cluster_is_created_with_its_host_port_reused_and_deleted() {
    let machine = Machine::new();
    let settings = ["CLUSTER_NAME=lab", "KIND_HOST_PORT=8443"];
    machine.run("up cluster", &settings).exits(0);
    let ports =
        &machine.host.state()["docker"]["containers"]["lab-control-plane"]["NetworkSettings"]["Ports"];
    assert_eq!(ports["31443/tcp"], json!([{"HostIp": "127.0.0.1", "HostPort": "8443"}]));
    assert_eq!(ports["30428/tcp"][0]["HostPort"], "8428");

    machine
        .run("up cluster", &["CLUSTER_NAME=lab", "KIND_CONFIG=other.yaml"])
        .exits(0)
        .says(&["KIND_CONFIG is ignored"]);
    assert_eq!(machine.host.calls("kind create"), ["kind create cluster --config - --wait 60s --name lab"]);
    assert_eq!(machine.host.calls("exec"), [] as [String; 0]);

    machine.run("plan teardown", &settings).exits(0).says(&["delete the kind cluster lab"]);
    machine.run("down", &[]).exits(0);
    machine.run("down", &["CLUSTER_NAME=lab", "STANDIN_FAIL=kind delete"]).exits(2).says(&["made to fail"]);
    assert_eq!(machine.host.names("docker", "containers"), ["lab-control-plane"]);
    machine.run("down", &settings).exits(0);
    assert_eq!(machine.host.names("docker", "containers"), [] as [String; 0]);
}

#[apply(case!)]
fn a_failed_create_fails_the_deploy() {
    Machine::new()
        .run("up cluster", &["STANDIN_FAIL=kind create"])
        .exits(2)
        .says(&["kind create cluster", "made to fail"]);
}

#[apply(case!)]
fn docker_keeps_the_registry_caches_until_they_are_purged() {
    registry_caches("docker", &[]);
}

#[apply(case!)]
fn podman_does_so_too_and_docker_is_not_asked() {
    let machine = registry_caches("podman", &["KIND_EXPERIMENTAL_PROVIDER=podman"]);
    assert!(machine.host.records().iter().all(|record| record["argv"][0] != "docker"));
}

fn registry_caches(engine: &str, provider: &[&str]) -> Machine {
    let machine = Machine::new();
    let with = |setting| [provider, &[setting]].concat();
    let by_hand = |arguments: &str| {
        let program = crate::support::source("tests/support/host/bin").join(engine);
        machine
            .run_as(machine.workspace.command(program, &arguments.split(' ').collect::<Vec<_>>()), &[])
            .exits(0)
    };
    machine
        .run("up cluster", &with("WITH_REGISTRY_CACHE=true"))
        .exits(0)
        .never_says(&["not cached", "recreate"]);
    let containers = &machine.host.state()[engine]["containers"];
    assert_eq!(
        containers[CACHES[0]]["Config"]["Env"],
        json!(["REGISTRY_PROXY_REMOTEURL=https://registry-1.docker.io"])
    );
    let file = |path: &str| containers[NODE]["Node"]["files"][path].as_str().unwrap();
    assert!(file("/etc/containerd/config.toml").contains(r#"config_path = "/etc/containerd/certs.d""#));
    assert!(
        file("/etc/containerd/certs.d/quay.io/hosts.toml")
            .contains(r#"[host."http://registry-cache-quay:5000"]"#)
    );

    // A running cache is reused, and a stopped one made again.
    by_hand("stop registry-cache-ghcr");
    machine.run("up cluster", &with("WITH_REGISTRY_CACHE=true")).exits(0);
    assert_eq!(machine.host.calls("run --detach").len(), CACHES.len() + 1);

    by_hand("run --detach --name other --volume other-data:/data other");
    by_hand("stop registry-cache-eso");
    machine.run("down", provider).exits(0);
    assert_eq!(machine.host.names(engine, "containers"), [&["other"][..], &CACHES].concat());
    machine.run("plan teardown", &with("PURGE_REGISTRY_CACHE=true")).exits(0);
    assert_eq!(machine.host.names(engine, "volumes").len(), CACHES.len() + 1);
    for _ in 0..2 {
        machine.run("down", &with("PURGE_REGISTRY_CACHE=true")).exits(0);
        assert_eq!(machine.host.names(engine, "containers"), ["other"]);
        assert_eq!(machine.host.names(engine, "volumes"), ["other-data"]);
    }
    machine
}

/// The settings that ask for every module, and those that this machine has not loaded.
fn modules() -> ([&'static str; 3], Vec<&'static str>) {
    let all = "geneve ip_set ip_set_hash_ip ip_set_hash_net nfs nfsv4 openvswitch sch_netem sch_tbf xt_set";
    let absent = all.split(' ').filter(|name| !Path::new("/sys/module").join(name).exists()).collect();
    (["WITH_CHAOS_MESH=true", "WITH_NFS=true", "WITH_OVN_KERNEL_MODULES=true"], absent)
}

#[apply(case!)]
fn missing_modules_are_installed_and_tried_again() {
    let (machine, (flags, absent)) = (Machine::new(), modules());
    if absent.is_empty() {
        return skip("loading modules", "a kernel that lacks one of them");
    }
    let missing = [&flags[..], &["STANDIN_MISSING_MODULES=all"]].concat();
    let no_package = [&missing[..], &["STANDIN_FAIL=apt-get install"]].concat();
    machine.run("up kernel-modules", &no_package).exits(0).says(&["could not load the kernel modules"]);
    assert_eq!(machine.host.state()["modules"], json!([]));

    machine.run("up kernel-modules", &missing).exits(0).never_says(&["could not"]);
    assert_eq!(machine.host.state()["modules"], json!(absent));
    assert_eq!(machine.host.calls("apt-get install -y linux-modules-extra-").len(), 2);
}

#[apply(case!)]
fn a_user_loads_modules_through_sudo_or_is_warned() {
    let (machine, (flags, absent)) = (Machine::new(), modules());
    let deploy = match nix::unistd::geteuid().is_root() {
        false => machine.workspace.labrig("up kernel-modules"),
        // In a user namespace of its own, root is nobody.
        true => machine.workspace.command("unshare", &["--user", LABRIG, "up", "kernel-modules"]),
    };
    let first = machine.run_as(deploy.clone(), &[&flags[..], &["STANDIN_FAIL=sudo"]].concat());
    if absent.is_empty() || first.stderr.starts_with("unshare:") {
        return skip("loading modules through sudo", "a missing module, and a user other than root");
    }
    first.exits(0).says(&["sudo without a password"]);
    assert_eq!(machine.host.calls("modprobe"), [] as [String; 0]);

    machine.run_as(deploy, &flags).exits(0);
    assert_eq!(machine.host.calls("sudo -n modprobe").len(), absent.len());
    assert_eq!(machine.host.state()["modules"], json!(absent));
}
