//! The manifest reader against kubectl's own.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::support::Workspace;
use crate::support::command::run;

const HEAD: &str = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\n";

/// The `spec` of each document, by labrig and by kubectl.
fn read_by_both(text: &str) -> (Vec<Value>, Vec<Value>) {
    let here = Workspace::new();
    here.write("in.yaml", text)
        .write("my files/in it.YML", text)
        .write("s.rhai", r#"task("a", || print(manifests("my files").map(|o| o.spec).to_json()));"#);
    let printed = here.run("run s.rhai --format json").exits(0).json();
    let theirs = run(here.kubectl("annotate --local -f in.yaml a=b --output json")).exits(0).stdout;
    let theirs = serde_json::Deserializer::from_str(&theirs)
        .into_iter::<Value>()
        .map(|object| object.unwrap()["spec"].take());
    (serde_json::from_str(printed["output"][0].as_str().unwrap()).unwrap(), theirs.collect())
}

#[apply(case!)]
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

#[apply(case!)]
fn what_only_kubectls_parser_takes_reads_as_it_does_there() {
    let specs = [
        "[é, -, [-], {a: -}, 'a -]', -a]",
        "\n  a: 'é'# one\n  b: [1,# two\n    2]# three\n  c: |# four\n    \"x\"# kept\n  d: a\"#b",
        "{a: &key b, *key: 1, c: [http:, \"it\\'s \\\\'\"], 0.1234567891: d}",
        "\n  a: &key b\n  *key: 1",
    ];
    let (ours, theirs) = read_by_both(&specs.map(|spec| format!("{HEAD}spec: {spec}\n")).join("---# next\n"));
    assert_eq!(ours.len(), 4);
    assert_eq!(ours, theirs);
}

#[apply(case!)]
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

/// One document with anchors, merge keys and comments, which may be a list.
fn drawn_object() -> impl Strategy<Value = String> {
    let scalar =
        select(&["1", "0644", "yes", "'no'", "\"a # b\"", "~", "1.50", "é", "2001-01-01", "*shared"][..]);
    let value = scalar.prop_map(String::from).prop_recursive(3, 12, 3, |inner| {
        let keys = select(&["a", "b", "on", "'c d'", "7"][..]);
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(|items| format!("[{}]", items.join(", "))),
            (vec((keys, inner), 0..3), select(&["", "<<: *shared, ", "<<: [*shared, {b: 0}], "][..]))
                .prop_map(|(fields, merge)| {
                    let fields: BTreeMap<_, _> = fields.into_iter().collect();
                    format!(
                        "{{{merge}{}}}",
                        fields
                            .iter()
                            .map(|(key, value)| format!("{key} : {value} "))
                            .collect::<Vec<_>>()
                            .join(", ")
                    )
                }),
        ]
    });
    (value, select(&["", " # note", "\n# note", "\n\n  ", "\n  text: |\n    a\n\n    b"][..]), 0..4).prop_map(
        |(value, after, wrapping)| {
            let spec = format!("spec:\n  shared: &shared {{a: 1, b: [2]}}\n  value: {value}{after}\n");
            let item = |head: &str| {
                format!("items:\n- {}\n", format!("{head}{spec}").trim_end().replace('\n', "\n  "))
            };
            match wrapping {
                0 => format!("apiVersion: v1\nkind: List\n{}", item(HEAD)),
                1 => {
                    format!("apiVersion: example.com/v1\nkind: SampleList\n{}", item("metadata: {name: a}\n"))
                }
                _ => format!("{HEAD}{spec}"),
            }
        },
    )
}

#[apply(case!)]
fn drawn_files_read_as_kubectl_reads_them() {
    let separator =
        select(&["---\n", "--- # next\n", "---\n---\n", "---\n# nothing\n---\n", "\n---  \n\n"][..]);
    let (file, mut runner) = (vec((separator, drawn_object()), 40), TestRunner::deterministic());
    for (mark, line_end) in [("", "\n"), ("\u{feff}", "\n"), ("", "\r\n"), ("\u{feff}", "\r\n")] {
        let parts = file.new_tree(&mut runner).unwrap().current();
        let text: String = parts.iter().map(|(separator, object)| format!("{separator}{object}")).collect();
        let (ours, theirs) = read_by_both(&format!("{mark}{}", text.replace('\n', line_end)));
        assert_eq!((ours.len(), theirs.len()), (40, 40));
        for ((ours, theirs), (_, object)) in ours.iter().zip(&theirs).zip(&parts) {
            assert_eq!(ours, theirs, "{object}");
        }

        let as_json = |spec| json!({"apiVersion": "example.com/v1", "kind": "Sample", "metadata": {"name": "a"}, "spec": spec});
        let text: String = theirs.iter().map(|spec| format!("{:#}\n", as_json(spec))).collect();
        assert_eq!(read_by_both(&format!("{mark}{}", text.replace('\n', line_end))), (ours, theirs));
    }
}
