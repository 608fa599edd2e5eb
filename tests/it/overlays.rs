//! The bundled overlays, against the corpus's CRDs and its CobaltCore checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};

use crate::stack::tree;
use crate::support::command::{TOOLS, run, succeed};
use crate::support::{Cluster, Ran, Workspace, corpus, source};

const NAMESPACE: &str = "overlays";

#[apply(case!)]
fn every_object_passes_strict_validation_but_the_listed_kinds() {
    let Some(corpus) = corpus("validating the overlays") else { return };
    let workspace = Cluster::with_corpus(&corpus).namespace(NAMESPACE);
    let overlays = [bundle(&workspace), overlays_below(&workspace, "tree/lab")].concat();
    let mut objects = BTreeMap::new();
    for mut object in overlays.iter().flat_map(|overlay| render(&workspace, overlay)) {
        if let Some(namespace) = object.pointer_mut("/metadata/namespace") {
            *namespace = NAMESPACE.into();
        }
        objects.insert(object.to_string(), object);
    }
    let unvalidated = rows("unvalidated.tsv");
    let is_listed =
        |row: &[String], object: &Value| object["apiVersion"] == row[0] && object["kind"] == row[1];
    let (listed, valid): (Vec<_>, Vec<_>) =
        objects.into_values().partition(|object| unvalidated.iter().any(|row| is_listed(row, object)));

    assert!(valid.len() > 200);
    assert_eq!(dry_run(&workspace, &valid).exits(0).stdout.lines().count(), valid.len());

    let mut misspelt = valid.iter().find(|object| object["kind"] == "HelmRelease").unwrap().clone();
    misspelt["spec"]["intervall"] = "1m".into();
    dry_run(&workspace, &[misspelt]).exits(1).says(&["intervall"]);

    // A kind is listed only if its CRD is missing, rejects the object as it is, or would accept anything.
    for row in &unvalidated {
        let mut object = listed.iter().find(|object| is_listed(row, object)).expect(&row[1]).clone();
        if dry_run(&workspace, &[object.clone()]).code == Some(0) {
            object["spec"]["intervall"] = "1m".into();
            dry_run(&workspace, &[object]).exits(0);
        }
    }
}

#[apply(case!)]
fn the_docs_list_the_kinds_that_are_not_validated() {
    let docs = fs::read_to_string(source("docs/cobaltcore/overlays.md")).unwrap();
    let table = docs.split_once("Why no CRD here can validate it").unwrap().1.split("\n\n").next().unwrap();
    let first_cells = table.lines().skip(2).map(|line| line.split('|').nth(1).unwrap());
    let documented: BTreeSet<_> =
        first_cells.flat_map(|cell| cell.split(',')).map(|kind| kind.trim().to_owned()).collect();
    assert_eq!(documented, rows("unvalidated.tsv").into_iter().map(|row| row[1].clone()).collect());
}

#[apply(case!)]
fn objects_differ_from_the_checkouts_only_where_a_reason_is_given() {
    let Some(corpus) = corpus("comparing the overlays") else { return };
    let workspace = Workspace::new();
    bundle(&workspace);
    let checkout = corpus.join("cobaltcore");
    tree::copy(&workspace, &checkout.join("deploy"), "deploy");
    stage_dizzy(&workspace, "deploy");
    let dashboard = fs::read(checkout.join("operators/keystone/dashboards/keystone-operator.json")).unwrap();
    workspace.write("deploy/kind/prometheus/keystone-operator.json", dashboard);

    let (mut found, mut compared) = (BTreeSet::new(), 0);
    for theirs in overlays_below(&workspace, "deploy") {
        let overlay = theirs.strip_prefix("deploy/").unwrap();
        let ours = render(&workspace, &format!("tree/overlays/{overlay}"));
        for theirs in render(&workspace, &theirs) {
            let Some(ours) = ours.iter().find(|ours| name(ours) == name(&theirs)) else { continue };
            found.extend(
                differences(ours, &theirs, "").into_iter().map(|at| [overlay.into(), name(ours), at]),
            );
            compared += 1;
        }
    }
    assert!(compared > 150, "{compared}");
    let explained = rows("differences.tsv").into_iter().filter(|row| !row[3].is_empty());
    let explained: BTreeSet<_> = explained.map(|row| [0, 1, 2].map(|column| row[column].clone())).collect();
    let (unexplained, stale): (Vec<_>, Vec<_>) =
        (found.difference(&explained).collect(), explained.difference(&found).collect());
    assert!(unexplained.is_empty() && stale.is_empty(), "unexplained: {unexplained:#?}\nstale: {stale:#?}");
}

fn rows(file: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(source("tests/data/overlays").join(file)).unwrap();
    text.lines().skip(1).map(|line| line.split('\t').map(String::from).collect()).collect()
}

/// Writes the bundled trees, ready to build, and returns the overlays of `overlays/`.
fn bundle(workspace: &Workspace) -> Vec<String> {
    tree::bundled(workspace);
    stage_dizzy(workspace, "tree/overlays");
    overlays_below(workspace, "tree/overlays")
}

