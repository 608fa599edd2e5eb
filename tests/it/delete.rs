//! Delete, on a real API server.

use serde_json::json;

use crate::support::cluster::{definition, deployment, manifest};
use crate::support::command::succeed;
use crate::support::{Cluster, Workspace};

/// An operator, and an object with its finalizer, in a namespace of their own.
fn operated(name: &str) -> Workspace {
    let here = Cluster::shared().namespace(name);
    let held =
        manifest(&format!("{name}.test/v1"), "Held", &format!("a, finalizers: [{name}.test/clean-up]"), "");
    let objects = [
        manifest("v1", "Namespace", name, ""),
        definition("Held", &format!("{name}.test")),
        deployment(&format!("{name}-operator"), "true"),
        held,
    ];
    here.write("all.yaml", objects.concat()).run("apply -f all.yaml").exits(0);
    here
}

#[apply(case!)]
fn trap_17_an_operator_outlives_the_objects_that_it_finalizes() {
    let here = operated("orderly");
    let deleting = here.start_task(r#"manifests("all.yaml").delete(#{ timeout: "1h" });"#);
    deleting.until("held by orderly.test/clean-up");
    for later in ["deployment/orderly-operator", "namespace/orderly"] {
        assert!(here.get(later)["metadata"]["deletionTimestamp"].is_null(), "{later}");
    }
    here.patch("helds.orderly.test/a", json!({"metadata": {"finalizers": null}}));
    deleting.finish().exits(0).says(&["4 deleted"]);
    assert!(!here.exists("namespace/orderly"));
    here.task(r#"manifests("all.yaml").delete();"#).exits(0).never_says(&["deleted"]);
}

#[apply(case!)]
fn trap_17_a_stuck_delete_names_what_holds_it_and_strips_nothing() {
    let here = operated("sticky");
    let stuck = ["finalizer sticky.test/clean-up", "Deployment sticky/sticky-operator, is not running"];
    here.task(r#"object("Held.sticky.test", "a").delete(#{ timeout: 1 });"#).exits(1).says(&stuck);
    succeed(here.kubectl("delete namespace sticky --wait=false"));
    succeed(
        here.kubectl("wait namespace/sticky --for condition=NamespaceFinalizersRemaining --timeout 180s"),
    );
    let left =
        ["still there: Held sticky/a", "seems not to be installed", "NamespaceFinalizersRemaining=True"];
    here.run("wait ns/sticky --for delete --timeout 1s").exits(1).says(&left);
    assert_eq!(here.get("helds.sticky.test/a")["metadata"]["finalizers"], json!(["sticky.test/clean-up"]));
}

#[apply(case!)]
fn an_empty_name_or_selector_deletes_nothing() {
    let here = Cluster::shared().namespace("spared");
    here.create(&manifest("v1", "ConfigMap", "a", ""));
    for selection in [
        r#"object("cm", "")"#,
        r#"objects("cm", #{ labels: "" })"#,
        r#"objects("cm", #{ labels: #{} })"#,
        r#"objects("cm", #{ label: "a=b" })"#,
    ] {
        here.task(&format!("{selection}.delete();")).exits(2);
    }
    here.write("s.rhai", r#"task("a", || object("cm", "a").delete());"#)
        .run("plan s.rhai")
        .exits(0)
        .says(&["- delete ConfigMap spared/a"]);
    assert!(here.exists("configmap/a"));
}
