//! The control plane's catalogue, and its entries against Chaos Mesh's CRDs.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::command::succeed;
use crate::support::{Cluster, Workspace, corpus, source};

fn entries() -> Vec<Value> {
    let workspace = Workspace::new();
    let text = std::fs::read_to_string(source("scenarios/cobaltcore/soak/control-plane.yaml")).unwrap();
    workspace.write("catalogue.yaml", text.replace("@CP@", "controlplane").replace("@NS@", "openstack"));
    let ran = workspace.task(r#"print(parse_yaml(read_file("catalogue.yaml")).to_json());"#).exits(0);
    serde_json::from_str(ran.stdout.lines().next().unwrap()).unwrap()
}

#[apply(case!)]
fn the_catalogue_has_its_entries_and_keeps_hypervisors_to_the_lab() {
    let entries = entries();
    let names = |wanted: &dyn Fn(&Value) -> bool| -> BTreeSet<&str> {
        entries.iter().filter(|entry| wanted(entry)).map(|entry| entry["name"].as_str().unwrap()).collect()
    };
    assert_eq!((entries.len(), names(&|_| true).len()), (52, 52));
    for (action, duration, count) in
        [("pod-kill", "30s", 27), ("pod-failure", "120s", 8), ("partition", "120s", 16), ("delay", "120s", 1)]
    {
        let found = names(&|entry| entry["spec"]["action"] == action && entry["duration"] == duration);
        assert_eq!(found.len(), count, "{action}");
    }
    assert_eq!(names(&|entry| entry["environments"] == json!(["ci"])), ["fake-compute-kill"].into());
    assert_eq!(
        names(&|entry| entry["environments"] == json!(["lab"])),
        ["libvirt-kill", "nfs-server-kill", "nova-compute-kill", "ovn-controller-kill"].into()
    );
}

#[apply(case!)]
fn each_entry_is_an_experiment_that_chaos_meshs_crds_accept() {
    let Some(corpus) = corpus("validating the catalogue") else { return };
    let experiment = |entry: &Value| {
        let metadata = json!({"name": entry["name"]});
        json!({"apiVersion": "chaos-mesh.org/v1alpha1", "kind": entry["kind"], "metadata": metadata, "spec": entry["spec"]})
    };
    // Not a List, for which kubectl fetches the whole OpenAPI document.
    let documents: String = entries().iter().map(|entry| format!("{}\n", experiment(entry))).collect();
    let workspace = Cluster::with_corpus(&corpus).workspace();
    let dry_run = workspace.kubectl("create --dry-run=server --validate=strict -f -");
    assert_eq!(succeed(dry_run.stdin_bytes(documents)).lines().count(), 52);
}
