//! Settings, and the choice of a cluster.

use crate::support::Workspace;
use crate::support::command::run;

const SCENARIO: &str = r#"// Shows its settings.
    let values = [
        setting("WITH_X", false, "A flag"),
        setting("COUNT", 2, "A number", #{ min: 1, max: 9 }),
        setting("WAIT", seconds(300), "A duration"),
        setting("SIZE", "", "A size", #{ pattern: "[0-9]+Gi" }),
    ];
    task("show", #{ about: "Prints them" }, || print(values.join("|")));"#;

#[apply(case!)]
fn set_beats_the_environment_which_beats_the_default() {
    let here = Workspace::new();
    here.write("s.rhai", SCENARIO).run("run s.rhai").exits(0).says(&["false|2|5m|\n"]);
    let command = here.labrig("run s.rhai --set COUNT=4 --set WAIT=90").env("COUNT", "3");
    run(command.env("WITH_X", "true\r").env("SIZE", "")).exits(0).says(&["true|4|1m30s|\n"]);
    here.run("list s.rhai --set COUNT=4").exits(0).says(&[
        "Shows its settings.",
        "show  Prints them",
        "COUNT=4",
    ]);
}

#[apply(case!)]
fn a_bad_value_or_an_unknown_name_is_refused_before_any_task() {
    for (assignment, message) in [
        ("WITH_X=TRUE", "WITH_X=TRUE: a flag is true, false or empty"),
        ("COUNT=0", "at least 1"),
        ("COUNT=10", "at most 9"),
        ("COUNT=two", "whole number"),
        ("WAIT=abc", "WAIT=abc"),
        ("SIZE=5G", "must match"),
        ("WITH_Y=true", "unknown setting WITH_Y; did you mean \"WITH_X\""),
    ] {
        let here = Workspace::new();
        here.write("s.rhai", SCENARIO)
            .run(&format!("run s.rhai --set {assignment}"))
            .exits(2)
            .says(&[message])
            .never_says(&["started"]);
    }
}

#[apply(case!)]
fn flags_that_name_two_clusters_are_refused() {
    let here = Workspace::new();
    let text = r#"setting("OUTSIDE", false, "");
        let chosen = target("kind", #{ cluster: "lab", external_setting: "OUTSIDE" });
        task("a", || print(`on ${chosen}`));"#;
    here.write("s.rhai", text);
    for (flags, chosen) in [
        ("", "kind"),
        ("--context kind-lab", "kind"),
        ("--set OUTSIDE=true", "external"),
        ("--target sandbox", "sandbox"),
    ] {
        here.run(&format!("run s.rhai {flags}")).exits(0).says(&[&format!("on {chosen}")]);
    }
    for flags in [
        "--context prod",
        "--kubeconfig prod",
        "--target kind --set OUTSIDE=true",
        "--target external --set OUTSIDE=false",
    ] {
        here.run(&format!("run s.rhai {flags}")).exits(2).says(&["contradicts"]);
    }
    here.run("run sandbox-lab --target external").exits(2).says(&["sandbox only"]);
    here.run("run demo --context prod").exits(2).says(&["contradicts"]);
}
