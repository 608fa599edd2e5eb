//! The tasks of `dizzy`, with the stand-in on this machine.

use std::os::unix::fs::PermissionsExt;

use duct::Expression;
use nix::sys::signal::Signal;
use serde_json::json;

use super::checks;
use super::lab::DizzyLab;
use crate::support::command::{PATH, overriding, run, succeed};
use crate::support::{Ran, Running, Workspace, eventually, source};

const STAND_IN: &str = "tests/support/images/dizzy/dizzy.py";

/// A release with the two small scenarios.
fn archive(here: &Workspace) -> (Running, String) {
    here.write("dizzy/scenarios/keystone/small.yaml", "name: small-keystone\n");
    here.write("dizzy/scenarios/glance/small.yaml", "name: small-glance\n");
    succeed(here.command("tar", &["czf", "dizzy.tar.gz", "dizzy"]));
    let server = Running::start(here.command("python3", &["-um", "http.server", "0", "--bind", "127.0.0.1"]));
    let banner = server.until("/) ...").so_far(None).stdout;
    let url = format!("{}dizzy.tar.gz", banner.split(['(', ')']).nth(1).unwrap());
    (server, url)
}

fn external(lab: &DizzyLab, arguments: &str) -> Expression {
    lab.write("own.yaml", "name: own\n");
    let command =
        lab.labrig(&format!("run dizzy {arguments} --yes --format json --set DIZZY_GATEWAY_PORT=0"));
    command.env("EXTERNAL_CLUSTER", "true").env("DIZZY_BIN", source(STAND_IN)).env("OS_CACERT", "/absent")
}

/// `labrig up` and `labrig down` as far as their run directories go.
fn pretend_to(here: &Workspace, scenario: &str, body: &str, out: &str) {
    let file = format!("{scenario}.rhai");
    here.write(&file, format!("task(\"one\", || {{ {body} }});")).run(&format!("run ./{file} --out {out}"));
}

fn around(here: &Workspace, deploy: &str, teardown: &str) -> Ran {
    let settings =
        format!("--set DEPLOY_RUN={deploy} --set TEARDOWN_RUN={teardown} --set DIZZY_VOLUME_TIMEOUT=1s");
    here.run(&format!("run dizzy before-deploy after-deploy after-teardown --format json {settings}"))
}

