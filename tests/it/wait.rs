//! Waits, on a real API server. The tests write the status that a controller would.
//! A wait that must end at once is given an hour, so only its ending can pass the test.

mod absence;
mod circumstances;
mod deadlines;

use std::sync::Mutex;
use std::sync::mpsc::channel;

use serde_json::{Value, json};

use crate::support::cluster::{definition, job, manifest, template};
use crate::support::command::succeed;
use crate::support::{Cluster, Workspace, corpus, eventually, proxy};

const REQUESTED_AT: &str = "reconcile.fluxcd.io/requestedAt";

fn condition(name: &str, status: &str, reason: &str, generation: u32) -> Value {
    let time = "2026-01-01T00:00:00Z";
    let message = format!("{reason} happened");
    json!({"type": name, "status": status, "reason": reason, "message": message, "observedGeneration": generation, "lastTransitionTime": time})
}

fn ready(generation: u32) -> Value {
    json!({"observedGeneration": generation, "conditions": [condition("Ready", "True", "Succeeded", generation)]})
}

fn stalled(generation: u32) -> Value {
    json!({"conditions": [condition("Ready", "False", "InstallFailed", generation), condition("Stalled", "True", "RetriesExceeded", generation)]})
}

fn release(name: &str, more: &str) -> String {
    let chart = "chart: {spec: {chart: c, sourceRef: {kind: HelmRepository, name: charts}}}";
    manifest(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        name,
        &format!("spec: {{interval: 1m, {chart}, {more}}}"),
    )
}

/// A namespace on a cluster with Flux's real CRDs.
fn flux(namespace: &str) -> Option<Workspace> {
    Some(Cluster::with_corpus(&corpus(namespace)?).namespace(namespace))
}

fn with_kind(namespace: &str, kind: &str) -> Workspace {
    let here = Cluster::shared().namespace(namespace);
    here.write("crd.yaml", definition(kind, &format!("{namespace}.test"))).run("apply -f crd.yaml").exits(0);
    eventually("the kind to be served", || {
        succeed(here.kubectl("api-resources --output name")).contains(&format!(".{namespace}.test"))
    });
    here
}

#[apply(case!)]
fn trap_1_a_status_left_over_from_an_older_generation_counts_for_nothing() {
    let Some(here) = flux("trap-1") else { return };
    here.create(&release("a", ""));
    here.set_status("hr/a", ready(1));
    here.run("wait hr/a --timeout 0").exits(0).says(&["ready HelmRelease trap-1/a"]);
    here.create(&release("a", "timeout: 1m"));
    for goal in ["ready", "condition=Ready"] {
        here.run(&format!("wait hr/a --for {goal} --timeout 1s")).exits(1).says(&[
            "timed out",
            "generation 2",
            "generation 1",
        ]);
    }
    here.set_status("hr/a", stalled(1));
    let waiting = here.start("wait helmreleases.helm.toolkit.fluxcd.io/a --timeout 1h");
    waiting.until("waiting for");
    here.set_status("hr/a", ready(2));
    waiting.finish().exits(0);
}

