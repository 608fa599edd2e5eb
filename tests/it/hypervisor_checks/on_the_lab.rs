//! On real kubelets and Nova, with stand-ins for libvirt, the operators, the node agent and the registry.

use std::ops::Deref;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::runbooks::RunbookLab;
use crate::runbooks::lab::CLOUD;
use crate::support::command::{run, succeed};
use crate::support::verdict::names_with;
use crate::support::{LABRIG, Ran, proxy, source};

const KEYSTONE: &str = "http://controlplane-keystone.openstack.svc:5000/v3";

/// The runbook lab with its two servers, the node agent and a Nova resource.
struct Lab(RunbookLab);

fn workloads() -> PathBuf {
    source("tests/support/runbook_lab/plugins/node-agent/workloads.yaml")
}

impl Lab {
    fn turn() -> Option<Self> {
        let lab = Self(RunbookLab::turn("hypervisor-checks")?);
        lab.with_servers();
        for node in ["n1", "n2"] {
            let tag = format!(
                "exec {node} -- ctr -n k8s.io images tag --force localhost/labrig/tools:1 \
                 ghcr.io/c5c3/kvm-node-agent:sha-1e4e4b8-stand-in"
            );
            succeed(lab.cluster.sandbox(&tag.split(' ').collect::<Vec<_>>()));
        }
        succeed(lab.command(LABRIG, &["apply", "--wait", "-f", workloads().to_str().unwrap()]));
        lab.set_keystone(KEYSTONE);
        Some(lab)
    }

    fn set_keystone(&self, url: &str) {
        let metadata = json!({"name": "controlplane-nova", "namespace": "openstack"});
        let nova = json!({
            "apiVersion": "nova.openstack.c5c3.io/v1alpha1",
            "kind": "Nova",
            "metadata": metadata,
            "spec": {"keystoneEndpoint": url},
        });
        self.create(&nova.to_string());
    }

    fn checks(&self, arguments: &str) -> Ran {
        self.run(&format!("run hypervisor-checks --format json {arguments}"))
    }

    fn pool(&self) -> Value {
        self.get("novacompute lab --namespace openstack")
    }

    fn host_of_first_server(&self) -> String {
        let print = r#"print(cloud.resources("server", #{ name: "^lab-0$" })[0]["OS-EXT-SRV-ATTR:host"]);"#;
        self.task(&format!("{CLOUD} {print}")).exits(0).stdout.lines().next().unwrap().into()
    }
}

impl Deref for Lab {
    type Target = RunbookLab;

    fn deref(&self) -> &RunbookLab {
        &self.0
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        run(self.kubectl(&format!("delete --wait=false --filename {}", workloads().display())));
    }
}

