//! Objects that kubectl, a restore or a hand has written before, and manifests that were saved from them.

use serde_json::{Value, json};

use super::config_map;
use crate::support::cluster::{deployment, job, manifest};
use crate::support::command::succeed;
use crate::support::{Cluster, Workspace, eventually};

fn workload(name: &str, spec: Value, container: Value) -> String {
    let (labels, mut main) = (json!({"app": name}), json!({"name": "main", "image": "none"}));
    json_patch::merge(&mut main, &container);
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [main]}});
    let mut whole = json!({"replicas": 0, "selector": {"matchLabels": labels}, "template": template});
    json_patch::merge(&mut whole, &spec);
    manifest("apps/v1", "Deployment", name, &format!("spec: {whole}"))
}

fn edit(here: &Workspace, object: &str, operations: Value) {
    let patch = format!("patch {object} --type json --field-manager kubectl-edit --patch-file /dev/stdin");
    succeed(here.kubectl(&patch).stdin_bytes(operations.to_string()));
}

#[apply(case!)]
fn a_field_goes_with_its_manifest_whichever_kubectl_wrote_it() {
    let here = Cluster::shared().namespace("earlier-owners");
    // Whether the first apply can know that the field came from a manifest.
    let ways = [
        ("saved", "create --save-config", true),
        ("restored", "apply", true),
        ("old", "apply --field-manager kubectl", true),
        ("server-side", "apply --server-side", true),
        ("created", "create", false),
        ("edited", "create --field-manager kubectl-edit", false),
    ];
    for (name, verb, _) in ways {
        succeed(
            here.kubectl(&format!("{verb} -f -"))
                .stdin_bytes(config_map(name, "kept: a, first: b, second: c")),
        );
        here.patch(&format!("configmap/{name}"), json!({"data": {"by-hand": "d"}}));
    }
    here.patch("configmap/restored", json!({"metadata": {"managedFields": [{}]}}));
    let apply = |data: &str, flags: &str| {
        let maps = ways.map(|(name, ..)| config_map(name, data)).concat();
        here.write("maps.yaml", maps).run(&format!("apply -f maps.yaml {flags}")).exits(0).stdout
    };
    assert_eq!(apply("kept: a, second: c", "--dry-run").matches("-  first").count(), 4);
    apply("kept: a, second: c", "");
    assert_eq!(apply("kept: a", "--dry-run").matches("-  second").count(), 6);
    apply("kept: a", "");
    for (name, _, is_known) in ways {
        let mut expected = json!({"kept": "a", "by-hand": "d"});
        json_patch::merge(&mut expected, &json!({"first": (!is_known).then_some("b")}));
        assert_eq!(here.get(&format!("configmap/{name}"))["data"], expected, "{name}");
    }
    let before = here.get("configmaps");
    apply("kept: a", "");
    assert_eq!(here.get("configmaps"), before);
}

#[apply(case!)]
fn an_item_of_a_list_goes_too_and_a_default_is_no_change() {
    let here = Cluster::shared().namespace("earlier-items");
    let with = |names: &[&str]| {
        let env: Vec<_> = names.iter().map(|name| json!({"name": name, "value": "1"})).collect();
        let container = json!({"env": env, "ports": [{"containerPort": 80}]});
        ["applied", "restored"].map(|name| workload(name, json!({}), container.clone())).concat()
    };
    here.write("old.yaml", with(&["KEPT", "DROPPED"])).write("new.yaml", with(&["KEPT"]));
    succeed(here.kubectl("apply -f old.yaml"));
    succeed(here.kubectl("set env deployments --all BY_HAND=1"));
    here.patch("deployment/restored", json!({"metadata": {"managedFields": [{}]}}));
    here.run("apply -f old.yaml --dry-run").exits(0).says(&["2 unchanged"]);
    here.run("apply -f new.yaml --dry-run").exits(0).says(&["2 configured", "DROPPED"]);
    here.run("apply -f new.yaml").exits(0);
    let names = "get deployments --output jsonpath={..containers[0].env[*].name}";
    assert_eq!(succeed(here.kubectl(names)), "KEPT BY_HAND KEPT BY_HAND");
}

