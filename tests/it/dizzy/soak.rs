//! The soak's tasks, with the runner in a real pod.

use serde_json::json;

use super::checks;
use super::lab::DizzyLab;
use crate::support::command::{run, succeed};
use crate::support::{Ran, eventually};

const RUNNER: &str = "exec job/dizzy-soak -n dizzy -c runner --";

fn soak(lab: &DizzyLab, arguments: &str) -> Ran {
    run(lab.soaking(&format!("run dizzy-soak {arguments}")))
}

/// Returns the run's name, once dizzy has logged in.
fn start(lab: &DizzyLab, arguments: &str) -> String {
    let started = soak(lab, &format!("start --yes {arguments}")).exits(0).stdout;
    let name = started.split_once("started: ").unwrap().1[..16].to_owned();
    let marker = lab.kubectl(&format!("{RUNNER} test -e /reports/{name}/started"));
    eventually("dizzy to churn", || run(marker.clone()).code == Some(0));
    name
}

fn password(lab: &DizzyLab) -> String {
    succeed(lab.kubectl(
        "get secret dizzy-soak-user-password -n openstack -o go-template={{.data.password|base64decode}}",
    ))
}

pub fn starts_stops_and_reports(lab: &DizzyLab) {
    soak(lab, "status").exits(1).says(&["soak: none"]);
    soak(lab, "stop").exits(1).says(&["no soak to stop"]);
    soak(lab, "start").exits(2).says(&["--yes"]);
    run(lab.soaking("plan dizzy-soak start")).exits(0);
    assert!(!lab.exists("serviceaccount/dizzy-soak -n dizzy"));

    let name = start(
        lab,
        "--set DIZZY_SOAK_DURATION=0 --set DIZZY_SOAK_MAX_ERROR_RATE=0 --set DIZZY_SOAK_MAX_P95_SECONDS=1",
    );
    soak(lab, "start --yes").exits(2).says(&["a soak is running"]);
    soak(lab, "").exits(0).says(&["soak: running", "pod: dizzy-soak-", "start: 2", "runner: dizzy started"]);
    soak(lab, "report --out early").exits(3).says(&["is still going"]);
    assert!(lab.read(&format!("early/dizzy-soak/{name}/scenario.yaml")).contains("name: lab-soak"));
    let rounds = lab.kubectl(&format!("{RUNNER} cat /reports/{name}/platform/rounds.tsv"));
    eventually("twenty rounds", || succeed(rounds.clone()).lines().count() >= 20);

    let stopped = soak(lab, "stop --format json --out stopped").exits(0);
    let all = "controlplane-ready dizzy-exit error-rate leak-check memory-growth no-restarts operator-leak p95 soak-job";
    assert_eq!(checks(&stopped, "pass").join(" "), all);
    let file = |file| lab.read(&format!("stopped/dizzy-soak/{name}/{file}"));
    let report = file("report.md");
    for text in [
        "| openstack/keystone/api | 200 | 200 |",
        "| 25 | 25 | 200 |",
        "from 80 to 80 goroutines",
        "stopped: true",
    ] {
        assert!(report.contains(text), "no {text:?} in {report}");
    }
    assert!(file("dizzy-report.html").starts_with("<pre>Run metrics"));
    assert!(!file("platform/containers.tsv").contains("\tdizzy\t"));
    assert_eq!(password(lab).len(), 32);
    assert!(!lab.all_text("stopped").contains(&password(lab)));
    assert!(!lab.exists("pod/dizzy-soak-reader -n dizzy"));
    soak(lab, "status").exits(0).says(&["soak: complete"]);
}