#[apply(case!)]
fn a_wait_never_sees_the_state_from_before_its_own_apply() {
    let Some(here) = flux("own-apply") else { return };
    here.create(&release("a", ""));
    here.set_status("hr/a", ready(1));
    // The first task keeps the shared watch open, with the old state in it.
    let text = r#"task("other", || object("hr", "never").wait_ready(#{ timeout: "1h" }));
        task("change", || { object("hr", "a").wait_ready(); manifests("a.yaml").apply().wait_ready(#{ timeout: 1 }); print("passed"); });"#;
    here.write("a.yaml", release("a", "timeout: 1m"))
        .write("s.rhai", text)
        .run("run s.rhai")
        .exits(1)
        .says(&["generation 2"])
        .never_says(&["passed\n"]);
}

#[apply(case!)]
fn a_stalled_release_ends_the_wait_at_once_and_a_late_one_passes() {
    let Some(here) = flux("stalled") else { return };
    let (late, doomed) =
        (here.start("wait hr/late --timeout 1h"), here.start("wait hr/never hr/bad --timeout 1h"));
    late.until("it does not exist");
    doomed.until("waiting for");
    here.create(&[release("late", ""), release("bad", "")].concat());
    here.set_status("hr/late", ready(1));
    here.set_status("hr/bad", stalled(1));
    late.finish().exits(0);
    doomed.finish().exits(1).says(&["HelmRelease stalled/bad failed", "RetriesExceeded happened"]);
    here.run("wait hr/bad --for condition=Ready --timeout 1h").exits(1);
    here.run("wait hr/bad --for condition=Stalled --timeout 1h").exits(0);
}

#[apply(case!)]
fn a_release_behind_a_stalled_dependency_fails_at_once_and_names_it() {
    let (Some(here), Some(elsewhere)) = (flux("blocked"), flux("blocking")) else { return };
    here.create(
        &[
            release("top", "dependsOn: [{name: middle}]"),
            release("middle", "dependsOn: [{name: root, namespace: blocking}, {name: top}]"),
        ]
        .concat(),
    );
    here.set_status("hr/top", json!({"conditions": [condition("Ready", "False", "DependencyNotReady", 1)]}));
    here.run("wait hr/top --timeout 1s").exits(1).says(&[
        "HelmRelease blocking/root: it does not exist",
        "HelmRepository blocked/charts: it does not exist",
    ]);
    let waiting = here.start("wait hr/top --timeout 1h");
    waiting.until("DependencyNotReady");
    elsewhere.create(&release("root", ""));
    elsewhere.set_status("hr/root", stalled(1));
    waiting
        .finish()
        .exits(1)
        .says(&["blocked/top failed: it depends on HelmRelease blocking/root", "RetriesExceeded"]);
}

#[apply(case!)]
fn a_release_is_judged_by_what_its_source_holds_now() {
    let Some(here) = flux("moved") else { return };
    let source = |tag: &str| {
        let spec = format!("spec: {{interval: 1m, url: 'oci://charts.test/a', ref: {{tag: {tag}}}}}");
        here.create(&manifest("source.toolkit.fluxcd.io/v1", "OCIRepository", "a", &spec));
    };
    let fetched = |generation, revision: &str| {
        let mut status = ready(generation);
        let time = "2026-01-01T00:00:00Z";
        status["artifact"] = json!({"revision": revision, "digest": "sha256:0", "path": "a", "url": "a", "lastUpdateTime": time});
        here.set_status("ocirepository/a", status);
    };
    let attempted = |mut status: Value, digest: &str| {
        status["lastAttemptedRevisionDigest"] = digest.into();
        here.set_status("hr/a", status);
    };
    let spec = "spec: {interval: 1m, chartRef: {kind: OCIRepository, name: a}}";
    here.create(&manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "a", spec));
    source("v1");
    fetched(1, "v1@sha256:1");
    attempted(ready(1), "sha256:1");
    here.run("wait hr/a --timeout 0").exits(0);

    source("v2");
    here.run("wait hr/a --timeout 0").exits(1).says(&["its source OCIRepository moved/a is not ready"]);
    here.task(r#"object("hr", "a").wait_ready(#{ timeout: 0 });"#).exits(1).says(&["its source"]);
    here.set_status("ocirepository/a", stalled(2));
    here.run("wait hr/a --timeout 1h").exits(1).says(&["it depends on OCIRepository moved/a, which failed"]);
    fetched(2, "v2@sha256:2");
    attempted(stalled(1), "sha256:1");
    let waiting = here.start("wait hr/a --timeout 1h");
    waiting.until("its source has moved on to v2@sha256:2");
    attempted(ready(1), "sha256:2");
    waiting.finish().exits(0);
}

#[apply(case!)]
fn a_failure_that_flux_repeats_is_told_once_and_without_helms_log() {
    let Some(here) = flux("retold") else { return };
    here.create(&release("a", ""));
    here.set_status("hr/a", stalled(1));
    let uid = &here.get("hr/a")["metadata"]["uid"];
    for (name, seconds) in [("first", 300), ("second", 301)] {
        let message = format!("the upgrade timed out after {seconds}s\n\nLast Helm logs:\n\n{name} try");
        let about = format!("involvedObject: {{namespace: retold, uid: {uid}}}");
        let body = format!("{about}, type: Warning, reason: UpgradeFailed, message: {message:?}");
        here.create(&manifest("v1", "Event", name, &body));
    }
    let ran = here.run("wait hr/a").exits(1).never_says(&["Helm logs"]);
    assert_eq!(ran.stderr.matches("event UpgradeFailed: the upgrade timed out").count(), 1, "{ran}");
}

#[apply(case!)]
fn a_deploy_has_flux_read_the_index_again_for_a_missing_chart_or_a_new_version() {
    let Some(here) = flux("reindexed") else { return };
    let request = |object: &str| here.get(object)["metadata"]["annotations"][REQUESTED_AT].clone();
    let handle = |object: &str, before: &Value| {
        eventually("a request", || request(object) != *before);
        let mut status = ready(1);
        status["lastHandledReconcileAt"] = request(object);
        here.set_status(object, status);
    };
    let source = |kind, name, spec| manifest("source.toolkit.fluxcd.io/v1", kind, name, spec);
    let wanted = release("a, namespace: reindexed", "");
    here.create(
        &(source("HelmRepository", "charts", "spec: {url: 'https://charts.test'}")
            + &source(
                "HelmChart",
                "a",
                "spec: {interval: 1m, chart: c, sourceRef: {kind: HelmRepository, name: charts}}",
            )
            + &wanted),
    );
    here.set_status("hr/a", json!({"helmChart": "reindexed/a"}));
    here.set_status("helmchart/a", stalled(1));
    let script = r#"import "deploy/releases" as releases;
        task("render", || releases::apply_and_retry(manifests("a.yaml")));"#;
    let deploy = "run s.rhai --target external";

    let running = here.write("s.rhai", script).write("a.yaml", &wanted).start(deploy);
    running.until("read its index again");
    assert_eq!(request("helmchart/a"), Value::Null);
    handle("helmrepository/charts", &Value::Null);
    handle("helmchart/a", &Value::Null);
    running.finish().exits(0);

    let before = request("helmrepository/charts");
    here.run(deploy).exits(0);
    assert_eq!(request("helmrepository/charts"), before);

    let running = here.write("a.yaml", wanted.replace("chart: c,", "chart: c, version: 2.x,")).start(deploy);
    running.until("read its index again");
    assert_eq!(here.get("hr/a")["metadata"]["generation"], 1);
    handle("helmrepository/charts", &before);
    running.finish().exits(0);
}

#[apply(case!)]
fn a_suspended_dependency_fails_a_wait_at_once_unless_it_was_left_ready_or_at_work() {
    let Some(here) = flux("behind-suspended") else { return };
    here.create(&(release("top", "dependsOn: [{name: root}]") + &release("root", "suspend: true")));
    let hopeless = ["top failed: it depends on HelmRelease behind-suspended/root, which is suspended"];
    here.run("wait hr/top --timeout 1h").exits(1).says(&hopeless);
    for status in ["True", "Unknown"] {
        here.set_status("hr/root", json!({"conditions": [condition("Ready", status, "Left", 1)]}));
        here.run("wait hr/top --timeout 1s").exits(1).says(&["timed out"]).never_says(&hopeless);
    }
    here.set_status("hr/root", json!({"conditions": [condition("Ready", "False", "Left", 1)]}));
    here.run("wait hr/top --timeout 1h").exits(1).says(&hopeless);
}

#[apply(case!)]
fn trap_2_an_object_that_nobody_has_looked_at_is_pending_until_a_rule_says_otherwise() {
    let here = with_kind("trap-2", "Gadget");
    here.create(&manifest("trap-2.test/v1", "Gadget", "a", ""));
    here.run("wait gadget/a --timeout 1s").exits(1).says(&["no controller has reported yet"]);
    let text = r#"readiness_rule("Gadget", |gadget| if gadget.status.lights == "red" { failed("it is red") } else { gadget.status.lights == "green" });
        task("a", || object("Gadget", "a").wait_ready(#{ timeout: "1h" }));"#;
    let waiting = here.write("s.rhai", text).start("run s.rhai");
    waiting.until("no field \"status\"");
    here.set_status("gadget/a", json!({"lights": "green"}));
    waiting.finish().exits(0);
    here.set_status("gadget/a", json!({"lights": "red"}));
    here.run("run s.rhai").exits(1).says(&["it is red", "s.rhai:2:"]);
}

#[apply(case!)]
fn each_kind_of_wait_passes_only_on_what_it_asks_for() {
    let here = with_kind("goals", "Goal");
    here.create(&manifest("goals.test/v1", "Goal", "a", ""));
    here.set_status(
        "goal/a",
        json!({"phase": "Up", "conditions": [condition("Degraded", "False", "Fine", 1)]}),
    );
    for (wait, right, wrong) in [
        ("wait_condition(\"Degraded?\"", "=False", ""),
        ("wait_reason(\"Degraded\", \"?\"", "Fine", "Other"),
        ("wait_field(\"status.phase\", \"?\"", "Up", "Down"),
        (
            "wait_until(\"up\", |goal| goal.status.phase == \"?\" && object(\"ns\", \"goals\").exists()",
            "Up",
            "Down",
        ),
    ] {
        for (value, code) in [(right, 0), (wrong, 1)] {
            here.task(&format!("object(\"Goal\", \"a\").{}, #{{ timeout: 0 }});", wait.replace('?', value)))
                .exits(code);
        }
    }
    here.task("[].wait_ready();").exits(2).says(&["nothing to wait for"]);
}

#[apply(case!)]
fn no_goal_rests_on_a_status_of_an_older_generation() {
    let here = with_kind("stale-goals", "Aged");
    here.create(&manifest("stale-goals.test/v1", "Aged", "a", "spec: {size: 1}"));
    here.create(&manifest("stale-goals.test/v1", "Aged", "a", "spec: {size: 2}"));
    let wait = |call: &str| here.task(&format!(r#"object("Aged", "a").{call}, #{{ timeout: 0 }});"#));
    let conditions = [condition("Built", "True", "Done", 1)];
    here.set_status("aged/a", json!({"observedGeneration": 1, "phase": "Up", "conditions": conditions}));
    for call in [
        r#"wait_condition("Built""#,
        r#"wait_reason("Built", "Done""#,
        r#"wait_field("status.phase", "Up""#,
        r#"wait_until("up", |it| it.at("status.phase", "") == "Up""#,
        r#"wait_until("down", |it| if it.status.phase == "Up" { failed("it is up") } else { true }"#,
    ] {
        wait(call).exits(1).says(&["timed out", "generation 1"]);
    }
    wait(r#"wait_until("resized", |it| it.spec.size == 2"#).exits(0);
    here.set_status("aged/a", json!({"observedGeneration": 2}));
    wait(r#"wait_field("status.conditions.0.status", "True""#).exits(1).says(&["generation 1"]);
}

#[apply(case!)]
fn a_rule_counts_under_any_spelling_of_its_kind_and_its_mistakes_are_the_scripts() {
    let here = Cluster::shared().namespace("spelt-rules");
    here.create(&manifest("v1", "ConfigMap", "a", ""));
    let run = |kind: &str, rule: &str| {
        let task = r#"task("a", || object("ConfigMap", "a").wait_ready(#{ timeout: "1h" }));"#;
        here.write("s.rhai", format!("readiness_rule({kind:?}, |it| {rule}); {task}")).run("run s.rhai")
    };
    for kind in ["cm", "configmaps", "ConfigMap.v1."] {
        run(kind, r#"failed("the rule was asked")"#).exits(1).says(&["the rule was asked"]);
    }
    run("secrets", "false").exits(0);
    run("ConfgMap", "true").exits(2).says(&["did you mean \"ConfigMap\""]);
    for mistake in ["it.kind + 1 > [] / 2", "\"yes\"", "object(\"Secrt\", \"a\").exists()"] {
        run("cm", mistake).exits(2);
    }
    here.task(r#"object("cm", "a").wait_finished();"#).exits(2).says(&["never finishes"]);
}

#[apply(case!)]
fn a_mistake_in_a_signal_ends_the_task_that_watches() {
    // A fault takes the lab's lock.
    let cluster = Cluster::own();
    let here = cluster.workspace();
    for (mistake, said) in [("true", "a signal returns"), (r#"object("Secrt", "a").get()"#, "did you mean")] {
        let body = "sleep(3600)";
        let conduct = format!(r#"conduct("a", [signal("s", || {mistake})], #{{}}, || {body});"#);
        here.task(&conduct).exits(2).says(&[said]);
    }
}

#[apply(case!)]
fn trap_3_all_of_none_is_no_success() {
    let here = Cluster::shared().namespace("trap-3");
    here.run("wait configmaps -l app=x --timeout 1s").exits(1).says(&["0 objects matched"]);
    here.run("wait configmaps -l app=x --for delete --timeout 0").exits(0);
    let waiting = here.start("wait cm -l app=x --timeout 1h");
    waiting.until("0 objects matched");
    here.create(&manifest("v1", "ConfigMap", "a, labels: {app: x}", ""));
    waiting.finish().exits(0);
    here.task(r#"objects("cm", #{ labels: "app=x", at_least: 2 }).wait_ready(#{ timeout: 0 });"#)
        .exits(1)
        .says(&["at least 2"]);
    here.run("wait cm/a --for delete --timeout 1s").exits(1).says(&["still there"]);
}

#[apply(case!)]
fn a_kind_that_is_installed_during_the_wait_is_found() {
    let here = Cluster::shared().namespace("late-kind");
    here.run("wait latecomer/a --for delete --if-served --timeout 0").exits(0);
    let waiting = here.start("wait latecomer/a --timeout 1h");
    waiting.until("does not serve the kind");
    here.write(
        "both.yaml",
        [definition("Latecomer", "late.test"), manifest("late.test/v1", "Latecomer", "a", "")].concat(),
    )
    .run("apply -f both.yaml")
    .exits(0);
    eventually("kubectl to know the kind", || {
        succeed(here.kubectl("api-resources --output name")).contains("late.test")
    });
    here.set_status("latecomer/a", ready(1));
    waiting.finish().exits(0);
}

#[apply(case!)]
fn trap_4_an_expired_watch_is_followed_by_a_new_list() {
    let direct = Cluster::shared().namespace("trap-4");
    for goal in ["ready", "delete"] {
        let ((watching, has_watch), (expire, may_expire)) = (channel(), channel());
        let first_watch = Mutex::new(Some((watching, may_expire)));
        let (here, _proxy) = proxy::through(&direct, move |exchange, upstream| {
            let first =
                exchange.line().contains("watch=true").then(|| first_watch.lock().unwrap().take()).flatten();
            let Some((watching, may_expire)) = first else { return exchange.forward(upstream, u64::MAX) };
            watching.send(()).unwrap();
            may_expire.recv().unwrap();
            exchange.reply(
                200,
                "{\"type\":\"ERROR\",\"object\":{\"kind\":\"Status\",\"code\":410,\"reason\":\"Expired\"}}\n",
            );
        });
        let waiting = here.start(&format!("wait cm/a --for {goal} --timeout 1h"));
        has_watch.recv_timeout(crate::support::command::TIMEOUT).unwrap();
        succeed(direct.kubectl(if goal == "ready" { "create configmap a" } else { "delete configmap a" }));
        expire.send(()).unwrap();
        waiting.finish().exits(0);
    }
}

#[apply(case!)]
fn trap_5_a_suspended_release_is_answered_at_once() {
    let Some(here) = flux("trap-5") else { return };
    here.create(&[release("old", "suspend: true"), release("new", "suspend: true")].concat());
    here.set_status("hr/old", ready(1));
    for awaited in ["hr/old", "hr/new", "hr/old --for condition=Ready"] {
        here.run(&format!("wait {awaited} --timeout 1h")).exits(1).says(&["is suspended"]);
    }
    here.task(r#"objects("hr").wait_ready(#{ skip_suspended: true, timeout: "1h" });"#).exits(0);
}

#[apply(case!)]
fn trap_6_an_oci_repository_is_ready_by_existing() {
    let Some(here) = flux("trap-6") else { return };
    let repository = |name, more| {
        manifest(
            "source.toolkit.fluxcd.io/v1",
            "HelmRepository",
            name,
            &format!("spec: {{url: 'oci://localhost/c', {more}}}"),
        )
    };
    here.create(&[repository("oci", "type: oci"), repository("plain", "")].concat());
    assert_eq!(here.get("helmrepository/oci")["status"]["observedGeneration"], -1);
    here.run("wait helmrepository/oci --timeout 0").exits(0);
    here.run("wait helmrepository/plain --timeout 0").exits(1);
}

#[apply(case!)]
fn trap_7_a_job_that_vanishes_with_no_outcome_ends_the_wait() {
    let here = Cluster::shared().namespace("trap-7-vanishes");
    here.create(&job("j", "true"));
    let waiting = here.start("wait job/j --for condition=Complete --timeout 1h");
    waiting.until("waiting for");
    succeed(here.kubectl("delete job j"));
    waiting.finish().exits(1).says(&["deleted before any outcome was seen"]);
}

#[apply(case!)]
fn trap_9_an_on_delete_stateful_set_without_ready_pods_is_pending() {
    let here = Cluster::shared().namespace("trap-9");
    let spec = format!(
        "spec: {{replicas: 3, updateStrategy: {{type: OnDelete}}, selector: {{matchLabels: {{app: s}}}}, template: {}}}",
        template("s", "true", "Always")
    );
    here.create(&manifest("apps/v1", "StatefulSet", "s", &spec));
    eventually("its pod to be unschedulable", || {
        succeed(here.kubectl("get events")).contains("FailedScheduling")
    });
    here.run("wait sts/s --timeout 1s").exits(1).says(&[
        "0 of 3 pods ready",
        "Pod trap-9/s-0",
        "no nodes available",
    ]);
}

#[apply(case!)]
fn a_metadata_agent_is_traced_to_its_sub_condition_and_its_daemon_set() {
    let here = Cluster::shared().namespace("agent");
    let group = "neutron.openstack.c5c3.io";
    let labels = "d, labels: {app.kubernetes.io/name: neutronmetadataagent, app.kubernetes.io/instance: a}";
    let spec = format!(
        "spec: {{selector: {{matchLabels: {{app: d}}}}, template: {}}}",
        template("d", "true", "Always")
    );
    let agent = manifest(&format!("{group}/v1"), "NeutronMetadataAgent", "a", "");
    here.write(
        "all.yaml",
        [definition("NeutronMetadataAgent", group), agent, manifest("apps/v1", "DaemonSet", labels, &spec)]
            .concat(),
    );
    here.run("apply -f all.yaml").exits(0);
    let report = |name, reason| {
        let conditions = [condition("Ready", "False", "NotAllReady", 1), condition(name, "False", reason, 1)];
        here.set_status(&format!("neutronmetadataagents.{group}/a"), json!({"conditions": conditions}));
    };
    report("DaemonSetReady", "DaemonSetProgressing");
    here.run("wait neutronmetadataagent/a --timeout 1s")
        .exits(1)
        .says(&["DaemonSetReady=False (DaemonSetProgressing)", "DaemonSet agent/d: "]);
    report("ChassisReady", "CentralNotExternallyReachable");
    here.run("wait neutronmetadataagent/a --timeout 1h").exits(1).says(&["failed: ChassisReady=False"]);
}

#[apply(case!)]
fn many_objects_in_many_waits_share_one_watch() {
    let here = with_kind("watches", "Watched");
    let names: Vec<String> = (0..20).map(|number| format!("w{number}")).collect();
    let waiting = here.start_task(&format!(
        r#"parallel_map({names:?}, |name| object("Watched", name).wait_exists(#{{ timeout: "1h" }}));"#
    ));
    eventually("every wait to begin", || {
        waiting.so_far(None).stderr.matches("waiting for").count() >= names.len()
    });
    here.create(
        &names.iter().map(|name| manifest("watches.test/v1", "Watched", name, "")).collect::<String>(),
    );
    waiting.finish().exits(0);
    let watches = || {
        Cluster::shared()
            .requests()
            .into_iter()
            .filter(|request| request["verb"] == "watch" && request["objectRef"]["resource"] == "watcheds")
            .count()
    };
    eventually("the audit log", || watches() > 0);
    // The server ends a watch after a minute, so a slow machine may see a second.
    assert!(watches() <= 2, "{} watches", watches());
}

#[apply(case!)]
fn a_wait_lists_only_what_it_selects() {
    let here = with_kind("parts", "Parted");
    here.create(&manifest("parts.test/v1", "Parted", "a", "").replace("name: a", "name: a, labels: {b: c}"));
    here.task(r#"object("Parted", "a").wait_exists(); objects("Parted", #{ labels: "b=c" }).wait_exists();"#)
        .exits(0);
    let lists = || {
        let requests = Cluster::shared().requests().into_iter();
        let own = requests.filter(|it| it["verb"] == "list" && it["objectRef"]["resource"] == "parteds");
        own.map(|request| request["requestURI"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    for selector in ["metadata.name%3Da", "b%3Dc"] {
        eventually(selector, || lists().iter().any(|uri| uri.contains(selector)));
    }
}

#[apply(case!)]
fn arguments_that_select_nothing_clear_are_refused() {
    for arguments in [
        "pods",
        "pod/",
        "pod/a -l a=b",
        "pods -l a=b=c",
        "pod/a --for sunrise",
        "pod/a --timeout soon",
        "pod/a --set A=b",
    ] {
        Workspace::new().run(&format!("wait {arguments}")).exits(2).never_says(&["kubeconfig"]);
    }
}
