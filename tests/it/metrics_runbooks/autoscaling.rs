//! `autoscaling` on real kubelets, with the real Deployment and HPA controllers.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::shoot::{Shoot, data};
use super::{assert_checks, checks};
use crate::support::command::succeed;
use crate::support::{Ran, Running, eventually};

const CONTROL_PLANE: &str = "controlplane/controlplane -n openstack";
const QUICK: &str = "VPA_INTERVAL=300ms HPA_INTERVAL=1s VPA_HOLD=100ms HPA_LOAD=20s";

fn lab(for_what: &str) -> Option<Shoot> {
    let shoot = Shoot::start(for_what)?;
    shoot.write("lab.yaml", data("control-plane.yaml")).run("apply -f lab.yaml").exits(0);
    shoot.run(&format!("wait {CONTROL_PLANE}")).exits(0);
    Some(shoot)
}

fn start(shoot: &Shoot, tasks: &str, settings: &str) -> Running {
    shoot.runbook("autoscaling", &format!("{tasks} --yes"), &format!("{QUICK} {settings}"))
}

#[track_caller]
fn run(shoot: &Shoot, tasks: &str, settings: &str, code: i32) -> Ran {
    let ran = start(shoot, tasks, settings).finish().exits(code);
    assert_restored(shoot);
    ran
}

#[track_caller]
fn assert_restored(shoot: &Shoot) {
    let control_plane = shoot.get(CONTROL_PLANE);
    assert_eq!(control_plane["spec"], json!({"sizing": {"profile": "Minimal"}}));
    assert!(!control_plane["metadata"]["annotations"].to_string().contains("autoscaling"));
    assert_eq!(shoot.get("vpa,job -n openstack")["items"], json!([]));
    let pods = shoot.get("pods -n openstack -l app.kubernetes.io/name=placement");
    for pod in pods["items"].as_array().unwrap() {
        assert_eq!(pod["spec"]["containers"][0]["resources"]["requests"]["cpu"], "15m");
    }
}

#[apply(case!)]
fn the_vpa_cases_pass_and_a_stalled_operator_fails_the_gates() {
    let Some(shoot) = lab("the autoscaling runbook") else { return };

    shoot.runbook("autoscaling", "", "").finish().exits(2).says(&["--yes"]);
    shoot.run("plan autoscaling").exits(0);
    assert_eq!(shoot.get(CONTROL_PLANE)["metadata"]["generation"], 1);
    let ran = run(&shoot, "vpa --out vpa", "", 0);
    assert_eq!(checks(&ran, "pass").len(), 45, "{ran}");
    let table = shoot.read("vpa/vpa.md");
    let rows: Vec<_> = table.lines().skip(2).collect();
    let expected = [
        ["V1 | Off, unset", "15m and 15m, before and after", ", 15m |", "| none |"],
        ["V2 | Initial, unset", "15m and 15m, before and after", ", 60m |", "109814751 in place of 368Mi"],
        ["V3 | Recreate, unset", "60m and 60m, before and after", "no delete", "| none |"],
        ["V4 | Recreate, 1", "80m and 80m", "no delete", "| none |"],
        ["V5 | InPlaceOrRecreate, unset", "80m and 80m, before and after", "| 0 |", "| none |"],
        ["V6 | InPlaceOrRecreate, 1", "0, 100m and 100m", "| 0 |", "| none |"],
    ];
    assert_eq!(rows.len(), expected.len(), "{table}");
    assert!(
        rows.iter().zip(expected).all(|(row, parts)| parts.iter().all(|part| row.contains(part))),
        "{table}"
    );
    assert!(
        shoot
            .read("vpa/vpa.log")
            .contains("100m 100m 109814751] ready=1 target=100m vpaready=VPANotRequired")
    );
    assert!(shoot.read("vpa/V6.vpa.yaml").contains("lab-placement-inplace"));
    assert!(shoot.read("vpa/V4.events").contains("controlplane-placement"));

    shoot.run(&format!("wait {CONTROL_PLANE}")).exits(0);
    let bounds = "VPA_READY_TIMEOUT=0 VPA_TARGET_TIMEOUT=0 VPA_SUCCESSOR_TIMEOUT=0 CONTROLPLANE_READY_TIMEOUT=0 \
                  HPA_METRIC_TIMEOUT=0";
    let ran = run(shoot.quirks("operators-stall refuses-pods"), "--out stalled", bounds, 1);
    let failed = [
        "V1: Placement reports VPAReady",
        "V1: the target reaches 50m",
        "end: the deleted pod has a ready successor",
        "end: the next pod requests 15m again: there is no new pod",
        "end: Placement and the ControlPlane are Ready",
        "H1: the HPA reads a CPU utilization",
        "H6: the ControlPlane is Ready",
    ];
    assert_checks(&ran, "fail", &failed);
    let skipped =
        ["V1 is run", "V2 is run: V1 got no target", "V3", "V4", "V5", "V6", "H2", "H3", "H4", "H5"];
    assert_checks(&ran, "inconclusive", &skipped);
    assert!(shoot.read("stalled/hpa.log").contains("GATE FAILED: H1"));
    assert!(shoot.read("stalled/vpa.md").contains("| not run: V1 got no target |"));

    let ran = run(&shoot, "V1", bounds, 1);
    assert_checks(&ran, "fail", &["baseline: one ready Placement pod requests 15m"]);
    assert_checks(&ran, "inconclusive", &["V1 is run: the baseline did not hold"]);
}

