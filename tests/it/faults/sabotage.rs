//! Entries that test a claim fail when the mechanism behind that claim is broken on purpose.

use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::guests_lab::GuestsLab;
use crate::support::command::succeed;

const AGENTS: &str = "daemonset/lab-metadata-agent-metadata-agent --namespace openstack";
/// How the progress shows a check that has failed.
const FAILED: &str = "✗";

/// The processes of a pod stand still for as long as this lives.
struct Stopped<'a> {
    lab: &'a GuestsLab,
    pod: Value,
}

impl<'a> Stopped<'a> {
    /// The first pod of that component, on a node or on any.
    fn of(lab: &'a GuestsLab, component: &str, node: &str) -> Self {
        let pods = lab.get(&format!("pods -n openstack -l app.kubernetes.io/component={component}"));
        let is_there = |pod: &&Value| node.is_empty() || pod["spec"]["nodeName"] == node;
        Self::pod(lab, pods["items"].as_array().unwrap().iter().find(is_there).unwrap().clone())
    }

    fn pod(lab: &'a GuestsLab, pod: Value) -> Self {
        let stopped = Self { lab, pod };
        stopped.signal("STOP");
        stopped
    }

    fn signal(&self, signal: &str) {
        let [node, uid] =
            ["/spec/nodeName", "/metadata/uid"].map(|at| self.pod.pointer(at).unwrap().as_str().unwrap());
        let each =
            format!("kill -{signal} $(grep -lsF /{uid}/containers/ /proc/[0-9]*/mountinfo | cut -d / -f 3)");
        crate::support::command::run(self.lab.cluster.sandbox(&["exec", node, "--", "sh", "-c", &each]));
    }
}

impl Drop for Stopped<'_> {
    fn drop(&mut self) {
        self.signal("CONT");
    }
}

#[apply(full_case!)]
fn an_agent_that_stalls_with_a_database_breaks_the_promise() {
    let Some(lab) = GuestsLab::turn("a stalled agent") else { return };
    for fault in [
        "northbound-down",
        "northbound-leader-kill",
        "northbound-quorum-loss",
        "southbound-down",
        "southbound-leader-kill",
        "southbound-quorum-loss",
        "gate-in-election",
    ] {
        let running = lab.start_fault(fault);
        running.until("injected: ").signal(Signal::SIGSTOP);
        let agent = Stopped::of(&lab, "metadata-agent", "n2");
        std::thread::sleep(Duration::from_secs(5));
        drop(agent);
        running.signal(Signal::SIGCONT);
        lab.assert_breaks(running, "lab-n2");
    }
}

#[apply(full_case!)]
fn a_cluster_without_a_spare_member_does_not_carry_on() {
    let Some(lab) = GuestsLab::turn("a cluster with two members") else { return };
    for (kind, name) in [("nb", "Northbound"), ("sb", "Southbound")] {
        let status = format!("ovs-appctl -t /run/ovn/ovn{kind}_db.ctl cluster/status OVN_{name}");
        let role = succeed(lab.kubectl(&format!("exec -n openstack controlplane-ovn-{kind}-2 -- {status}")));
        // The fault takes the first follower, so this takes the other.
        let last = if role.contains("Role: leader") { 1 } else { 2 };
        let member = Stopped::pod(&lab, lab.get(&format!("pod/controlplane-ovn-{kind}-{last} -n openstack")));
        let running = lab.start_fault(&format!("{}-member-loss", name.to_lowercase()));
        running.until(FAILED);
        drop(member);
        lab.assert_breaks(running, "the two others carry a change");
    }
}

#[apply(full_case!)]
fn guests_that_no_agent_looks_after_break_the_promise() {
    let Some(lab) = GuestsLab::turn("guests without an agent") else { return };
    // Until the injection, the target's own guest is needed for the baseline.
    for (fault, node, seconds) in [("live-migration", "n2", 45), ("ipv6-haproxy-kill", "n1", 95)] {
        let running = lab.start_fault(fault);
        running.until("injected: ");
        let agent = Stopped::of(&lab, "metadata-agent", node);
        std::thread::sleep(Duration::from_secs(seconds));
        drop(agent);
        lab.assert_breaks(running, &format!("labrig-{fault} was out for"));
    }
    succeed(lab.deploy("METADATA_WORKERS=0"));
    lab.assert_breaks(lab.start_fault("nova-slow"), "lab-n1 was out for");
}

