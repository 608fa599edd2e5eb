//! Readiness that depends on more than the object.

use std::sync::Arc;

use serde_json::json;

use super::with_kind;
use crate::support::cluster::{definition, job, manifest};
use crate::support::command::succeed;
use crate::support::{Cluster, eventually, proxy};

#[apply(case!)]
fn a_job_that_is_gone_before_the_wait_begins_is_judged_by_its_events() {
    let direct = Arc::new(Cluster::shared().namespace("short-lived"));
    let behind = direct.clone();
    let (here, _proxy) = proxy::through(&direct, move |exchange, upstream| {
        if exchange.line().contains("/jobs?") {
            eventually("the Job to end and to go", || {
                let told = succeed(behind.kubectl("get events"));
                (told.contains("Completed") || told.contains("DeadlineExceeded"))
                    && succeed(behind.kubectl("get jobs --output name")).is_empty()
            });
        }
        exchange.forward(upstream, u64::MAX);
    });
    let apply = |spec: &str| {
        let spec = format!("ttlSecondsAfterFinished: 0, {spec}");
        here.write("j.yaml", job("j", "true").replace("backoffLimit: 0", &spec));
        here.run("apply -f j.yaml --wait --timeout 1h")
    };
    apply("completions: 0").exits(0).says(&["ready Job short-lived/j"]);
    // The first Job's event is of another UID, and must not speak for this one.
    apply("activeDeadlineSeconds: 1").exits(1).never_says(&["timed out"]);
}

#[apply(case!)]
fn a_claim_that_waits_for_its_first_pod_holds_an_apply_only_if_it_has_one() {
    let here = Cluster::shared().namespace("first-consumer");
    let class = |name, mode| {
        manifest(
            "storage.k8s.io/v1",
            "StorageClass",
            name,
            &format!("provisioner: a.test/b, volumeBindingMode: {mode}"),
        )
    };
    here.create(&(class("binds-late", "WaitForFirstConsumer") + &class("binds-early", "Immediate")));
    let apply = |class: &str| {
        let size = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}";
        let spec = format!("spec: {{storageClassName: {class}, {size}}}");
        here.write("c.yaml", manifest("v1", "PersistentVolumeClaim", class, &spec));
        here.start("apply -f c.yaml --wait --timeout 1h")
    };
    apply("binds-late").finish().exits(0).says(&["ready PersistentVolumeClaim", "no pod uses it"]);
    here.run("wait pvc/binds-late --timeout 0").exits(1).says(&["WaitForFirstConsumer"]);
    apply("binds-early").until("phase Pending");
    let volumes = "volumes: [{name: v, persistentVolumeClaim: {claimName: binds-late}}]";
    here.create(&manifest(
        "v1",
        "Pod",
        "user",
        &format!("spec: {{containers: [{{name: c, image: i}}], {volumes}}}"),
    ));
    apply("binds-late").until("Pod first-consumer/user has no node yet");
}

#[apply(case!)]
fn a_custom_resource_is_ready_by_existing_only_if_it_can_have_no_status() {
    let here = Cluster::shared().namespace("statusless");
    for (kind, schema, code) in [
        ("Plain", "properties: {spec: {type: object}}", 0),
        ("Inline", "properties: {status: {type: object}}", 1),
        ("Open", "x-kubernetes-preserve-unknown-fields: true", 1),
    ] {
        let crd = definition(kind, "statusless.test")
            .replace("    subresources: {status: {}}\n", "")
            .replace("x-kubernetes-preserve-unknown-fields: true", schema);
        here.write("a.yaml", crd + &manifest("statusless.test/v1", kind, "a", ""))
            .run("apply -f a.yaml")
            .exits(0);
        let said = if code == 0 { "its CRD has no status" } else { "readiness_rule" };
        here.run(&format!("wait {kind}.statusless.test/a --timeout 0")).exits(code).says(&[said]);
    }
    let script = r#"readiness_rule("Plain", |it| false); task("a", || object("Plain", "a").wait_ready(#{ timeout: 0 }));"#;
    here.write("s.rhai", script).run("run s.rhai").exits(1);
}

#[apply(case!)]
fn a_wait_says_at_once_that_it_cannot_judge_a_kind() {
    let here = with_kind("unjudged", "Oddity");
    here.create(&manifest("unjudged.test/v1", "Oddity", "a", ""));
    here.set_status("oddity/a", json!({"lights": "green"}));
    here.start("wait oddity/a --timeout 1h").until("readiness_rule(\"Oddity\"");
}
