//! The lab's lock and its undo records, on a control plane.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::cluster::{deployment, manifest};
use crate::support::command::succeed;
use crate::support::{Cluster, Workspace};

const CONFIG_MAP: &str =
    r#"#{ apiVersion: "v1", kind: "ConfigMap", metadata: #{ namespace: "default", name: name } }"#;

fn scenario(here: &Workspace, file: &str, body: &str) {
    here.write(
        file,
        format!("exclusive();\nfn named(name) {{ {CONFIG_MAP} }}\ntask(\"a\", || {{ {body} }});"),
    );
}

pub(super) fn plant(here: &Workspace, id: &str, undo: Value) {
    let record = json!({"version": 1, "id": id, "what": id, "holder": "a test", "undo": undo}).to_string();
    let name = format!("{id}, namespace: labrig-system, labels: {{labrig.dev/undo: 'true'}}");
    here.create(&manifest("v1", "ConfigMap", &name, &format!("data: {{record: '{record}'}}")));
}

#[apply(case!)]
fn the_lock_keeps_runs_apart_and_a_run_that_loses_it_changes_nothing_more() {
    let cluster = Cluster::own();
    let here = cluster.workspace();
    scenario(
        &here,
        "first.rhai",
        r#"defer(|| named("late").apply()); temporary(named("held")); log("holding"); sleep(3600);"#,
    );
    scenario(&here, "second.rhai", r#"try { named("second").apply(); } catch {}"#);
    let first = here.start("run first.rhai --out run");
    first.until("a: holding");
    here.run("run second.rhai").exits(2).says(&["the lab is locked by first (pid"]);
    here.run("recover").exits(2).says(&["locked by first"]);
    here.run("plan second.rhai").exits(0);
    here.run("status").exits(0).says(&["lock: first (pid", "ConfigMap default/held, by first"]);

    here.patch(
        "lease/labrig --namespace labrig-system",
        json!({"spec": {"holderIdentity": "a runner elsewhere"}, "metadata": {"annotations": null}}),
    );
    first.finish().exits(3).says(&["lost the lab's lock", "a runner elsewhere holds it now"]);
    assert!(
        here.exists("configmap/held") && !here.exists("configmap/late") && !here.exists("configmap/second")
    );

    // That runner never renews.
    here.run("recover").exits(3).says(&["to lapse", "undone: ConfigMap default/held", "clean-up of a"]);
    here.run("status").exits(0).says(&["lock: free", "open faults: none"]);
    assert!(!here.exists("configmap/held"));
}

#[apply(case!)]
fn records_are_replayed_by_the_next_run_and_can_do_only_what_an_undo_may() {
    let cluster = Cluster::own();
    let here = cluster.workspace();
    scenario(&here, "killed.rhai", r#"temporary(named("left")); log("holding"); sleep(3600);"#);
    scenario(&here, "next.rhai", r#"named("next").apply();"#);
    here.start("run killed.rhai").until("a: holding").signal(Signal::SIGKILL).finish();
    here.run("run next.rhai").exits(0).says(&["which has died", "undone: ConfigMap default/left"]);
    assert!(!here.exists("configmap/left"));
    scenario(&here, "taken.rhai", r#"temporary(named("next"));"#);
    here.run("run taken.rhai").exits(2).says(&["exists already"]);

    here.create(&["stands", "moved", "recreated"].map(|name| deployment(name, "true")).concat());
    let restore = |name: &str, pointer: &str, injected: Value, prior: Value| {
        let uid = if name == "recreated" {
            "another".into()
        } else {
            here.get(&format!("deployment/{name}"))["metadata"]["uid"].take()
        };
        let object = json!({"group": "apps", "kind": "Deployment", "namespace": "default", "name": name});
        json!({"action": "restore", "object": object, "uid": uid, "pointer": pointer, "injected": injected, "prior": prior})
    };
    for (name, injected) in [("stands", 1), ("moved", 0), ("recreated", 1)] {
        plant(&here, name, restore(name, "/spec/replicas", injected.into(), 5.into()));
    }
    plant(
        &here,
        "unmarked",
        json!({"action": "remove", "object": {"group": "", "kind": "ConfigMap", "namespace": "default", "name": "next"}}),
    );
    plant(
        &here,
        "image",
        restore(
            "stands",
            "/spec/template/spec/containers/0/image",
            "localhost/labrig/tools:1".into(),
            "other".into(),
        ),
    );
    plant(&here, "shell", json!({"action": "command", "arguments": ["touch", "ran"]}));

    here.run("recover").exits(2).says(&[
        "2 undo records still open",
        "not a field that a fault may change",
        "unknown variant `command`",
    ]);
    let replicas =
        succeed(here.kubectl("get deployments stands moved recreated --output jsonpath={..spec.replicas}"));
    assert_eq!(replicas, "5 1 1");
    assert!(here.exists("configmap/next") && !here.path("ran").exists());
    scenario(&here, "blocked.rhai", r#"named("blocked").apply();"#);
    here.run("run blocked.rhai").exits(2);
    assert!(!here.exists("configmap/blocked"));
}