#[apply(full_case!)]
fn the_lab_is_restored_on_every_path() {
    let Some(shoot) = lab("the autoscaling runbook's clean-up") else { return };

    for (case, kind) in [("V4", "vpa"), ("V5", "vpa"), ("H4", "job")] {
        let running = start(&shoot, case, "VPA_HOLD=1h HPA_LOAD=1h");
        let has_acted = |status: &Value| status["recommendation"].is_object() || status["ready"] == 1;
        eventually(case, || has_acted(&shoot.get(&format!("{kind} -n openstack"))["items"][0]["status"]));
        running.signal(Signal::SIGTERM).finish().exits(143);
        assert_restored(&shoot);
    }

    let ran = run(shoot.quirks("refuses-blocks refuses-vpas"), "V3 V5 H2", "", 3);
    let refused =
        ["V3 is run: the patch was refused", "V5 is run: the VPA was refused", "not on this lab", "H2"];
    assert_checks(&ran, "inconclusive", &refused);
    shoot.quirks("");

    let block = json!({"updateMode": "Off", "minAllowed": {"cpu": "20m"}, "maxAllowed": {"cpu": "1"}});
    let placement = json!({"api": {"replicas": 1, "verticalAutoscaling": block}});
    shoot.patch(CONTROL_PLANE, json!({"spec": {"sizing": {"placement": placement}}}));
    start(&shoot, "V3", "").finish().exits(2).says(&["sets spec.sizing.placement.api.verticalAutoscaling"]);
    assert_eq!(shoot.get(CONTROL_PLANE)["spec"]["sizing"]["placement"], placement);

    let left = start(&shoot, "after-teardown", "").finish().exits(1);
    assert_checks(&left, "fail", &["others: [openstack]", "others: [openstack/controlplane-placement]"]);

    shoot.patch(
        CONTROL_PLANE,
        json!({"spec": {"sizing": {"placement": {"api": {"verticalAutoscaling": null}}}}}),
    );
    let has_block =
        || shoot.get(CONTROL_PLANE)["spec"]["sizing"]["placement"]["api"]["verticalAutoscaling"].is_object();
    let running = start(&shoot, "V3", "VPA_HOLD=1h");
    eventually("the block", has_block);
    running.signal(Signal::SIGKILL).finish();
    shoot.run("recover").says(&["undone: change /spec/sizing/placement/api/verticalAutoscaling"]);
    assert_eq!(shoot.get(CONTROL_PLANE)["spec"]["sizing"]["placement"], json!({"api": {"replicas": 1}}));
}

/// The HPA controller looks every 15 s.
#[apply(full_case!)]
fn the_load_scales_keystone_out_and_its_end_scales_it_in() {
    let Some(shoot) = lab("the HPA part") else { return };

    let ran = run(&shoot, "hpa --out hpa", "HPA_LOAD=40s", 0).never_says(&["the-credential-secret"]);
    assert_eq!(checks(&ran, "pass").len(), 13, "{ran}");
    let log = shoot.read("hpa/hpa.log");
    assert!(log.contains("target=controlplane-keystone desired=3 current=3 cpu=5333 ready=3"), "{log}");
    assert!(shoot.read("hpa/hpa.md").contains(" fail=0 |"));
    assert!(shoot.read("hpa/keystone-usage.yaml").contains("controlplane-keystone"));
    assert!(!shoot.exists("pod/fernet-rotate -n openstack"));
}

#[apply(full_case!)]
fn each_gate_of_the_hpa_part_can_fail() {
    let Some(shoot) = lab("the HPA part's gates") else { return };

    let ran = run(shoot.quirks("never-hot keystone-fails"), "hpa", "HPA_LOAD=1s HPA_SCALE_TIMEOUT=1s", 1);
    assert_checks(&ran, "fail", &["H3: three replicas", "H4: the load Job succeeds: RESULT total="]);
    assert_checks(&ran, "inconclusive", &["H5 is run"]);

    let bounds = "HPA_LOAD=1s HPA_LOAD_GRACE=0 HPA_SCALE_TIMEOUT=0";
    let ran = run(shoot.quirks("never-hot keystone-hangs"), "hpa", bounds, 1);
    assert_checks(&ran, "fail", &["H3: three replicas", "H4: the load Job ends"]);

    shoot.quirks("stays-hot keystone-fails");
    succeed(shoot.kubectl("delete pods -n openstack -l app.kubernetes.io/name=keystone"));
    let ran = run(&shoot, "hpa", "HPA_LOAD=10s HPA_SCALE_TIMEOUT=1m", 1);
    assert_checks(&ran, "fail", &["H5: the replicas are back at one"]);
    ran.says(&["finding in H4: the load Job failed, though the scale-out held"]);

    let bounds = "HPA_IDLE_TIMEOUT=0 HPA_GONE_TIMEOUT=0 CONTROLPLANE_READY_TIMEOUT=0";
    let ran = run(shoot.quirks("always-hot keeps-hpa"), "hpa", bounds, 1);
    assert_checks(&ran, "fail", &["H2: one replica", "H6: no HPA is left", "H6: the ControlPlane is Ready"]);
}
