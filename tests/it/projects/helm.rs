//! `helm(..)`, with the real Helm.

use nix::sys::signal::Signal;
use serde_json::Value;

use super::project;
use crate::support::command::{run, succeed};
use crate::support::{Workspace, eventually};

const DEPLOY: &str = r#"
    let values = #{ colour: setting("COLOUR", "red", ""), extra: setting("EXTRA", true, ""), stall: setting("STALL", false, "") };
    values.password = setting("PASSWORD", "first-password", "", #{ secret: true });
    let options = #{ namespace: setting("INTO", "", ""), values: values, values_files: ["more.yaml"], timeout: setting("LIMIT", minutes(5), "") };
    if options.namespace == "" { options.namespace = (); }
    let is_wanted = setting("WANTED", true, "");
    task("chart", || if is_wanted { print(`${helm("web", "./chart", options).wait_ready().len()} ready`) });"#;

const TEMPLATES: &str = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {colour: "{{ .Values.colour }}", size: "{{ .Values.size }}"}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: "{{ .Values.password }}"}
{{- if .Values.extra }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: extra}
{{- end }}
{{- range list "pre-install" "post-upgrade" "pre-delete" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ . }}, annotations: {helm.sh/hook: {{ . }}}}
{{- end }}
{{- if .Values.stall }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: stall, annotations: {helm.sh/hook: post-install}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
{{- end }}
"#;

fn with_chart(name: &str) -> Workspace {
    let here = project(name, DEPLOY);
    here.write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    here.write("chart/templates/all.yaml", TEMPLATES).write("more.yaml", "size: large");
    here
}

/// `None` if there is no such release.
fn status(here: &Workspace) -> Option<Value> {
    let ran = run(here.command("helm", &["status", "web", "--output", "json"]));
    (!ran.stderr.contains("not found")).then(|| ran.exits(0).json())
}

#[apply(case!)]
fn a_release_is_planned_installed_left_alone_upgraded_and_pruned_with_its_hooks() {
    let here = with_chart("released");
    let revision = || status(&here).unwrap()["version"].clone();
    let plan = here.run("plan --diff").exits(0).never_says(&["first-password", "pre-delete"]);
    plan.says(&["+ create Release released/web", "+ create ConfigMap released/settings"]);
    here.run("render").exits(0).says(&["size: large"]).never_says(&["first-password", "pre-delete"]);
    assert!(status(&here).is_none() && !here.exists("cm/pre-install"));

    here.run_in("chart/templates", "up -v").exits(0).says(&["3 ready"]).never_says(&["first-password"]);
    assert_eq!(here.get("cm/settings")["data"], serde_json::json!({"colour": "red", "size": "large"}));
    assert!(here.exists("cm/pre-install") && !here.exists("cm/pre-delete"));
    here.run("up").exits(0).says(&["1 unchanged"]);
    here.run("plan").exits(0).never_says(&["+ create", "~ configure"]);
    assert!(revision() == 1 && !here.exists("cm/post-upgrade"));

    here.patch("cm/settings", serde_json::json!({"data": {"colour": "by hand"}}));
    here.run("plan --exit-code").exits(1).says(&["~ configure ConfigMap released/settings"]);
    here.run("up").exits(0);
    assert!(here.get("cm/settings")["data"]["colour"] == "red" && here.exists("cm/post-upgrade"));

    let changes = "COLOUR=blue EXTRA=false PASSWORD=second-password";
    let plan = here
        .run(&format!("plan --diff {changes}"))
        .exits(0)
        .never_says(&["first-password", "second-password"]);
    plan.says(&["~ configure Release released/web", "+  colour: blue", "- delete ConfigMap released/extra"]);
    here.run(&format!("up {changes}")).exits(0).says(&["2 ready"]);
    assert!(revision() == 3 && !here.exists("cm/extra"));

    here.run("plan WANTED=false").exits(0).says(&["- delete Release released/web"]);
    here.run("up WANTED=false").exits(0);
    assert!(status(&here).is_none() && !here.exists("cm/settings") && here.exists("cm/pre-delete"));
}

#[apply(case!)]
fn a_release_that_was_there_stays_until_it_is_adopted_and_a_namespace_is_made_for_a_new_one() {
    let here = with_chart("foreign-release");
    succeed(here.command("helm", &["install", "web", "./chart"]));
    here.run("up").exits(0);
    here.run("up -e a INTO=made-for-it").exits(0);
    assert!(here.exists("cm/settings -n made-for-it"));
    here.run("delete foreign-release").exits(0);
    assert!(status(&here).is_some() && !here.exists("ns/made-for-it"));
    here.run("adopt --yes").exits(0).says(&["adopted 1 object"]);
    here.run("down").exits(0);
    assert!(status(&here).is_none());
}

/// No Job ends on this control plane.
#[apply(case!)]
fn a_release_whose_install_failed_or_was_interrupted_is_still_deleted() {
    let here = with_chart("stalled-release");
    here.run("up STALL=true LIMIT=2s").exits(1).says(&["helm upgrade", "post-install"]);
    here.run("down").exits(0);
    assert!(status(&here).is_none() && !here.exists("cm/settings"));

    succeed(here.kubectl("delete job stall"));
    let up = here.start("up STALL=true");
    eventually("the hook", || here.exists("job/stall"));
    up.signal(Signal::SIGTERM).finish().exits(143);
    assert_eq!(status(&here).unwrap()["info"]["status"], "failed");
    here.run("up").exits(0);
    here.run("down").exits(0);
    assert!(status(&here).is_none());
}