fn stage_dizzy(workspace: &Workspace, root: &str) {
    for dashboard in ["overview", "api-operations", "time-to-ready"] {
        workspace.write(&format!("{root}/kind/dizzy/dashboards/{dashboard}.json"), "{}");
    }
}

/// A Component does not build alone.
fn overlays_below(workspace: &Workspace, root: &str) -> Vec<String> {
    let files =
        walkdir::WalkDir::new(workspace.path(root)).into_iter().map(|entry| entry.unwrap().into_path());
    files
        .filter(|file| {
            file.ends_with("kustomization.yaml")
                && !fs::read_to_string(file).unwrap().contains("kind: Component")
        })
        .map(|file| file.parent().unwrap().strip_prefix(workspace.path("")).unwrap().display().to_string())
        .collect()
}

/// Through kustomize and kubectl, so that labrig's own reader has no say.
fn render(workspace: &Workspace, overlay: &str) -> Vec<Value> {
    let yaml = succeed(workspace.command(TOOLS.join("kustomize"), &["build", overlay]));
    let text = succeed(
        workspace.kubectl("patch --local --type merge --patch {} --output json -f -").stdin_bytes(yaml),
    );
    serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap).collect()
}

fn dry_run(workspace: &Workspace, objects: &[Value]) -> Ran {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    run(workspace
        .kubectl("apply --server-side --force-conflicts --dry-run=server --validate=strict -f -")
        .stdin_bytes(list))
}

fn name(object: &Value) -> String {
    let parts = [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]];
    parts.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join("/")
}

/// The pointers at which two values differ. A list differs as a whole.
fn differences(ours: &Value, theirs: &Value, at: &str) -> Vec<String> {
    match (ours.as_object(), theirs.as_object()) {
        _ if ours == theirs => Vec::new(),
        (Some(one), Some(other)) => {
            let keys: BTreeSet<_> = one.keys().chain(other.keys()).collect();
            keys.into_iter()
                .flat_map(|key| differences(&ours[key], &theirs[key], &format!("{at}/{key}")))
                .collect()
        }
        _ => vec![at.into()],
    }
}

fn bundled_text(files: &[&str]) -> String {
    let entries = files.iter().flat_map(|tree| walkdir::WalkDir::new(source(tree))).map(Result::unwrap);
    entries.filter_map(|entry| fs::read_to_string(entry.path()).ok()).collect()
}

fn first_groups(pattern: &str, text: &str) -> Vec<String> {
    regex::Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[apply(case!)]
fn each_pin_stands_in_one_place() {
    let text = bundled_text(&["overlays", "lab/metal-stack", "probes", "scenarios"]);
    let digests = first_groups(r"\b([0-9a-f]{64}|[0-9a-f]{40})\b", &text);
    let defaults = first_groups(r#"(?:setting\("\w+_VERSION",|#\{ version:) "v([^"]+)""#, &text);
    let envoy =
        first_groups(r#"version: ">=(\S+)"#, &bundled_text(&["overlays/kind/base/envoy-gateway.yaml"]));
    assert!(digests.len() > 10 && defaults.len() > 1 && envoy.len() == 1);

    let with_rust = text.clone() + &bundled_text(&["src"]);
    for digest in digests {
        assert_eq!(with_rust.matches(&digest).count(), 1, "{digest}");
    }
    let scripts = bundled_text(&["scenarios"]);
    for version in defaults {
        assert_eq!(scripts.matches(&version).count(), 1, "{version}");
    }
    assert!(!scripts.contains(&envoy[0]));
}

#[apply(case!)]
fn pins_that_belong_together_agree() {
    let found = |pattern: &str, file: &str| first_groups(pattern, &bundled_text(&[file])).remove(0);
    assert_eq!(
        found(r"flux-operator/releases/download/v(\d+\.\d+)", "scenarios/cobaltcore/deploy/flux.rhai"),
        found(r#"version: "(\d+\.\d+)\.x""#, "overlays/kind/base/flux-web.yaml")
    );
    assert_eq!(
        found(r#"c5c3/keystone:([\d.]+)"#, "scenarios/cobaltcore/deploy/kind/preload.rhai"),
        found(r#"openStackRelease: "(.+)""#, "overlays/kind/controlplane/controlplane.yaml")
    );
    let envoy = |pattern| found(pattern, "overlays/kind/base/envoy-gateway.yaml").parse::<u32>().unwrap();
    assert_eq!(envoy(r">=1\.(\d+)") + 1, envoy(r"<1\.(\d+)\.0"));
}

#[apply(case!)]
fn the_weekly_check_has_every_opt_in() {
    let flags = first_groups(
        r#"\["(WITH_\w+)", "#,
        &bundled_text(&["scenarios/cobaltcore/lib/deployment/settings.rhai"]),
    );
    let workflow = bundled_text(&[".github/workflows/pins.yaml"]);
    assert!(flags.len() > 5);
    for flag in flags {
        assert!(workflow.contains(&format!("{flag}: \"true\"")), "{flag}");
    }
}
