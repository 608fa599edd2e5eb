//! Apply, on a real API server. `trap_N` is a known way in which such tools go wrong; see `docs/development/testing.md`.

mod answers;
mod earlier_owners;
mod order;
mod unchanged;

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::support::cluster::{definition, job, manifest};
use crate::support::command::{run, succeed};
use crate::support::{Cluster, LABRIG, corpus, proxy};

fn config_map(name: &str, data: &str) -> String {
    manifest("v1", "ConfigMap", name, &format!("data: {{{data}}}"))
}

#[apply(case!)]
fn the_corpus_applies_and_a_second_apply_changes_nothing() {
    let Some(corpus) = corpus("applying CobaltCore") else { return };
    let here = Cluster::with_corpus(&corpus).workspace();
    succeed(here.kubectl("create namespace flux-system"));
    for (flag, path, least) in [
        ("-f", "crds", 90),
        ("-k", "cobaltcore/deploy/kind/base", 54),
        ("-k", "cobaltcore/deploy/kind/infrastructure", 40),
    ] {
        let apply = here.command(LABRIG, &["apply", flag, corpus.join(path).to_str().unwrap()]);
        succeed(apply.clone());
        let again = succeed(apply);
        assert!(
            again.lines().count() >= least && again.lines().all(|line| line.ends_with(" unchanged")),
            "{again}"
        );
    }
}

#[apply(case!)]
fn each_object_is_created_configured_or_unchanged() {
    let here = Cluster::shared().namespace("actions");
    here.write("in/a b.yaml", config_map("a", "x: '1'"))
        .write("in/deep/B.YML", config_map("b", "x: '1'"))
        .write("in/README", "[");
    here.run("apply -f in").exits(0).says(&["ConfigMap actions/a created", "ConfigMap actions/b created"]);
    here.write("in/a b.yaml", config_map("a", "x: '2'"));
    here.run("apply -f in --dry-run").exits(0).says(&[
        "~ configure ConfigMap actions/a",
        "+  x: \"2\"",
        "1 configured, 1 unchanged",
    ]);
    here.run("apply -f in").exits(0).says(&["actions/a configured", "actions/b unchanged"]);
    let piped = run(here.labrig("apply -f - --format json").stdin_bytes(config_map("c", "")));
    assert_eq!(
        piped.exits(0).json()["changes"],
        json!([{"object": "ConfigMap actions/c", "action": "created"}])
    );
}

#[apply(case!)]
fn input_that_is_bad_anywhere_applies_nothing() {
    let here = Cluster::shared().namespace("bad-input");
    here.write("in/a.yaml", config_map("a", ""))
        .write("in/b.yaml", "kind: [")
        .run("apply -f in")
        .exits(2)
        .says(&["b.yaml: line"]);
    assert!(!here.exists("configmap/a"));
    here.write("empty.yaml", "---\n").run("apply -f empty.yaml").exits(2).says(&["holds no object"]);
    here.write("up.yaml", config_map("../secrets/a", ""))
        .run("apply -f up.yaml")
        .exits(2)
        .says(&["not a valid name"]);
}

