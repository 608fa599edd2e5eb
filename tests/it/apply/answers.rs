//! A server that does not answer, or cannot know.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::config_map;
use crate::support::cluster::{definition, deployment, manifest};
use crate::support::{Cluster, proxy};

#[apply(case!)]
fn a_dry_run_passes_only_what_the_server_took_or_the_input_brings() {
    let here = Cluster::shared().namespace("dry-answers");
    let pod = |spec: &str| {
        manifest("v1", "Pod", "a", &format!("spec: {{containers: [{{name: c, image: i}}], {spec}}}"))
    };
    let (thing, elsewhere) =
        (manifest("dry.test/v1", "Thing", "a", ""), config_map("a, namespace: dry-absent", ""));
    let brought = definition("Thing", "dry.test") + &manifest("v1", "Namespace", "dry-absent", "");
    for (input, code, words) in [
        (deployment("operator", "true") + &thing, 1, "does not serve the kind Thing"),
        (brought.clone() + &thing.replace("/v1", "/v2"), 1, "Thing of dry.test/v2"),
        (manifest("batch/v1beta1", "CronJob", "a", ""), 1, "does not serve"),
        (elsewhere.clone(), 1, "\"dry-absent\" not found"),
        (config_map("absent", "") + &pod("serviceAccountName: absent"), 2, "service account"),
        (brought.clone() + &thing + &elsewhere, 0, "could not check 2 objects"),
    ] {
        here.write("in.yaml", input).run("apply -f in.yaml --dry-run").exits(code).says(&[words]);
    }

    here.write("brought.yaml", brought)
        .write("thing.yaml", thing)
        .write("operator.yaml", deployment("a", "true"));
    here.write("typo.yaml", manifest("apps/v1", "Demonset", "a", ""));
    for (files, code, words) in [
        (r#"["brought", "thing"]"#, 0, "+ create Thing"),
        (r#"["operator", "thing"]"#, 0, "could not check 1 object"),
        (r#"["thing"]"#, 0, "1 task not known"),
        (r#"["operator", "typo"]"#, 1, "does not serve the kind Demonset"),
    ] {
        let script =
            format!(r#"task("a", || {{ for file in {files} {{ manifests(file + ".yaml").apply(); }} }});"#);
        here.write("s.rhai", script).run("plan s.rhai").exits(code).says(&[words]);
    }
}

#[apply(case!)]
fn a_bad_value_that_the_server_answers_with_500_is_final() {
    let here = Cluster::shared().namespace("bad-value");
    let lease = manifest("coordination.k8s.io/v1", "Lease", "a", "spec: {renewTime: soon}");
    here.write("in.yaml", lease + &manifest("v1", "ResourceQuota", "a", "spec: {hard: {memory: 2GB}}"));
    for flag in ["", "--dry-run"] {
        here.run(&format!("apply -f in.yaml --timeout 1h {flag}")).exits(2).says(&["2 of 2 objects"]);
    }
}

#[apply(case!)]
fn once_the_deadline_is_spent_no_more_objects_are_tried() {
    let direct = Cluster::shared().namespace("one-deadline");
    let (here, _proxy) =
        proxy::through(&direct, |exchange, upstream| match exchange.line().starts_with("PATCH") {
            true if exchange.line().contains("dryRun") => drop(exchange),
            true => exchange.reply(429, r#"{"message": "busy"}"#),
            false => exchange.forward(upstream, u64::MAX),
        });
    let maps: String = (0..20).map(|number| config_map(&format!("m{number}"), "")).collect();
    here.write("in.yaml", maps + &deployment("late", "true"));
    for flag in ["", "--dry-run"] {
        here.run(&format!("apply -f in.yaml --timeout 1s {flag}"))
            .exits(2)
            .says(&["21 of 21 objects were not applied", "Deployment late: not sent"])
            .never_says(&["created"]);
    }
}

#[apply(case!)]
fn a_json_patch_is_sent_again_only_if_it_was_turned_away() {
    let direct = Cluster::shared().namespace("patch-once");
    direct.create(&config_map("a", "x: a"));
    let patches = Arc::new(AtomicUsize::new(0));
    let seen = patches.clone();
    let (here, _proxy) = proxy::through(&direct, move |exchange, upstream| {
        match exchange.line().starts_with("PATCH").then(|| seen.fetch_add(1, Ordering::SeqCst)) {
            Some(0) => exchange.reply(429, "{}"),
            Some(1) => exchange.forward(upstream, 1),
            _ => exchange.forward(upstream, u64::MAX),
        }
    });
    here.task(
        r#"object("cm", "a").patch([#{ op: "move", from: "/data/x", path: "/data/y" }], #{ type: "json" });"#,
    )
    .exits(2);
    assert_eq!(patches.load(Ordering::SeqCst), 2);
    assert_eq!(direct.get("configmap/a")["data"]["y"], "a");
}
