//! A local command sees the run's cluster and no other.

use std::path::Path;

use serde_json::{Value, json};

use super::kubeconfig;
use crate::support::command::{overriding, run};
use crate::support::{Cluster, Workspace, source};

/// The second command must not notice what the first has done to its file.
const LOOK: &str = r#"task("a", || {
    command(["kubectl", "config", "set", "current-context", "changed"]);
    command(["sh", "-ec", `
        kubectl config view --raw --flatten --output json >view.json
        ls -l "$KUBECONFIG" >listed; printf %s "$KUBECONFIG" >path; env >variables
        kubectl config view --minify >/dev/null 2>refusal || true`]);
});"#;

/// Adds the context `production` and makes it the current one. Nothing listens at its server.
fn add_production(here: &Workspace, mut config: Value) {
    let mut add = |list: &str, entry: Value| config[list].as_array_mut().unwrap().push(entry);
    add("contexts", json!({"name": "production", "context": {"cluster": "production", "user": "root"}}));
    add("clusters", json!({"name": "production", "cluster": {"server": "https://127.0.0.1:1"}}));
    add("users", json!({"name": "root", "user": {"token": "productions-token"}}));
    config["current-context"] = "production".into();
    std::fs::write(&here.kubeconfig, config.to_string()).unwrap();
}

/// The kubeconfig that the command saw.
#[track_caller]
fn seen_by_child(here: &Workspace, labrig: duct::Expression) -> Value {
    let before = std::fs::read(&here.kubeconfig).ok();
    run(labrig).exits(0);
    assert!(here.read("listed").starts_with("-rw-------"));
    assert!(!Path::new(&here.read("path")).parent().unwrap().exists());
    assert!(!here.read("view.json").contains("production"));
    assert_eq!(std::fs::read(&here.kubeconfig).ok(), before);
    here.json("view.json")
}

#[apply(case!)]
fn a_command_gets_the_chosen_context_whatever_the_variables_say() {
    let here = Cluster::shared().namespace("lent");
    let mut config = kubeconfig(&here);
    here.write("token", super::token(&config)).write("look.rhai", LOOK);
    config["users"][0]["user"] = json!({"tokenFile": "token"});
    add_production(&here, config);

    let mut labrig = here.labrig("run look.rhai --context labrig-sandbox");
    for name in ["HELM_KUBECONTEXT", "HELM_KUBEAPISERVER", "KUBE_CTX", "KUBE_CONFIG_PATH", "K8S_AUTH_CONTEXT"]
    {
        labrig = labrig.env(name, "production");
    }
    assert_eq!(seen_by_child(&here, labrig)["current-context"], "labrig-sandbox");
    let variables = here.read("variables");
    assert!(
        !variables.contains("=production")
            && variables.contains(&format!("KUBE_CONFIG_PATH={}", here.read("path")))
    );

    let script = r#"task("a", || {
        command(["kubectl", "--cache-dir", "cache", "create", "configmap", "by-child"]);
        object("ConfigMap", "lent/by-child").get();
        print(command(["sh", "-c", "echo its $KUBECONFIG"], #{ env: #{ KUBECONFIG: "own" } }).stdout);
    });"#;
    here.write("write.rhai", script)
        .run("run write.rhai --context labrig-sandbox")
        .exits(0)
        .says(&["its own"]);
}

#[apply(case!)]
fn on_the_sandbox_and_on_kind_a_command_gets_that_cluster_or_none() {
    let (cluster, here) = (Cluster::shared(), Workspace::new());
    add_production(&here, json!({"contexts": [], "clusters": [], "users": []}));
    here.write("look.rhai", LOOK);
    let on_sandbox = here.labrig("run look.rhai --target sandbox").env("LABRIG_SANDBOX", &cluster.state);
    assert_eq!(seen_by_child(&here, on_sandbox)["current-context"], "labrig-sandbox");

    let on_kind = |command: duct::Expression| {
        let path = [source("tests/support/host/bin")]
            .into_iter()
            .chain(std::env::split_paths(&*crate::support::command::PATH));
        let command =
            command.env("STANDIN_STATE", here.path("host")).env("STANDIN_KUBECONFIG", cluster.kubeconfig());
        overriding(command, "PATH", std::env::join_paths(path).unwrap())
    };
    let look = || seen_by_child(&here, on_kind(here.labrig("run look.rhai --target kind")));
    assert_eq!(look()["clusters"], Value::Null);
    assert!(here.read("refusal").contains("the-run-has-no-cluster"));
    run(on_kind(
        here.command(source("tests/support/host/bin/kind"), &["create", "cluster", "--name", "cobaltcore"]),
    ))
    .exits(0);
    assert_eq!(look()["current-context"], "labrig-sandbox");
}

#[apply(case!)]
fn a_command_gets_no_cluster_where_its_kubeconfig_cannot_be_written() {
    let here = Cluster::shared().workspace();
    let script = r#"task("a", || print(command(["kubectl", "config", "view"], #{ check: false }).stderr));"#;
    let ran = run(here.write("a.rhai", script).labrig("run a.rhai").env("TMPDIR", here.path("absent")));
    ran.exits(0).says(&["the command gets no cluster", "is a directory"]);
}
