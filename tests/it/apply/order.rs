//! Which manifests are applied, and in which order.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::config_map;
use crate::support::cluster::manifest;
use crate::support::{Cluster, proxy};

#[apply(case!)]
fn what_an_object_needs_goes_before_it_wherever_it_stands() {
    let direct = Cluster::shared().namespace("needs");
    let written = Arc::new(Mutex::new(Vec::new()));
    let seen = written.clone();
    let (here, _proxy) = proxy::through(&direct, move |exchange, upstream| {
        if exchange.line().starts_with("PATCH") && !exchange.line().contains("dryRun") {
            seen.lock().unwrap().push(exchange.line().rsplit('/').nth(2).unwrap().to_owned());
        }
        exchange.forward(upstream, u64::MAX);
    });
    let pod = "spec: {serviceAccountName: needs, priorityClassName: needs, runtimeClassName: needs, \
               containers: [{name: c, image: i}]}";
    let token = "needs, annotations: {kubernetes.io/service-account.name: needs}";
    let rbac = "rbac.authorization.k8s.io/v1";
    let all = [
        manifest("v1", "Pod", "needs", pod),
        manifest("v1", "Secret", token, "type: kubernetes.io/service-account-token"),
        manifest(rbac, "RoleBinding", "needs", "roleRef: {kind: Role, name: needs}"),
        manifest(rbac, "Role", "needs", ""),
        manifest("v1", "ServiceAccount", "needs", ""),
        manifest("v1", "LimitRange", "needs", "spec: {limits: [{type: Container, default: {cpu: 7m}}]}"),
        manifest("v1", "ResourceQuota", "needs", "spec: {hard: {pods: '1'}}"),
        manifest("scheduling.k8s.io/v1", "PriorityClass", "needs", "value: 7"),
        manifest("node.k8s.io/v1", "RuntimeClass", "needs", "handler: none"),
    ];
    here.write("all.yaml", all.concat())
        .run("apply -f all.yaml --dry-run")
        .exits(0)
        .says(&["could not check 1 object"]);
    here.run("apply -f all.yaml").exits(0);
    let mut written = written.lock().unwrap().clone();
    written.dedup();
    written[6..8].sort();
    assert_eq!(written[6..], ["rolebindings", "secrets", "pods"]);
    assert_eq!(direct.get("pod/needs")["spec"]["priority"], 7);
}

#[apply(case!)]
fn an_object_that_a_webhook_denies_is_tried_once_more_after_the_others() {
    let direct = Cluster::shared().namespace("denied-first");
    let tries = AtomicUsize::new(0);
    let (here, _proxy) = proxy::through(&direct, move |exchange, upstream| {
        let is_write_of = |name| exchange.line().starts_with("PATCH") && exchange.line().contains(name);
        match is_write_of("/never?") || (is_write_of("/child?") && tries.fetch_add(1, Ordering::SeqCst) == 0)
        {
            true => {
                exchange.reply(403, r#"{"message": "admission webhook \"a\" denied the request: no parent"}"#)
            }
            false => exchange.forward(upstream, u64::MAX),
        }
    });
    here.write("all.yaml", ["parent", "child", "never"].map(|name| config_map(name, "")).concat());
    here.run("apply -f all.yaml").exits(2).says(&["child created", "never: admission webhook"]);
}

#[apply(case!)]
fn the_last_manifest_of_an_object_wins_however_its_namespace_is_spelled() {
    let here = Cluster::shared().namespace("last-wins");
    let class = |name: &str, value| {
        manifest("scheduling.k8s.io/v1", "PriorityClass", name, &format!("value: {value}"))
    };
    let all = [
        config_map("a, namespace: last-wins", "x: first"),
        config_map("b", "x: first"),
        class("last-wins, namespace: some", 1),
        config_map("a", "x: last"),
        config_map("b, namespace: last-wins", "x: last"),
        class("last-wins, namespace: other", 2),
    ];
    let ran = here.write("all.yaml", all.concat()).run("apply -f all.yaml --format json").exits(0);
    assert_eq!(ran.json()["changes"].as_array().unwrap().len(), 3);
    assert_eq!(["cm/a", "cm/b"].map(|map| here.get(map)["data"]["x"].take()), [json!("last"), json!("last")]);
    assert_eq!(here.get("priorityclass/last-wins")["value"], 2);

    here.run("apply -n last-wins -f all.yaml").exits(0);
    here.write("two.yaml", config_map("c", "") + &config_map("d, namespace: default", ""));
    here.run("apply -n last-wins -f two.yaml")
        .exits(2)
        .says(&["ConfigMap default/d names another namespace"]);
    assert!(!here.exists("configmap/c"));
}

#[apply(case!)]
fn applying_nothing_is_an_error_unless_it_is_allowed() {
    let here = Cluster::shared().workspace();
    here.write("a.yaml", config_map("a", ""));
    here.task(r#"manifests("a.yaml").only("Deploymnet").apply();"#).exits(2).says(&["allow_empty"]);
    here.task("[].dry_run();").exits(2).says(&["nothing to dry-run"]);
    here.task("[].apply(#{ allow_empty: true });").exits(0);
}