#[apply(case!)]
fn only_the_default_or_the_edit_that_rules_a_manifest_out_is_removed() {
    let here = Cluster::shared().namespace("in-the-way");
    let container =
        json!({"env": [{"name": "A", "value": "1"}], "livenessProbe": {"tcpSocket": {"port": 1}}});
    let with_strategy = |strategy: Value| {
        let service = "spec: {ports: [{name: web, port: 80}]}";
        workload("web", json!({"strategy": strategy}), container.clone())
            + &manifest("v1", "Service", "web", service)
            + &manifest("policy/v1", "PodDisruptionBudget", "web", "spec: {minAvailable: 1}")
    };
    here.write("all.yaml", with_strategy(Value::Null)).run("apply -f all.yaml").exits(0);
    let main = "/spec/template/spec/containers/0";
    let from_pod = json!({"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}});
    let edits = json!([
        {"op": "replace", "path": format!("{main}/env"), "value": [{"name": "MINE", "value": "2"}, from_pod]},
        {"op": "replace", "path": format!("{main}/livenessProbe"), "value": {"exec": {"command": ["true"]}}},
        {"op": "add", "path": format!("{main}/workingDir"), "value": "/mine"},
    ]);
    edit(&here, "deployment/web", edits);
    let ports = json!([{"name": "mine", "port": 1}, {"name": "web", "port": 81}]);
    edit(&here, "service/web", json!([{"op": "replace", "path": "/spec/ports", "value": ports}]));
    edit(&here, "pdb/web", json!([{"op": "replace", "path": "/spec", "value": {"maxUnavailable": 1}}]));
    let specs = || ["deployment/web", "service/web", "pdb/web"].map(|object| here.get(object)["spec"].take());
    let edited = specs();

    here.write("all.yaml", with_strategy(json!({"type": "Recreate"})));
    here.run("apply -f all.yaml --dry-run").exits(0).says(&["3 configured", "spec.strategy.rollingUpdate"]);
    here.task(r#"manifests("all.yaml").apply(#{ force: false });"#)
        .says(&["3 of 3 objects were not applied"]);
    here.write("bad.yaml", workload("web", json!({"strategy": {"type": "Sideways"}}), container.clone()));
    here.run("apply -f bad.yaml").exits(2).says(&["Sideways"]);
    assert_eq!(specs(), edited);

    here.run("apply -f all.yaml").exits(0);
    let [deployment, service, budget] = specs();
    let main = &deployment["template"]["spec"]["containers"][0];
    assert_eq!(deployment["strategy"], json!({"type": "Recreate"}));
    assert_eq!(main["env"], json!([{"name": "A", "value": "1"}, {"name": "MINE", "value": "2"}]));
    assert!(main["livenessProbe"]["exec"].is_null() && main["workingDir"] == "/mine", "{main}");
    assert_eq!([0, 1, 2].map(|index| service["ports"][index]["port"].as_i64()), [Some(80), Some(1), None]);
    assert_eq!(budget, json!({"minAvailable": 1}));
    here.run("apply -f all.yaml").exits(0).never_says(&["configured"]);
}

#[apply(case!)]
fn saved_objects_apply_over_themselves_and_elsewhere() {
    let here = Cluster::shared().namespace("saved-from");
    let service = manifest("v1", "Service", "a", "spec: {type: NodePort, ports: [{port: 80}]}");
    let all = [service, job("a", "true"), deployment("a", "true"), config_map("a", "x: old")];
    succeed(here.kubectl("apply -f -").stdin_bytes(all.concat()));
    let saved =
        succeed(here.kubectl("get service/a job/a deployment/a cm/a --show-managed-fields --output yaml"));
    let address = here.get("service/a")["spec"]["clusterIP"].take();
    here.patch("configmap/a", json!({"data": {"x": "new"}}));
    here.write("saved.yaml", &saved)
        .run("apply -f saved.yaml")
        .exits(0)
        .says(&["ConfigMap saved-from/a configured"]);
    assert_eq!(here.get("service/a")["spec"]["clusterIP"], address);

    let there = Cluster::shared().namespace("saved-to");
    there.write("saved.yaml", saved.replace("saved-from", "saved-to")).run("apply -f saved.yaml").exits(0);
    assert_ne!(there.get("service/a")["spec"]["clusterIP"], address);
    there.run("apply -f saved.yaml").exits(0).never_says(&["configured"]);

    // An address that somebody has written down is meant.
    let written =
        manifest("v1", "Service", "b", &format!("spec: {{clusterIP: {address}, ports: [{{port: 80}}]}}"));
    there.write("written.yaml", written).run("apply -f written.yaml").exits(2).says(&["already allocated"]);
}

#[apply(case!)]
fn a_variable_that_is_named_twice_has_its_last_value_or_is_refused() {
    let here = Cluster::shared().namespace("named-twice");
    let apply = |last: &str| {
        let env = [("A", "first"), ("B", "b"), ("A", last)]
            .map(|(name, value)| json!({"name": name, "value": value}));
        here.write("a.yaml", workload("a", json!({}), json!({"env": env}))).run("apply -f a.yaml")
    };
    apply("last").exits(0);
    apply("$(A):more").exits(2).says(&["duplicate entries"]);
    assert_eq!(succeed(here.kubectl("get deployment a --output jsonpath={..env[*].value}")), "b last");
}

#[apply(case!)]
fn an_aggregated_role_keeps_its_rules() {
    let here = Cluster::shared().workspace();
    let role = |name: &str, rest: &str| manifest("rbac.authorization.k8s.io/v1", "ClusterRole", name, rest);
    let whole = "rules: [], aggregationRule: {clusterRoleSelectors: [{matchLabels: {in: whole}}]}";
    let part = "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]";
    here.write("roles.yaml", role("whole", whole) + &role("part, labels: {in: whole}", part));
    here.run("apply -f roles.yaml").exits(0);
    eventually("the rules", || here.get("clusterrole/whole")["rules"][0].is_object());
    let before = here.get("clusterrole/whole");
    here.run("apply -f roles.yaml").exits(0).never_says(&["configured"]);
    assert_eq!(here.get("clusterrole/whole"), before);
}