/// Two stops, a restart, a ControlPlane that is no longer Ready, and a dizzy that fails in every way.
pub fn is_the_load_of_labrig_soak(lab: &DizzyLab) {
    let catalogue = r#"import "lib/soak" as soak;
        import "lib/lab_soak" as lab_soak;
        soak::fault("nothing", #{ recovery: "1s" }, |plan| disturb("nothing", || (), || true));
        lab_soak::declare_soak(#{ rest: [60, 60] }, || [signal("always", || ready(""))]);"#;
    lab.write("idle.rhai", catalogue);
    let soak = "soak --catalogue idle.rhai --load dizzy --duration 60s --seed 7 --format json";
    // The stand-in ControlPlane has no OpenStack to audit.
    let ran = run(lab.soaking(soak)).exits(3);
    assert_eq!(
        checks(&ran, "inconclusive"),
        ["no leaked OpenStack resource", "placement-audit", "stuck-resources"]
    );
    for check in ["dizzy-exit", "leak-check", "no-restarts", "memory-growth", "operator-leak", "quiet-tail"] {
        assert_eq!(checks(&ran, "pass").iter().filter(|name| *name == check).count(), 1, "{check}: {ran}");
    }
}

pub fn fails_as_the_load_of_another_scenario(lab: &DizzyLab) {
    let scenario = r#"import "lib/dizzy_soak" as dizzy_soak;
        task("load", || {
            dizzy_soak::preflight();
            defer(|| dizzy_soak::abandon());
            let runner = object("Job", "dizzy/dizzy-soak");
            let name = dizzy_soak::start(seconds(0), 7);
            eventually("the churn", || runner.logs(#{ container: "runner" }).contains("seed=7"));
            let from = now();
            let operator = object("Pod", "keystone-system/keystone-operator");
            operator.exec(["bash", "-c", "kill 1"], #{ check: false });
            operator.wait_field("status.containerStatuses.0.restartCount", 1);
            let unready = #{ status: #{ conditions: [#{ type: "Ready", status: "False" }] } };
            object("ControlPlane", "openstack/controlplane").patch(unready, #{ subresource: "status" });
            let stop_twice = `kill 1; until grep -q interrupted /reports/${name}/dizzy.log; do sleep 0.1; done; kill 1`;
            runner.exec(["bash", "-c", stop_twice], #{ container: "runner" });
            dizzy_soak::finish([]);
            dizzy_soak::expect_quiet_tail(from, now());
            dizzy_soak::expect_quiet_tail(now(), from);
            dizzy_soak::expect_quiet_tail("2020-01-01T00:00:00Z", "2020-01-01T01:10:00+01:00");
            let earlier = parse_json(read_file(`stopped/dizzy-soak/${list_files("stopped/dizzy-soak")[0]}/meta.json`));
            dizzy_soak::expect_quiet_tail(earlier.startedAt, earlier.finishedAt);
        });"#;
    let before = password(lab);
    lab.write("load.rhai", scenario);
    let command = lab.soaking(
        "run load.rhai --format json --set DIZZY_SOAK_MAX_ERROR_RATE=1 --set DIZZY_SOAK_MAX_P95_SECONDS=1",
    );
    let quirks =
        ["exit=1", "leaked=2", "failed=5", "p95_ms=2000"].map(|quirk| format!("--set stand_in.{quirk}"));
    let ran = run(command.env("DIZZY_ARGS", quirks.join(" "))).exits(1);
    let ran = ran.says(&[
        "exit code 1",
        "2 run-tagged resource(s)",
        "manager (restarts: 1)",
        "no quiet interval",
        "exported no operation",
    ]);
    let failed =
        "controlplane-ready dizzy-exit error-rate leak-check no-restarts p95 quiet-tail quiet-tail soak-job";
    assert_eq!(checks(&ran, "fail").join(" "), failed, "{ran}");
    assert!(checks(&ran, "pass").contains(&"quiet-tail".into()), "{ran}");
    assert_eq!(password(lab), before);
    soak(lab, "status").exits(0).says(&["soak: failed"]);
    soak(lab, "start --yes").exits(1).says(&["openstack/controlplane is not Ready"]);
    lab.set_control_plane_ready("True");
}

pub fn refuses_a_lab_that_is_not_ready(lab: &DizzyLab) {
    let refused = |arguments: &str, why: &str| {
        drop(soak(lab, &format!("start --yes {arguments}")).exits(2).says(&[why]))
    };
    refused("--set DIZZY_SCENARIO=absent.yaml", "DIZZY_SCENARIO: there is no file");
    refused("--set DIZZY_SOAK_DURATION=soon", "DIZZY_SOAK_DURATION");
    refused("--set DIZZY_SOAK_SAMPLE_INTERVAL=0", "above 0");
    refused("--set DIZZY_SOAK_OVERLAY=deploy/absent", "DIZZY_SOAK_OVERLAY");
    refused("--set DIZZY_CP_NAMESPACE=default", "default/k-orc-clouds-yaml");
    lab.set_status("flavor/hvo-smoke-test-flavor -n openstack", json!({"conditions": []}));
    refused("", "hvo-smoke-test-flavor, which is not Available");
}

/// As a teardown or an eviction does. A scenario of one's own needs no flavor.
pub fn reports_after_its_pod_is_deleted(lab: &DizzyLab) {
    lab.write("own.yaml", "name: own\n");
    let name = start(
        lab,
        "--set DIZZY_SCENARIO=own.yaml --set DIZZY_SOAK_SERVICE=nova --set DIZZY_SOAK_NAMESPACES=dizzy",
    );
    succeed(lab.kubectl("delete job dizzy-soak -n dizzy --cascade=foreground"));
    let ran = soak(lab, "report --format json --out deleted");
    assert!(
        ["dizzy-exit", "leak-check"].iter().all(|check| checks(&ran, "pass").contains(&check.to_string())),
        "{ran}"
    );
    let containers = lab.read(&format!("deleted/dizzy-soak/{name}/platform/containers.tsv"));
    assert!(containers.contains("\tdizzy\t") && !containers.contains("\topenstack\t"));

    let first =
        std::fs::read_dir(lab.path("stopped/dizzy-soak")).unwrap().next().unwrap().unwrap().file_name();
    soak(lab, &format!("report --set DIZZY_SOAK_RUN={}", first.display())).exits(0);
    soak(lab, "report --set DIZZY_SOAK_RUN=20200101T000000Z")
        .exits(1)
        .says(&["has no run 20200101T000000Z", &name]);

    let scenario = r#"import "lib/dizzy_soak" as dizzy_soak;
        task("load", || { defer(|| dizzy_soak::abandon()); dizzy_soak::start(seconds(0), ()); fail("on purpose"); });"#;
    lab.write("abandon.rhai", scenario);
    run(lab.soaking("run abandon.rhai --set DIZZY_SCENARIO=own.yaml --out abandoned")).exits(1);
    assert!(lab.all_text("abandoned/dizzy-soak").contains("finishedAt"));
    soak(lab, "status").exits(0).never_says(&["soak: running"]);
}

pub fn has_no_report_if_dizzy_never_ran(lab: &DizzyLab) {
    let absent = "--set DIZZY_SCENARIO=own.yaml --set DIZZY_IMAGE=localhost/labrig/absent:1 --set DIZZY_SOAK_START_TIMEOUT=5s";
    soak(lab, &format!("start --yes {absent}")).exits(1);
    soak(lab, "status").exits(0).says(&["soak: running", "(Pending)"]);
    soak(lab, "stop").exits(1).says(&["never ran"]);
    assert!(!lab.exists("job/dizzy-soak -n dizzy"));
}