pub fn judges_a_bare_lab(here: &Workspace) {
    pretend_to(here, "deploy", r#"print("dizzy: Grafana"); print("dizzy: metrics")"#, "up");
    let teardown = r#"log("Deleting the dizzy HelmReleases..."); log("Deleting the PVCs in dizzy...");
        print("Stack CRDs left: 0; stack namespaces left: 0; cluster-scoped chart objects left: 0")"#;
    pretend_to(here, "teardown", teardown, "down");
    assert_eq!(checks(&around(here, "up", "down").exits(0), "pass").len(), 10);
    around(here, "down", "down").exits(2).says(&["is no run of deploy"]);
    assert_eq!(
        checks(
            &here.run("run dizzy state health --format json --set EXTERNAL_CLUSTER=true").exits(1),
            "fail"
        )
        .len(),
        6
    );
    here.run("run dizzy-soak start --yes").exits(2).says(&["WITH_DIZZY"]);
}

pub fn fails_before_any_load(lab: &DizzyLab) {
    pretend_to(lab, "deploy", r#"warn("no node publishes the port 30428"); fail("no")"#, "up");
    pretend_to(lab, "teardown", r#"fail("no")"#, "down");
    assert_eq!(checks(&around(lab, "up", "down").exits(1), "fail").len(), 10);

    let command = external(
        lab,
        "keystone metric-names dashboards --set DIZZY_SCENARIO=own.yaml --set DIZZY_METRICS_TIMEOUT=1s",
    );
    let ran =
        run(command
            .env("DIZZY_ARGS", "--set stand_in.silent=1 --set stand_in.leaked=1 --set stand_in.exit=1"))
        .exits(1);
    assert_eq!((checks(&ran, "fail").len(), checks(&ran, "pass").len()), (7, 1), "{ran}");
    lab.run("run dizzy").exits(2).says(&["not kind-cobaltcore"]);
}

pub fn passes_every_step(lab: &DizzyLab) {
    let (_server, url) = archive(lab);
    let ran =
        run(external(lab, "--out good").env("DIZZY_ARCHIVE_URL", url).env("LABRIG_CACHE", lab.path("cache")))
            .exits(0);
    assert_eq!(checks(&ran, "pass").len(), 20, "{ran}");
    ran.says(&["Keystone auth URL: https://keystone.127-0-0-1.nip.io:", "100.0 before, 100.0 after"]);
    assert_eq!(lab.read("good/keystone/scenario.yaml"), "name: small-keystone\n");
    assert!(!lab.path("good/clouds.yaml").exists() && !lab.all_text("good").contains("the-admins-password"));
}

pub fn lets_dizzy_clean_up_after_a_signal(lab: &DizzyLab) {
    let command = external(lab, "keystone --set DIZZY_SCENARIO=own.yaml --out signalled");
    let running = Running::start(command.env("DIZZY_ARGS", "--duration 0"));
    eventually("dizzy to churn", || lab.path("signalled/keystone/started").exists());
    assert_eq!(lab.path("signalled/clouds.yaml").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    running.signal(Signal::SIGINT).finish().exits(130).says(&["leak check: no run-named resources remain"]);
    assert!(!lab.path("signalled/clouds.yaml").exists());
}

/// A port-forward plays the host port, and scripts play Docker and Go.
pub fn churns_glance_on_kind(lab: &DizzyLab) {
    let forward = Running::start(
        lab.kubectl("port-forward service/envoy -n envoy-gateway-system --address 127.0.0.1 :443"),
    );
    let address = forward.until(" -> ").so_far(None).stdout.split(' ').nth(2).unwrap().to_owned();
    let install = format!("mkdir -p \"$GOBIN\" && cp {} \"$GOBIN/dizzy\"", source(STAND_IN).display());
    for (program, arguments, effect) in [
        ("docker", "port other-control-plane 31443/tcp", format!("echo {address}")),
        ("go", "install github.com/B42Labs/dizzy/cmd/dizzy@v0.7.0", install),
    ] {
        let path = format!("programs/{program}");
        lab.write(&path, format!("#!/bin/sh\n[ \"$*\" = '{arguments}' ] && {effect}\n"));
        std::fs::set_permissions(lab.path(&path), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let context = succeed(lab.kubectl("config current-context"));
    succeed(lab.kubectl(&format!("config rename-context {context} kind-other")));
    // A headless Service cannot be patched into a NodePort.
    let name = "dizzy-victoria-metrics-server";
    succeed(lab.kubectl(&format!("delete service/{name} -n dizzy")));
    succeed(lab.kubectl(&format!("create service nodeport {name} -n dizzy --tcp 8428 --node-port 30428")));

    let (_server, url) = archive(lab);
    let path = format!("{}:{}", lab.path("programs").display(), PATH.display());
    run(lab.labrig("run dizzy storage --set KIND_CLUSTER=other")).exits(2).says(&["it is switched off"]);
    let arguments = "run dizzy state glance metric-names --set KIND_CLUSTER=other --format json --out kind";
    let command = overriding(lab.labrig(arguments), "PATH", path);
    let ran = run(command.env("DIZZY_ARCHIVE_URL", url).env("LABRIG_CACHE", lab.path("cache"))).exits(0);
    ran.says(&["no run-tagged images remain", "NodePort with node port 30428"])
        .never_says(&["survives the pod"]);
    assert_eq!(lab.read("kind/glance/scenario.yaml"), "name: small-glance\n");
}

pub fn compares_two_pressure_runs(lab: &DizzyLab) {
    run(external(lab, "pressure")).exits(2).says(&["DIZZY_PRESSURE_PROFILE"]);
    run(external(lab, "pressure --set DIZZY_SCENARIO=own.yaml --out pressed")).exits(0);
    let files = std::fs::read_dir(lab.path("pressed/pressure")).unwrap().map(|entry| entry.unwrap().path());
    let record = files.into_iter().find(|path| path.extension().is_some_and(|end| end == "json")).unwrap();
    let command = external(lab, "compare --out compared").env("DIZZY_COMPARE_BASE", &record);
    run(command.env("DIZZY_COMPARE_OTHER", &record)).exits(0);
    assert!(lab.read("compared/comparison.txt").contains(" ops vs "));
    assert!(lab.read("compared/comparison.html").starts_with("<pre>"));
}

pub fn fails_a_lab_that_loses_its_metrics(lab: &DizzyLab) {
    let lagging = "--set DIZZY_METRICS_TIMEOUT=1s";
    let server = "statefulset/dizzy-victoria-metrics-server -n dizzy";
    let mut spec = lab.get(server)["spec"]["template"]["spec"].take();
    // The next pod keeps its metrics beside the volume, and hides the last ten minutes.
    spec["containers"][0]["command"][2] = "-storageDataPath=/tmp/storage".into();
    spec["containers"][0]["command"][4] = "-search.latencyOffset=10m".into();
    lab.patch(server, json!({"spec": {"updateStrategy": {"type": "OnDelete", "rollingUpdate": null}, "template": {"spec": spec}}}));
    let ran = run(external(lab, "storage")).exits(1);
    assert_eq!(
        checks(&ran, "fail").iter().filter(|name| name.ends_with("survives the pod")).count(),
        3,
        "{ran}"
    );

    run(external(lab, "keystone metric-names --set DIZZY_SCENARIO=own.yaml")).exits(0);
    let ran = run(external(lab, &format!("dashboards {lagging}"))).exits(1);
    assert!(checks(&ran, "fail").contains(&"Grafana sees dizzy's last export".into()), "{ran}");
}
