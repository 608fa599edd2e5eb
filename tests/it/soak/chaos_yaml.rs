//! Catalogues in the YAML form of `chaos-random`.

use serde_json::Value;

use super::checks::RECOVERY;
use super::shop::{Shop, step};
use crate::support::chaos_mesh::ChaosMesh;
use crate::support::verdict::assert_check;
use crate::support::{Workspace, definitions};

const CATALOGUE: &str = "
- name: up-kill
  kind: PodChaos
  environments: [ci, lab]
  duration: 30s
  recovery: 60s
  spec: {action: pod-kill, mode: one, selector: {namespaces: ['@NS@'], labelSelectors: {app: up}}}
- name: down-failure
  kind: PodChaos
  environments: [ci]
  duration: 2s
  recovery: 60s
  spec:
    action: pod-failure
    mode: all
    selector: {namespaces: ['@NS@'], expressionSelectors: [{key: app, operator: In, values: [down]}]}
- name: partition
  kind: NetworkChaos
  environments: [ci]
  duration: 2s
  recovery: 60s
  spec:
    action: partition
    direction: to
    mode: all
    selector: {namespaces: ['@NS@'], labelSelectors: {app: down}}
    target: {mode: all, selector: {namespaces: ['@NS@'], labelSelectors: {app: panel}}}
- name: guest-kill
  kind: PodChaos
  environments: [lab]
  duration: 30s
  recovery: 600s
  spec: {action: pod-kill, mode: one, selector: {namespaces: ['@NS@'], labelSelectors: {app: guest}}}
";

pub fn experiments_are_played_with_and_without_chaos_mesh(shop: &Shop) {
    shop.write("faults.yaml", CATALOGUE);
    let arguments = "--catalogue faults.yaml --set CHAOS_RANDOM_CP_NAMESPACE=shop";
    let (kill, failure) = (("up-kill", 30, 60), ("down-failure", 2, 60));
    let partition = step(&[kill, ("partition", 2, 60)]);
    shop.replay(std::slice::from_ref(&partition), arguments)
        .finish()
        .exits(2)
        .says(&["partition needs Chaos Mesh"]);
    let absent =
        shop.replay(&[step(&[("guest-kill", 0, 1)])], &format!("{arguments} --set CHAOS_RANDOM_ENV=lab"));
    absent.finish().exits(2).says(&["guest-kill: no pod in shop matches app=guest"]);

    let injected = || Value::from(shop.last_events("fault_injected")).to_string();
    let verdict = shop.replay(&[step(&[kill, failure])], arguments).finish().json();
    assert_check(&verdict, RECOVERY, "pass", "2 faults");
    assert!(injected().contains("hold down"), "{}", injected());
    let skipped =
        verdict["tasks"].as_array().unwrap().iter().find(|task| task["name"] == "guest-kill").unwrap();
    assert_eq!(
        [&skipped["outcome"], &skipped["detail"]],
        ["skipped", "it needs a lab with hypervisors and guests"]
    );

    let corpus = definitions();
    let _mesh = ChaosMesh::start(&shop.cluster, corpus);
    let verdict = shop.replay(&[partition], arguments).finish().json();
    assert_check(&verdict, RECOVERY, "pass", "2 faults");
    assert_check(&verdict, "stuck-objects", "pass", "");
    assert!(injected().contains("NetworkChaos partition on") && injected().contains("PodChaos pod-kill on"));
}

#[apply(case!)]
fn a_catalogue_reads_the_same_however_it_was_saved_and_a_mistake_is_named() {
    let here = Workspace::new();
    let draw =
        |text: &str| here.write("faults.yaml", text).run("soak --dry-run --seed 1 --catalogue faults.yaml");
    let clean = draw(CATALOGUE).exits(0).stdout;
    assert!(clean.contains("partition") && !clean.contains("guest-kill"));
    let split = CATALOGUE.replace("- name: partition", "---\n---\n- name: partition");
    assert_eq!(draw(&format!("\u{feff}{}", split.replace('\n', "\r\n"))).exits(0).stdout, clean);
    for (old, new, message) in [
        ("labelSelectors: {app: up}", "labelSelector: {app: up}", "[0].spec.selector.labelSelector"),
        ("kind: NetworkChaos", "kind: IOChaos", "[2].kind"),
        ("recovery: 600s", "recovery: soon", "guest-kill: \"soon\" is not a duration"),
        ("name: partition", "name: up-kill", "two entries are named up-kill"),
        ("mode: one", "mode: fixed", "needs a number of pods"),
    ] {
        draw(&CATALOGUE.replace(old, new)).exits(2).says(&["faults.yaml", message]);
    }
    draw("").exits(2).says(&["no fault to draw"]);
}
