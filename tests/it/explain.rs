//! `labrig explain`.

use crate::support::{LABRIG, Workspace, command, corpus};

#[apply(case!)]
fn no_object_of_the_corpus_is_wrongly_ready_and_the_healthy_ones_are() {
    let Some(corpus) = corpus("judging saved objects") else { return };
    let labels = std::fs::read_to_string(corpus.join("readiness/labels.tsv")).unwrap();
    assert!(labels.lines().count() > 30);
    for (file, label) in labels.lines().map(|line| line.split_once('\t').unwrap()) {
        let path = corpus.join("readiness").join(file);
        let line =
            command::succeed(Workspace::new().command(LABRIG, &["explain", "-f", path.to_str().unwrap()]));
        assert_eq!(line.starts_with("ready "), label == "Healthy", "{file}: {line}");
    }
}

#[apply(case!)]
fn each_object_gets_one_line_and_only_bad_input_fails() {
    let here = Workspace::new();
    let stalled = "{type: Stalled, status: 'True', reason: RetriesExceeded, message: \"two\\nlines\"}";
    let release =
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: a, namespace: ns}";
    here.write("saved.yaml", format!("{release}\nstatus: {{conditions: [{stalled}]}}\n---\n{release}\nspec: {{suspend: true}}\n---\n{release}"));
    let lines = [
        "failed HelmRelease ns/a: Stalled=True (RetriesExceeded): two lines",
        "suspended HelmRelease ns/a: spec.suspend is true",
        "pending HelmRelease ns/a: no controller has reported yet",
    ];
    assert_eq!(here.run("explain -f saved.yaml").exits(0).stdout, lines.join("\n"));
    assert_eq!(here.run("explain -f saved.yaml --format json").json()["objects"][1]["state"], "suspended");
    here.write("bad.yaml", "a: [").run("explain -f bad.yaml").exits(2).says(&["bad.yaml: line"]);
}
