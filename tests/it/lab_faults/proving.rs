//! The proving run: steps 1 to 5 on real Keystone, and step 6 on a bare control plane.

use super::meshed_lab::MeshedLab;
use crate::stack::ownership::{deploy, namespaces};
use crate::support::chaos_mesh::ChaosMesh;
use crate::support::command::succeed;
use crate::support::{Cluster, LABRIG, definitions};

#[apply(full_case!)]
fn steps_1_to_5_pass_with_a_controller_that_acts() {
    let Some(lab) = MeshedLab::turn("the proving run", &[]) else { return };
    // The machine is shared, so the limits leave more room than the runbook's.
    let limits = "--set PROVING_DELAY=2s --set PROVING_MIN_SLOWDOWN=500ms --set PROVING_MAX_RESIDUE=1500ms";
    let ran = lab.run(&format!("run chaos-proving --yes --out run --set PROVING_SCOPE_HOLD=4s {limits}"));
    ran.exits(0).says(&["| 4 | pass | delayed: ", "no pod is selected"]);
    assert_eq!(lab.checks("run", "pass").len(), 12);
    assert_eq!(lab.read("run/proving.tsv").matches("\tpass\t").count(), 5);
    let delayed = lab.json("run/history/step-4.json")["delayed"].take();
    assert!(delayed.as_array().unwrap().iter().all(|request| request["ms"].as_u64() >= Some(2000)));
    assert!(!lab.exists("namespace/chaos-scope-probe"));
    lab.assert_no_fault_is_left();
}

#[apply(full_case!)]
fn a_controller_that_only_says_so_and_selects_anywhere_fails_steps_3_to_5() {
    let Some(lab) = MeshedLab::turn("a flawed Chaos Mesh", &["inert", "unfiltered"]) else { return };
    let bounds = "--set CHAOS_REPLACE_TIMEOUT=2s --set PROVING_SCOPE_HOLD=4s \
                  --set PROVING_MIN_SLOWDOWN=20s --set PROVING_MAX_RESIDUE=20s";
    lab.run(&format!("run chaos-proving --yes --out run {bounds}")).exits(1).says(&["| 3 | FAIL | "]);
    let expected = [
        "step 3: a Keystone API pod with a new UID becomes Ready",
        "step 4: the delay slows every request",
        "step 5: the PodChaos reports that no pod is selected",
    ];
    assert_eq!(lab.checks("run", "fail"), expected);
    lab.assert_no_fault_is_left();
}

#[apply(case!)]
fn step_6_tears_the_stack_down_under_an_active_fault() {
    let corpus = definitions();
    let cluster = Cluster::own();
    let here = cluster.workspace();
    deploy(&here, &namespaces(&["openstack"]));
    succeed(here.kubectl("config set-context --current --namespace openstack"));
    succeed(here.kubectl("wait --for create serviceaccount/default --timeout 120s"));
    let check = |program: &str| {
        here.run(&format!("run chaos-proving teardown-check --yes --set PROVING_LABRIG={program}"))
    };
    check(LABRIG).exits(2).says(&["Chaos Mesh is not installed"]);

    // No node runs the pod, so the fault is only its records and its finalizer.
    let definition = |kind| corpus.join(format!("crds/chaos-mesh/chaos-mesh.org_{kind}.yaml"));
    let crds = ["podchaos", "networkchaos"].map(|kind| std::fs::read_to_string(definition(kind)).unwrap());
    deploy(&here, &(namespaces(&["chaos-mesh"]) + "---\n" + &crds.join("---\n")));
    let _mesh = ChaosMesh::flawed(&cluster, corpus, &["inert"]);
    for step in [
        "annotate namespace openstack chaos-mesh.org/inject=enabled",
        "run keystone --image none --labels app.kubernetes.io/name=keystone,app.kubernetes.io/component=api",
    ] {
        succeed(here.kubectl(step));
    }
    check("absent").exits(2).says(&["absent is not on the PATH"]);
    check("false").exits(1).says(&["| 6 | FAIL | ", "exit 1", "Namespace chaos-mesh"]);
    assert!(!here.exists("networkchaos/lab-keystone-delay"));

    check(LABRIG).exits(0).says(&["| 6 | pass | "]);
    assert!(!here.exists("namespace/chaos-mesh") && !here.exists("namespace/openstack"));
}