/// A registry whose libvirt tag names this digest. It has the other images only if `has_others`.
fn registry(digest: String, has_others: bool) -> String {
    let address = proxy::serve(move |exchange| {
        let has_token = exchange.head.contains("Bearer granted");
        let own = exchange.client.get_ref().local_addr().unwrap();
        let challenge = format!("WWW-Authenticate: Bearer realm=\"http://{own}/token\"\r\n");
        match exchange.line() {
            line if line.contains("/token?") && line.contains("c5c3") => {
                exchange.reply(200, r#"{"token": "granted"}"#)
            }
            _ if !has_token => exchange.reply_with(401, &challenge, ""),
            line if has_others || line.contains("/v2/c5c3/libvirt/manifests/") => {
                exchange.reply_with(200, &format!("Docker-Content-Digest: {digest}\r\n"), "{}")
            }
            _ => exchange.reply(404, ""),
        }
    });
    format!("--set IMAGE_REGISTRY_URL=http://{address}")
}

fn pinned_digest() -> String {
    let component = source("lab/metal-stack/components/libvirt-image/kustomization.yaml");
    std::fs::read_to_string(component).unwrap().split_once("digest: ").unwrap().1.trim().into()
}

fn names(ran: &Ran, verdict: &str) -> Vec<String> {
    let mut names = names_with(&ran.json(), verdict);
    names.sort();
    names.dedup();
    names
}

#[apply(full_case!)]
fn a_sound_lab_passes_and_is_left_as_it_was() {
    let Some(lab) = Lab::turn() else { return };
    let secret = || lab.get("secret tls-libvirt-n1 --namespace hypervisor-system")["metadata"]["uid"].clone();
    let before = secret();
    let tasks = "images keystone-url key-modes libvirt-restart migration-tls reissue";
    let passed = names(&lab.checks(&format!("{tasks} {}", registry(pinned_digest(), true))).exits(0), "pass");
    for check in [
        "libvirt's tag names the pinned digest",
        "the image of kvm-node-agent is published",
        "the QEMU of lab-0 outlives the libvirt pod",
        "Nova shows the new console output",
        "the migration dials libvirt over TLS",
        "the keys on n2 are written again",
        "the private keys on n2 have mode 600",
    ] {
        assert!(passed.contains(&check.into()), "no {check:?} in {passed:?}");
    }
    assert_ne!(secret(), before);
    assert_eq!(lab.host_of_first_server(), "n1");
    let logging = r#"let pod = objects("Pod", #{ namespace: "openstack", labels: "app.kubernetes.io/name=libvirt", node: "n1" });
        print(pod.exec(["virt-admin", "daemon-log-outputs"]).stdout);"#;
    lab.task(logging).exits(0).says(&["3:stderr"]);
}

#[apply(full_case!)]
fn a_flawed_lab_fails_each_check() {
    let Some(lab) = Lab::turn() else { return };
    lab.quirks(&["console-log-stops", "migration-in-clear", "readable-keys"]);
    lab.set_keystone("http://elsewhere:5000/v3");
    let tasks = "images keystone-url libvirt-restart migration-tls reissue --set CONSOLE_GROWTH_TIMEOUT=2s";
    let ran = lab.checks(&format!("{tasks} {}", registry(format!("sha256:{:064}", 0), false)));
    lab.quirks(&["no-reissue"]);
    let stalled = lab.checks("reissue --set REISSUE_TIMEOUT=2s");
    lab.quirks(&[]);
    // The agent writes each key as the file `new` first.
    let in_agents = |command: &str| {
        let agents = r#"objects("Pod", #{ namespace: "hypervisor-system", labels: "app.kubernetes.io/name=kvm-node-agent" })"#;
        lab.task(&format!(r#"for pod in {agents}.list() {{ pod.exec(["sh", "-c", "{command}"]); }}"#))
            .exits(0)
    };
    in_agents("until mkdir /pki/new; do sleep 0.1; done");
    let unwritten = lab.checks("reissue --set REISSUE_TIMEOUT=15s");
    in_agents("rmdir /pki/new");
    lab.checks("reissue").exits(0);
    assert!(names(&unwritten.exits(1), "fail").contains(&"the keys on n1 are written again".into()));
    assert_eq!(
        names(&ran.exits(1), "fail"),
        [
            "Nova shows the new console output",
            "libvirt's tag names the pinned digest",
            "the console log grows after a reset",
            "the hypervisor operator has Nova's Keystone URL",
            "the image of kvm-node-agent is published",
            "the image of openstack-hypervisor-operator is published",
            "the migration dials libvirt over TLS",
            "the private keys on n1 have mode 600",
            "the private keys on n2 have mode 600",
        ]
    );
    assert!(names(&stalled.exits(1), "fail").contains(&"the certificates are issued again".into()));

    // An agent of another image must not get to write a new key.
    let set_image = "set image daemonset/kvm-node-agent-controller-manager manager=localhost/labrig/tools:1";
    succeed(lab.kubectl(&format!("{set_image} --namespace hypervisor-system")));
    let secret = || lab.get("secret tls-libvirt-n1 --namespace hypervisor-system");
    let before = secret();
    let ran = lab.checks("reissue --set AGENT_IMAGE_TIMEOUT=1s").exits(1);
    assert!(names(&ran, "fail").contains(&"the node agent has the manifests' image".into()));
    assert_eq!(secret(), before);
    let unanswered = proxy::serve(|exchange| exchange.reply(503, ""));
    let ran = lab.checks(&format!("images --set IMAGE_REGISTRY_URL=http://{unanswered}")).exits(1);
    assert_eq!(names(&ran, "inconclusive").len(), 3);
}

#[apply(full_case!)]
fn the_cpu_follows_the_pod_that_takes_the_reboot() {
    let Some(lab) = Lab::turn() else { return };
    lab.quirks(&["nova-operator"]);
    let before = lab.pool()["spec"]["libvirt"].clone();
    let is_as_before = || {
        let pool = lab.pool();
        assert_eq!(
            (&pool["spec"]["libvirt"], &pool["spec"]["updateStrategy"]["type"]),
            (&before, &json!("RollingUpdate"))
        );
        let count = r#"print(`left: ${cloud.resources("server", #{ name: "cpu-a" }).len()}`);"#;
        lab.task(&format!("{CLOUD} {count}")).exits(0).says(&["left: 0"]);
    };
    let passed = names(&lab.checks("cpu-mode").exits(0), "pass");
    for check in ["C, first reboot: the domain is custom", "C, second reboot: the domain is host-passthrough"]
    {
        assert!(passed.contains(&check.into()), "no {check:?} in {passed:?}");
    }
    is_as_before();

    let ran = lab.checks("cpu-mode --set COMPUTE_REPORT_TIMEOUT=1s").exits(1);
    assert!(names(&ran, "fail").contains(&"A: nova-compute on n1 takes requests".into()), "{ran}");
    is_as_before();

    let ran = lab.checks("cpu-mode --set SERVER_TIMEOUT=0").exits(1);
    assert!(names(&ran, "fail").contains(&"A: cpu-a is ACTIVE".into()), "{ran}");
    is_as_before();
}

#[apply(full_case!)]
fn the_roll_moves_each_node_and_server_to_the_new_image() {
    let Some(lab) = Lab::turn() else { return };
    // The sandbox's own servers get a domain at their first hard reboot.
    let reboot_all = format!(
        r#"{CLOUD} parallel_map(cloud.resources("server"), |server| {{
            cloud.reboot(server.id, "hard");
            cloud.wait_status("server", server.id, "ACTIVE");
        }});"#
    );
    lab.task(&reboot_all).exits(0);
    lab.quirks(&["nova-operator", "machine-types"]);
    let roll = |tasks: &str, overlay: &str| {
        let overlay = source("tests/support/runbook_lab").join(overlay);
        lab.checks(&format!(
            "{tasks} --set ALLOW_UNTESTED_HYPERVISORS=true --set EXTERNAL_OVERLAY={}",
            overlay.display()
        ))
    };
    roll("roll", "plugins/rolled").exits(2).says(&["set ROLL_COMPUTE_TAG"]);
    roll("roll-verify", "plugins/rolled").exits(2).says(&["not every node is rolled"]);
    let rolled = roll("roll --set ROLL_COMPUTE_TAG=under-test", "plugins/rolled");
    let pinned = lab.pool()["spec"]["image"]["tag"].clone();
    let unpinned = roll("roll-unpin", "plugins/rolled");

    // Back to the old image, which is also a roll that ends on the wrong version.
    roll("roll-apply", "overlay").exits(0);
    let restart = r#"let pods = objects("Pod", #{ namespace: "openstack", labels: "app.kubernetes.io/name=libvirt" });
        pods.wait_successors(pods.delete());"#;
    lab.task(restart).exits(0);
    lab.task(&reboot_all).exits(0);
    let stopped = roll("roll-other-nodes", "overlay");

    let passed = names(&rolled.exits(0), "pass");
    for check in
        ["n2 runs libvirt 12.2.0 and QEMU 10.2.4", "lab-0 moves from pc-i440fx-noble to pc-i440fx-10.2"]
    {
        assert!(passed.contains(&check.into()), "no {check:?} in {passed:?}");
    }
    unpinned.exits(0);
    assert_eq!((pinned, &lab.pool()["spec"]["image"]), (json!("under-test"), &Value::Null));
    stopped.exits(1).says(&["n2 did not get the new image"]).never_says(&["hard reboot"]);
}