#[apply(full_case!)]
fn a_gate_that_asks_nothing_and_a_bundle_that_is_read_once_break_the_promise() {
    let Some(lab) = GuestsLab::turn("a weakened agent") else { return };
    let change = |path: &str, value: Value| {
        let patch = json!([{"op": "replace", "path": format!("/spec/template/spec/{path}"), "value": value}]);
        let (words, patch) =
            (format!("patch {AGENTS} --type json --patch-file patch.json"), patch.to_string());
        succeed(lab.write("patch.json", patch).kubectl(&words));
        lab.by_hand("lab::agent_on(()).delete(#{ grace_seconds: 0 }); lab::agent_workload().wait_rollout();");
    };
    let spec = lab.get(AGENTS)["spec"]["template"]["spec"].take();
    change("initContainers/0/command", json!(["true"]));
    lab.assert_breaks(lab.start_fault("foreign-certificate"), "the gate holds the agent");
    change("initContainers/0/command", spec["initContainers"][0]["command"].clone());

    // The kubelet never updates a file that is mounted by itself.
    let mut agent = spec["containers"][0].clone();
    let mut add = |list: &str, item: Value| agent[list].as_array_mut().unwrap().push(item);
    add("volumeMounts", json!({"name": "nova-ca", "mountPath": "/once.crt", "subPath": "ca.crt"}));
    add("env", json!({"name": "OS_DEFAULT__AUTH_CA_CERT", "value": "/once.crt"}));
    change("containers/0", agent);
    let running = lab.start_fault("new-ca-bundle");
    running.finish();
    change("containers/0", spec["containers"][0].clone());
    lab.assert_breaks(running, "each running agent takes the bundle");
}

#[apply(full_case!)]
fn a_secret_that_rolls_nothing_breaks_the_promise() {
    let Some(lab) = GuestsLab::turn("a rotation without an operator") else { return };
    drop(lab.start_roller());
    lab.assert_breaks(lab.start_fault("secret-rotation"), "the agents roll to a new hash");
}

#[apply(full_case!)]
fn ports_that_nothing_binds_and_events_that_nobody_sends_break_the_promise() {
    let Some(lab) = GuestsLab::turn("a Neutron that does too little") else { return };
    let running = lab.start_fault("neutron-api-kill");
    running.until("injected: ");
    let controller = Stopped::of(&lab, "ovn-controller", "n1");
    running.until(FAILED);
    drop(controller);
    lab.assert_breaks(running, "new ports turn ACTIVE");

    let notify = |value: &str| {
        let variable = format!("OS_DEFAULT__NOTIFY_NOVA_ON_PORT_STATUS_CHANGES{value}");
        succeed(lab.kubectl(&format!("set env -n openstack deployment/controlplane-neutron {variable}")));
        lab.by_hand(r#"object("deploy", "openstack/controlplane-neutron").wait_rollout();"#);
    };
    notify("=false");
    let running = lab.start_fault("nova-event-lost");
    running.finish();
    notify("-");
    lab.assert_breaks(running, "Neutron logs the failure");
}

#[apply(full_case!)]
fn a_maintenance_loop_that_never_runs_breaks_the_promise() {
    let Some(lab) = GuestsLab::turn("a Neutron without its loop") else { return };
    // Whoever waits for the lock gets it before the worker's successor.
    let wait =
        "ovsdb-client lock unix:/run/ovn/ovnnb_db.sock ovn_db_inconsistencies_periodics >/dev/null 2>&1 &";
    let on_members = |script: &str| {
        lab.by_hand(&format!(
            r#"for pod in lab::central("nb").list() {{ pod.exec(["sh", "-c", "{script}"]); }}"#
        ));
    };
    on_members(wait);
    let running = lab.start_fault("maintenance-kill");
    running.finish();
    on_members("pkill ovsdb-client || true");
    lab.assert_breaks(running, "a successor runs the loop");

    let worker = Stopped::of(&lab, "ovn-maintenance-worker", "");
    let running = lab.start_fault("northbound-writes-fail");
    running.finish();
    drop(worker);
    lab.assert_breaks(running, "revisions that were behind agree");
}
