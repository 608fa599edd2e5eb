//! The manifest reader against kubectl's own.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::Value;

use crate::support::Workspace;
use crate::support::command::run;

const HEAD: &str = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\n";

/// The `spec` of each document, by labrig and by kubectl.
fn read_by_both(text: &str) -> (Vec<Value>, Vec<Value>) {
    let here = Workspace::new();
    here.write("in.yaml", text)
        .write("s.rhai", r#"task("a", || print(manifests("in.yaml").map(|o| o.spec).to_json()));"#);
    let printed = here.run("run s.rhai --format json").exits(0).json();
    let theirs = run(here.kubectl("annotate --local -f in.yaml a=b --output json")).exits(0).stdout;
    let theirs = serde_json::Deserializer::from_str(&theirs)
        .into_iter::<Value>()
        .map(|object| object.unwrap()["spec"].take());
    (serde_json::from_str(printed["output"][0].as_str().unwrap()).unwrap(), theirs.collect())
}

#[test]
fn structures_read_as_kubectl_reads_them() {
    let specs = [
        "{a: &a {x: 1, y: 2}, b: {<<: *a, y: 3}, c: {y: 3, <<: *a}, d: {<<: [{x: 5}, *a]}, '<<': 1}",
        "{on: 1, 7: a, 0x10: b, n: c, a: 1, a: 2}",
        "[!!str 1, !!int '2', !!float 3, !!binary aGk=, !custom 4, '5', \"\\u00e9\\t\", 2001-01-01, 1:30, =, =~]",
        "\n  a: |+\n    kept\n\n  b: >-\n    folded\n    text\n  c: plain\n    goes on # comment\n  d:\n  e: [\n  1,\n  2]",
    ];
    let documents = specs.map(|spec| format!("{HEAD}spec: {spec}\n"));
    let text = format!(
        "\u{feff}---\n# empty\n---\n{}---\n{HEAD}spec: |\n  no newline at the end",
        documents.join("--- # next\n")
    );
    for text in [text.clone(), text.replace('\n', "\r\n")] {
        let (ours, theirs) = read_by_both(&text);
        assert_eq!(ours.len(), 5);
        assert_eq!(ours, theirs);
    }
}

#[test]
fn drawn_scalars_read_as_kubectl_reads_them() {
    let scalar = prop_oneof![
        "[-+]?[0-9_]{1,6}",
        "[-+]?0[xXoObB][-+]?[0-9a-f_]{0,4}",
        "[-+]?[0-9_]{0,3}\\.[0-9_]{0,3}([eE][-+]?[0-9]{1,3})?",
        "[0-9]{1,3}e[0-9]{1,4}",
        "-?[1-9][0-9]{17,20}",
        "[yYnNoOtT][eEnNfFoOrR]?[sSfFuU]?[eE]?",
    ];
    let mut runner = TestRunner::deterministic();
    let scalars: Vec<String> = (0..3000).map(|_| scalar.new_tree(&mut runner).unwrap().current()).collect();
    let (ours, theirs) = read_by_both(&format!(
        "{HEAD}spec:\n{}",
        scalars.iter().map(|scalar| format!("- {scalar}\n")).collect::<String>()
    ));
    let [ours, theirs] = [&ours, &theirs].map(|specs| specs[0].as_array().unwrap());
    assert_eq!((ours.len(), theirs.len()), (3000, 3000));
    for ((scalar, ours), theirs) in scalars.iter().zip(ours).zip(theirs) {
        // serde_json may read the last digit of a long float differently, by how it is spelled.
        let is_close = |(ours, theirs): (f64, f64)| (ours - theirs).abs() <= theirs.abs() * 1e-15;
        let is_same_float =
            ours.is_f64() && !theirs.is_i64() && ours.as_f64().zip(theirs.as_f64()).is_some_and(is_close);
        assert!(ours == theirs || is_same_float, "{scalar} reads as {ours}, and in kubectl as {theirs}");
    }
}
