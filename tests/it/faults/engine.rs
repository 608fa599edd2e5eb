//! Each verdict and each way to inject, with real kubelets.

use nix::sys::signal::Signal;
use serde_json::json;

use super::toy::Toy;
use crate::support::cluster::{deployment, manifest};
use crate::support::command::succeed;
use crate::support::eventually;

#[apply(case!)]
fn a_lab_that_never_recovers_fails_and_gets_no_further_fault() {
    let Some(toy) = Toy::deploy("never") else { return };
    let broken_for_good = r#"inject(delete_pods(web)); object("deploy", "web").scale(0); web.wait_gone();"#;
    let fault = toy.judged("recovery_timeout: 8", broken_for_good, 1, "had not recovered");
    assert!(fault["outage_ms"].is_null() && fault["recovery_ms"].is_null(), "{fault}");
    toy.judged("baseline_timeout: 3", r#"print("injected");"#, 3, "no healthy baseline");
}

#[apply(case!)]
fn a_fault_that_does_not_land_and_an_observer_that_dies_are_inconclusive() {
    let Some(toy) = Toy::deploy("doubtful") else { return };
    toy.judged(
        "",
        r#"try { inject(freeze_process(web, "main", "nginx")); } catch {}"#,
        3,
        "no process that matches",
    );
    toy.judged("inject: false", "inject(drop_ports(web, [8080]));", 3, "it shows no effect");
    toy.judged("disrupts: true", "inject(drop_ports(web, [9]));", 3, "no request failed");
    toy.judged("", "inject(drop_ports(web, [9])); asker.delete();", 3, "blind");
}

#[apply(case!)]
fn an_outage_that_no_api_shows_is_a_finding() {
    let Some(toy) = Toy::deploy("unseen") else { return };
    let fault = toy.judged(
        "disrupts: true",
        r#"inject(freeze_process(web, "main", "httpd")); hold(3);"#,
        0,
        "after it was lifted",
    );
    assert!(fault["findings"][0].as_str().unwrap().contains("stayed green: pods"), "{fault}");
}

/// The operator's stand-in does what the real ones do on each pass: a forced apply of the child.
#[apply(case!)]
fn a_hold_outlasts_an_operator_that_reverts_a_scale() {
    let Some(toy) = Toy::deploy("operated") else { return };
    let reconcile =
        || succeed(toy.kubectl("apply --server-side --force-conflicts --field-manager operator -f web.yaml"));
    for (fault, code, detail) in [
        (r#"scale_to(object("deploy", "web"), 0)"#, 3, "reverted during its hold"),
        ("hold_down(web)", 0, "after it was lifted"),
    ] {
        let running = toy.fault(
            "disrupts: true",
            &format!(
                r#"inject({fault}); eventually("the test", || {{ hold(1); file_exists("done") }}); hold(4);"#
            ),
        );
        running.until("injected: ");
        reconcile();
        toy.write("done", "");
        eventually("the fault to end", || !reconcile().is_empty() && running.has_ended());
        running.finish().exits(code).says(&[detail]);
        std::fs::remove_file(toy.path("done")).unwrap();
    }
}

/// As PID 1, httpd ignores SIGTERM, so it lives on for seconds after its pod has gone.
#[apply(case!)]
fn a_hold_has_landed_only_when_the_processes_were_seen_and_have_ended() {
    let Some(toy) = Toy::deploy("lingering") else { return };
    let (node, uid) = toy.web_pod();
    let processes =
        || toy.on_node(&node, &format!("grep -ls {uid}/containers/ /proc/[0-9]*/mountinfo || true"));
    assert_ne!(processes(), "");
    let running = toy.fault("", "inject(hold_down(web)); hold(3600);");
    running.until("injected: ");
    assert_eq!(processes(), "");
    running.signal(Signal::SIGTERM).finish().exits(143);

    let hidden = deployment("hidden", "umount /dev/termination-log && echo hidden && exec sleep 1000")
        .replace("ports:", "securityContext: {privileged: true}, ports:");
    toy.write("hidden.yaml", hidden).run("apply -f hidden.yaml --wait").exits(0);
    eventually("it to hide", || succeed(toy.kubectl("logs deploy/hidden")) == "hidden");
    let pod = || succeed(toy.kubectl("get pods --selector app=hidden --output name"));
    let before = pod();
    toy.judged("", r#"inject(hold_down(objects("Pod", #{ labels: "app=hidden" })));"#, 3, "has no process");
    assert_eq!(pod(), before);
}

#[apply(case!)]
fn trap_18_a_fault_outlives_neither_its_time_nor_a_signal() {
    let Some(toy) = Toy::deploy("abandoned") else { return };
    let is_answered = || toy.is_answered();

    let running = toy.fault("expires: 15", "inject(drop_ports(web, [8080])); hold(3600);");
    running.until("injected: ").signal(Signal::SIGKILL).finish();
    eventually("the rule to bite", || !is_answered());
    eventually("the helper to lift it", is_answered);
    toy.run("status").says(&["drop ports [8080] of Pod abandoned/web-"]);

    let running = toy.fault("", r#"inject(scale_to(object("deploy", "web"), 0)); hold(3600);"#);
    running
        .until("injected: ")
        .signal(Signal::SIGTERM)
        .finish()
        .exits(143)
        .says(&["undone: drop ports", "undone: scale to 0"]);
    assert_eq!(toy.get("deploy/web")["spec"]["replicas"], 1);
    assert_eq!(
        succeed(toy.kubectl("get pods,configmaps,leases --namespace labrig-system --output name")),
        "configmap/kube-root-ca.crt"
    );
}

#[apply(case!)]
fn a_fault_that_is_out_of_bounds_is_refused_before_it_acts() {
    let Some(toy) = Toy::deploy("bounded") else { return };
    let on_host =
        deployment("host", "sleep 1000").replace("restartPolicy:", "hostNetwork: true, restartPolicy:");
    toy.write("host.yaml", on_host).run("apply -f host.yaml --wait").exits(0);
    toy.create(&manifest(
        "v1",
        "Pod",
        "platform, namespace: kube-system",
        "spec: {nodeName: none, containers: [{name: c, image: i}]}",
    ));
    let pods = || succeed(toy.kubectl("get pods --output jsonpath={..metadata.uid}"));
    let before = pods();
    for (fault, refusal) in [
        (r#"kill_pods(objects("Pod", #{ labels: "app=none" }))"#, "there is no Pod"),
        (r#"kill_pods(object("Pod", "kube-system/platform"))"#, "belongs to the platform"),
        (r#"scale_to(object("Node", "n1"), 0)"#, "belongs to the platform"),
        (r#"drop_ports(objects("Pod", #{ labels: "app=host" }), [80])"#, "its node's own network"),
        ("drop_ports(web, [])", "no port to drop"),
        (
            r#"wrong_secret(object("deploy", "web"), "/metadata/name", "key")"#,
            "not a field that a fault may change",
        ),
    ] {
        toy.judged("", &format!("inject({fault});"), 2, refusal);
    }
    let annotate = |value| {
        toy.patch(
            "namespace/kube-public",
            json!({"metadata": {"annotations": {"chaos-mesh.org/inject": value}}}),
        )
    };
    annotate(Some("enabled"));
    let outside = toy.fault("", "inject(kill_pods(web));").finish();
    annotate(None);
    outside.exits(2).says(&["outside the namespaces"]);
    assert_eq!(pods(), before);
}

#[apply(case!)]
fn a_service_and_a_command_in_a_pod_are_observers() {
    let Some(toy) = Toy::deploy("asked") else { return };
    let observers = r#"[
        http_probe(object("svc", "web"), #{ contains: "hello", name: "service" }),
        exec_probe(object("deploy", "asker"), ["sh", "-c", "wget -qO- http://$WEB_SERVICE_HOST"], #{ contains: "hello" }),
    ]"#;
    let body = r#"inject(scale_to(object("deploy", "web"), 0));
        objects("Pod", #{ labels: "app=web" }).wait_gone();
        hold(3);"#;
    let fault = format!(r#"observe("f", {observers}, #{{ symptom: "there is no Pod" }}, || {{ {body} }})"#);
    let verdict = toy.write("s.rhai", format!("task(\"a\", || {fault});")).run("run s.rhai --format json");
    let verdict = verdict.exits(0).json();
    let seen = verdict["faults"][0]["observers"].as_array().unwrap();
    assert!(seen.len() == 2 && seen.iter().all(|it| it["outage_ms"].as_u64() > Some(1000)), "{verdict}");

    let closed = r#"[http_probe(objects("Pod", #{ labels: "app=web" }), #{ port: 9 })]"#;
    let refused = toy.task(&format!(r#"observe("f", {closed}, #{{ baseline_timeout: 3 }}, || ())"#));
    refused.exits(3).says(&["no healthy baseline: a request of", "connection refused"]);
}

#[apply(case!)]
fn an_eviction_obeys_its_budget_and_a_failed_check_breaks_the_promise() {
    let Some(toy) = Toy::deploy("evicting") else { return };
    let body = r#"inject(evict_pods(web)).wait_replaced(); expect("no order is lost", false);"#;
    let broken = r#"the promise "orders last" is broken: the check "no order is lost" has failed"#;
    toy.judged(r#"promise: "orders last""#, body, 1, broken);

    if crate::support::is_full() {
        let budget = "spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}";
        toy.create(&manifest("policy/v1", "PodDisruptionBudget", "web", budget));
        let before = toy.web_pod();
        toy.judged("landing_timeout: 1", body, 3, "disruption budget");
        assert_eq!(toy.web_pod(), before);
    }
}
