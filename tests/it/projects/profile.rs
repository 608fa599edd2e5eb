//! A project's profile, and the bundled one.

use super::{offline, project};
use crate::support::cluster::{definition, manifest};
use crate::support::command::succeed;
use crate::support::{Workspace, example};

const PROFILE: &str = r#"
    readiness_rule("*.profiled.test", |it| if it.spec.mood == "typo" { it.spec.mood.shout } else { it.spec.mood == "good" });
    readiness_advice("Gadget", |it| "cheer it up");
    manifest_check("Gadget", |it| if it.spec.mood == "bad" { ["spec.mood: must be good"] } else { [] });
    protect(["profiled"]);"#;

fn gadget(mood: &str) -> String {
    manifest("sub.profiled.test/v1", "Gadget", mood, &format!("spec: {{mood: {mood}}}"))
}

#[apply(case!)]
fn it_holds_for_every_command_of_its_project() {
    let here =
        project("profiled", r#"task("a", || object("Gadget.sub.profiled.test", "good").wait_ready());"#);
    here.write("profile.rhai", PROFILE).create(&definition("Gadget", "sub.profiled.test"));
    succeed(here.kubectl("wait --for condition=Established crd/gadgets.sub.profiled.test"));
    for mood in ["good", "bad", "typo"] {
        here.write(&format!("{mood}.yaml"), gadget(mood)).create(&gadget(mood));
    }
    here.run("explain -f good.yaml -f bad.yaml").exits(0).says(&[
        "ready Gadget good",
        "pending Gadget bad",
        "; cheer it up",
    ]);
    here.run("check bad.yaml").exits(2).says(&["Gadget bad: spec.mood: must be good"]);
    for command in ["check good.yaml", "wait gadget/good", "apply -f good.yaml --wait", "up"] {
        here.run(command).exits(0);
    }
    here.run("wait gadget/bad --timeout 1s").exits(1).says(&["cheer it up"]);
    // A mistake in a rule is not the lab's failure.
    for command in ["wait gadget/typo", "explain -f typo.yaml"] {
        here.run(command).exits(2).says(&["profile.rhai:2"]);
    }
    here.run("list").exits(0).never_says(&["profile "]);
    succeed(here.kubectl("delete crd gadgets.sub.profiled.test"));
}

#[apply(case!)]
fn the_bundled_one_holds_only_where_there_is_no_other_project() {
    let status = "status: {conditions: [{type: Ready, status: 'False'}, {type: C, status: 'False', reason: CentralOnAnotherCluster}]}";
    let chassis = manifest("ovn.openstack.c5c3.io/v1alpha1", "OVNChassis", "a", status);
    Workspace::new().write("a.yaml", &chassis).run("explain -f a.yaml").exits(0).says(&["failed OVNChassis"]);
    let here = offline("", r#"protect(["a"]);"#);
    here.write("a.yaml", &chassis).run("explain -f a.yaml").exits(0).says(&["pending OVNChassis"]);
    here.run("check").exits(2).says(&["belongs in the project's profile.rhai"]);
    here.write("scenarios/profile.rhai", r#"task("a", || ());"#)
        .run("explain -f a.yaml")
        .exits(2)
        .says(&["has no task"]);
}

#[apply(case!)]
fn the_examples_of_the_docs_work() {
    let here = offline("", &example("docs/guide/helm.md", "rhai"));
    here.write("labrig.toml", example("docs/guide/projects.md", "toml"))
        .write("scenarios/other.rhai", r#"setting("REPLICAS", 1, "");"#);
    here.write(
        "scenarios/profile.rhai",
        format!("import \"cobaltcore/profile\";\n{}", example("docs/guide/projects.md", "rhai")),
    );
    here.write("charts/cache/Chart.yaml", "{apiVersion: v2, name: cache, version: 1.0.0}");
    here.write(
        "charts/cache/templates/a.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ lower .Values.size }}}",
    );
    here.run("render -e staging").exits(0).says(&["name: 64mi"]);
    here.write("till.yaml", manifest("shop.example/v1", "Till", "a", "status: {phase: Open}"));
    here.run("explain -f till.yaml").exits(0).says(&["ready Till a"]);
    here.run("check till.yaml").exits(2).says(&["spec.currency: must be set"]);
}