#[apply(case!)]
fn a_rerun_takes_back_a_patched_field_unless_told_not_to_force() {
    let here = Cluster::shared().namespace("force");
    here.write("a.yaml", config_map("a", "x: mine")).run("apply -f a.yaml").exits(0);
    here.task(r#"object("cm", "a").patch(#{ data: #{ x: "patched", y: "added" } });"#).exits(0);
    here.task(r#"manifests("a.yaml").apply(#{ force: false });"#).exits(1).says(&["conflict", ".data.x"]);
    here.run("apply -f a.yaml").exits(0).says(&["configured"]);
    assert_eq!(here.get("configmap/a")["data"], json!({"x": "mine", "y": "added"}));
}

#[apply(case!)]
fn fields_of_a_client_side_apply_are_adopted() {
    let here = Cluster::shared().namespace("adopt");
    here.write("old.yaml", config_map("a", "kept: '1', dropped: '2'"))
        .write("new.yaml", config_map("a", "kept: '1'"));
    // The second time, both kubectl and labrig own fields.
    for _ in 0..2 {
        succeed(here.kubectl("apply -f old.yaml"));
        here.patch("configmap/a", json!({"data": {"foreign": "3"}}));
        here.run("apply -f new.yaml --dry-run").exits(0).says(&["-  dropped"]);
        here.run("apply -f new.yaml").exits(0).says(&["configured"]);
        assert_eq!(here.get("configmap/a")["data"], json!({"kept": "1", "foreign": "3"}));
    }
    succeed(here.kubectl("apply -f new.yaml"));
    here.run("apply -f new.yaml").exits(0).says(&["unchanged"]);
}

#[apply(case!)]
fn a_secret_loses_a_removed_key_and_its_values_are_never_shown() {
    let here = Cluster::shared().namespace("secrets");
    let secret = |entries: &str| manifest("v1", "Secret", "s", &format!("stringData: {{{entries}}}"));
    here.write("s.yaml", secret("a: marked-one, b: pin")).run("apply -f s.yaml").exits(0);
    here.write("s.yaml", secret("a: marked-two"))
        .run("apply -f s.yaml --dry-run --out plan")
        .says(&["(changed)"])
        .never_says(&["marked", "bWFya2Vk", "cGlu"]);
    here.run("apply -f s.yaml").exits(0);
    assert_eq!(here.get("secret/s")["data"], json!({"a": BASE64_STANDARD.encode("marked-two")}));
    here.task(r#"let s = object("secret", "s"); print(s.get()); fail(s.secret_value("a"));"#)
        .exits(1)
        .never_says(&["marked", "bWFya2Vk"]);
    assert!(!here.all_text("state").contains("marked") && !here.all_text("plan").contains("bWFya2Vk"));
}

#[apply(case!)]
fn trap_10_a_crd_and_its_object_in_one_apply_while_discovery_lags() {
    let direct = Cluster::shared().namespace("trap-10");
    let definitions = json!({
        "resource": "customresourcedefinitions",
        "responseKind": {"kind": "CustomResourceDefinition"},
        "scope": "Cluster",
        "verbs": ["get", "list", "patch", "watch"],
    });
    let group = json!({
        "metadata": {"name": "apiextensions.k8s.io"},
        "versions": [{"version": "v1", "resources": [definitions], "freshness": "Current"}],
    });
    let stale = json!({"kind": "APIGroupDiscoveryList", "items": [group]}).to_string();
    let lagging = AtomicUsize::new(0);
    let (here, _proxy) = proxy::through(&direct, move |exchange, upstream| {
        if exchange.line().starts_with("PATCH /apis/apiextensions") && !exchange.line().contains("dryRun") {
            lagging.store(4, Ordering::SeqCst);
        }
        let is_discovery = exchange.line().starts_with("GET /apis?");
        match is_discovery
            && lagging.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1)).is_ok()
        {
            true => exchange.reply(200, &stale),
            false => exchange.forward(upstream, u64::MAX),
        }
    });
    here.write(
        "both.yaml",
        [manifest("ten.test/v1", "Ten", "a", ""), definition("Ten", "ten.test")].concat(),
    );
    here.run("apply -f both.yaml --dry-run").exits(0).says(&["+ create Ten"]);
    here.run("apply -f both.yaml --timeout 2m").exits(0).says(&["Ten trap-10/a created"]);
    direct
        .write("none.yaml", manifest("none.test/v1", "None", "a", ""))
        .run("apply -f none.yaml --timeout 1s")
        .exits(1)
        .says(&["does not serve the kind None"]);
}

#[apply(case!)]
fn trap_11_a_webhook_is_tried_until_it_answers_and_its_denial_is_final() {
    let here = Cluster::shared().namespace("trap-11");
    here.certificate("good");
    here.certificate("other");
    let (_server, port) = here.python_server("webhook.py", &["0", "good.crt", "good.key"]);
    let configure = |port: &str, authority: &str| {
        let client = format!(
            "{{url: 'https://127.0.0.1:{port}', caBundle: {}}}",
            BASE64_STANDARD.encode(here.read(authority))
        );
        let webhook = format!(
            "webhooks: [{{name: hook.eleven.test, clientConfig: {client}, sideEffects: None, admissionReviewVersions: [v1], \
             namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: trap-11}}}}, \
             rules: [{{apiGroups: [''], apiVersions: [v1], resources: [secrets], operations: [CREATE]}}]}}]"
        );
        here.create(&manifest(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            "eleven",
            &webhook,
        ));
    };
    let closed = proxy::serve(drop).port().to_string();
    configure(&closed, "good.crt");
    crate::support::eventually("the webhook to count", || {
        run(here.kubectl("create secret generic x --dry-run=server")).code != Some(0)
    });
    here.write("a.yaml", manifest("v1", "Secret", "a", ""))
        .run("apply -f a.yaml --timeout 1s")
        .exits(1)
        .says(&["hook.eleven.test"]);

    let applying = here.start("apply -f a.yaml --timeout 5m");
    applying.until("hook.eleven.test");
    configure(&port, "other.crt");
    applying.until("unknown authority");
    configure(&port, "good.crt");
    applying.finish().exits(0).says(&["a created"]);
    here.write("d.yaml", manifest("v1", "Secret", "denied", ""))
        .run("apply -f d.yaml --timeout 1h")
        .exits(2)
        .says(&["not by that name"]);
    here.task(r#"print(manifests("d.yaml").dry_run().len() + manifests("a.yaml").dry_run().len());"#)
        .exits(0)
        .says(&["1\n"]);
}

#[apply(case!)]
fn trap_12_only_an_immutable_field_of_a_valid_object_leads_to_a_replacement() {
    let here = Cluster::shared().namespace("trap-12");
    let service = |ports: &str| manifest("v1", "Service", "s", &format!("spec: {{ports: [{ports}]}}"));
    let replace = r#"manifests("new.yaml").apply(#{ replace: true });"#;
    here.write("old.yaml", [job("j", "true"), service("{port: 80}")].concat())
        .run("apply -f old.yaml")
        .exits(0);
    let uids = || ["job/j", "service/s"].map(|object| here.get(object)["metadata"]["uid"].take());
    let before = uids();

    here.write("new.yaml", job("j", "false"))
        .run("apply -f new.yaml")
        .exits(2)
        .says(&["spec.template", "immutable"]);
    for invalid in [service(""), job("j", "false").replace("backoffLimit: 0", "backoffLimit: -1")] {
        here.write("new.yaml", invalid).task(replace).exits(2).says(&["is invalid"]);
    }
    here.write("new.yaml", job("j", "false"))
        .run("plan one.rhai")
        .exits(0)
        .says(&["! replace Job trap-12/j"]);
    assert_eq!(uids(), before);
    here.task(replace).exits(0).says(&["1 replaced"]);
    assert_ne!(uids()[0], before[0]);
}

#[apply(case!)]
fn trap_13_an_object_beyond_the_annotation_limit() {
    let here = Cluster::shared().namespace("trap-13");
    let described = format!("type: object, description: {}, ", "x".repeat(400_000));
    here.write("big.yaml", definition("Big", "thirteen.test").replace("type: object, ", &described))
        .run("apply -f big.yaml")
        .exits(0);
    assert!(here.get("crd/bigs.thirteen.test")["metadata"]["annotations"].is_null());
}

/// On a cluster of its own: a broken group keeps every namespace from being deleted.
#[apply(case!)]
fn trap_14_a_broken_aggregated_api_stops_nothing_and_is_reported() {
    let cluster = Cluster::own();
    let here = cluster.workspace();
    let spec = "spec: {group: metrics.k8s.io, version: v1beta1, groupPriorityMinimum: 1, versionPriority: 1, \
                insecureSkipTLSVerify: true, service: {name: none, namespace: default}}";
    here.create(&manifest("apiregistration.k8s.io/v1", "APIService", "v1beta1.metrics.k8s.io", spec));
    crate::support::eventually("the group to be listed", || {
        here.run("status").stdout.contains("unreadable: metrics.k8s.io")
    });
    here.write("a.yaml", config_map("a", "")).run("apply -f a.yaml --wait").exits(0);
    here.task(r#"print(sweep(["metrics.k8s.io"], "*").unreadable);"#)
        .exits(0)
        .says(&["[\"metrics.k8s.io\"]"]);
    here.task(r#"objects("PodMetrics.metrics.k8s.io").exists();"#).exits(2).says(&["does not answer"]);
}

#[apply(case!)]
fn trap_15_the_server_gets_kubectls_values() {
    let here = Cluster::shared().namespace("trap-15");
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: p, annotations: {a: \"on\", mode: \"0644\"}}\nspec:\n  hostNetwork: yes\n  \
               containers: [{name: c, image: i}]\n  volumes: [{name: v, configMap: {name: c, defaultMode: 0644}}]";
    here.write("p.yaml", pod).run("apply -f p.yaml").exits(0);
    let pod = here.get("pod/p");
    assert_eq!(pod["metadata"]["annotations"], json!({"a": "on", "mode": "0644"}));
    assert_eq!(
        (&pod["spec"]["hostNetwork"], &pod["spec"]["volumes"][0]["configMap"]["defaultMode"]),
        (&json!(true), &json!(420))
    );
}

#[apply(case!)]
fn a_busy_server_and_a_lost_reply_are_tried_again() {
    let direct = Cluster::shared().namespace("flaky");
    let faults = Mutex::new(vec![0, 503, 429, 500]);
    let (here, _proxy) = proxy::through(&direct, move |exchange, upstream| {
        let fault = exchange.line().starts_with("PATCH").then(|| faults.lock().unwrap().pop()).flatten();
        match fault {
            Some(0) => exchange.forward(upstream, 1),
            Some(code) => exchange.reply(code, "{}"),
            None => exchange.forward(upstream, u64::MAX),
        }
    });
    here.write("a.yaml", config_map("a", "")).run("apply -f a.yaml").exits(0).says(&["a created"]);
}

#[apply(case!)]
fn many_objects_of_a_kind_are_read_in_one_list_and_reported_one_by_one() {
    let here = Cluster::shared().namespace("many-maps");
    let maps = |prefix: &str, count| {
        (0..count).map(|number| config_map(&format!("{prefix}{number}"), "")).collect::<String>()
    };
    let reads = || {
        let is_read = |entry: &&serde_json::Value| {
            entry["verb"] == "get" && entry["objectRef"]["namespace"] == "many-maps"
        };
        Cluster::shared().requests().iter().filter(is_read).count()
    };
    let tally = |actions: [usize; 3]| {
        let stdout = here.run("apply -f maps.yaml").exits(0).stdout;
        assert_eq!(
            [" created", " configured", " unchanged"].map(|action| stdout.matches(action).count()),
            actions
        );
    };
    here.write("maps.yaml", maps("m", 40));
    tally([40, 0, 0]);
    here.write("maps.yaml", maps("m", 41) + &manifest("v1", "ConfigMap", "m0", "data: {new: key}"));
    tally([1, 1, 39]);
    assert_eq!(reads(), 0);

    // The list ends among these, before those that are wanted.
    here.write("others.yaml", maps("a", 100)).run("apply -f others.yaml").exits(0);
    tally([0, 0, 41]);
    assert_eq!(reads(), 41);
}
