//! `labrig.toml`, `init`, and where names and paths lead.

use super::offline;
use crate::support::command::{overriding, run, succeed};
use crate::support::{Cluster, Workspace};

const PRINTS: &str = r#"let n = setting("N", 1, ""); task("a", || print(`N is ${n}`));"#;
const STACK_WORDS: [&str; 7] =
    ["CobaltCore", "cobaltcore", "DIZZY", "LAB_CHAOS", "CLOUD", "overlays:", "Neutron"];

#[apply(case!)]
fn a_setting_comes_from_the_nearest_place_that_has_it() {
    let here = offline("[settings]\nN = 2\n[env.a.settings]\nN = 3\n[env.b]", PRINTS);
    for (arguments, variable, value) in [
        ("", "", 2),
        ("-e b", "", 2),
        ("-e a", "", 3),
        ("-e a", "4", 4),
        ("-e a --set N=5", "4", 5),
        ("N=6", "4", 6),
    ] {
        run(overriding(here.labrig(&format!("up {arguments}")), "N", variable))
            .exits(0)
            .says(&[&format!("N is {value}")]);
    }
    // As an editor on Windows saves it.
    here.write("labrig.toml", "\u{feff}name = 'shop'\r\n[settings]\r\nN = '7'\r\n");
    here.run_in("deep/down", "up").exits(0).says(&["N is 7"]);
}

#[apply(case!)]
fn a_mistake_in_the_file_stops_the_run_at_its_line() {
    for (file, texts) in [
        ("[settings]\nN = 'many'", ["labrig.toml:3", "whole number"]),
        ("[env.a.settings]\nNN = 2", ["labrig.toml:3", "no scenario has the setting NN"]),
        ("scenarios = 'nowhere'", ["labrig.toml:2", "no folder nowhere"]),
        ("requires = '<0.0.1'", ["labrig.toml:2", "requires labrig"]),
    ] {
        let here = offline(file, PRINTS);
        ["up", "check"]
            .into_iter()
            .for_each(|command| _ = here.run(command).exits(2).says(&texts).never_says(&["N is"]));
    }
    // Another scenario has it, or a bundled one.
    let here = offline("[settings]\nOTHER = 1\nFAULT_HOLD = '5s'\n[env.staging]", PRINTS);
    here.write("scenarios/other.rhai", r#"print("loaded"); setting("OTHER", 0, "");"#);
    here.run("up").exits(0).never_says(&["loaded"]);
    here.run("up -e stagin").exits(2).says(&["did you mean \"staging\""]);
    Workspace::new().run("up -e staging").exits(2).says(&["no labrig.toml"]);
}

#[apply(case!)]
fn an_environment_pins_its_context() {
    let here = Cluster::shared().namespace("pinned");
    succeed(here.kubectl("config rename-context labrig-sandbox staging"));
    succeed(here.kubectl("config set-context prod --cluster nowhere"));
    succeed(here.kubectl("config use-context prod"));
    here.write(
        "labrig.toml",
        "name = 'pinned'\n[env.staging]\ncontext = 'staging'\n[env.lost]\ncontext = 'gone'",
    );
    here.write("deploy.rhai", r#"task("a", || print(`on ${cluster().context}`));"#);
    here.run("up -e staging").exits(0).says(&["on staging"]);
    here.run("up -e staging --context staging").exits(0);
    here.run("up -e staging --context prod").exits(2).says(&["pins the context staging"]);
    here.run("status -e staging --context prod").exits(2);
    here.run("up -e lost").exits(2).says(&["gone"]);
}

#[apply(case!)]
fn a_path_means_the_same_from_every_folder() {
    let part = r#"task("part", || {
        print(read_file("own.txt") + manifests("own.yaml")[0].metadata.name + command(["cat", "own.txt"]).stdout);
        print(command(["./say.sh"]).stdout + read_file(setting("FILE")));
    });"#;
    let here = offline(
        "[settings]\nFILE = 'top.txt'",
        r#"setting("FILE", "", "", #{ path: true }); import "parts/one";"#,
    );
    here.write("scenarios/parts/one.rhai", part)
        .write("scenarios/parts/own.txt", "-own-")
        .write("top.txt", "top");
    here.write("scenarios/parts/own.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: map}}");
    here.write("scenarios/parts/say.sh", "#!/bin/sh\nprintf said-").write("else/typed.txt", "typed");
    succeed(here.command("chmod", &["+x", "scenarios/parts/say.sh"]));
    // An import that is not beside its file is the project's.
    here.write("e2e/smoke.rhai", r#"import "deploy";"#);
    for (folder, arguments) in [("", "up"), ("else", "up"), ("else", "run ../e2e/smoke.rhai")] {
        here.run_in(folder, arguments).exits(0).says(&["-own-map-own-", "said-top"]);
    }
    here.run_in("else", "up FILE=typed.txt").exits(0).says(&["said-typed"]);
}

#[apply(case!)]
fn up_and_down_never_mean_the_bundled_projects() {
    let here = Workspace::new();
    here.write("labrig.toml", "name = 'shop'").write("other.rhai", "// Mine.\n");
    for command in ["up", "plan", "render", "adopt"] {
        here.run(command).exits(2).says(&["shop has no deploy.rhai"]);
    }
    assert_eq!(here.run("list").exits(0).stdout, "other  Mine.");
    here.run("list demo").exits(0).says(&["agent-kill"]);
    here.write("teardown.rhai", r#"task("a", || print("my own"));"#).run("down").exits(0).says(&["my own"]);
}

#[apply(case!)]
fn the_starter_goes_up_and_down_and_shows_nothing_of_the_bundled_project() {
    let here = Cluster::shared().workspace();
    assert!(here.run("init My_Starter --format json").exits(0).json()["files"].as_u64().unwrap() <= 10);
    for (arguments, code) in [
        ("check", 0),
        ("list", 0),
        ("list deploy", 0),
        ("plan --exit-code", 1),
        ("up --out ../run", 0),
        ("plan --exit-code", 0),
        ("run smoke -k", 0),
        ("run smoke -e staging", 1),
        ("down", 0),
        ("down", 0),
    ] {
        here.run_in("My_Starter/manifests", arguments).exits(code).never_says(&STACK_WORDS);
    }
    assert!(!here.exists("namespace/my-starter"));
    let reports = ["html", "md"].map(|kind| here.read(&format!("My_Starter/run/report.{kind}"))).concat();
    assert!(STACK_WORDS.iter().all(|word| !reports.contains(word)));
    let definitions = here.read("My_Starter/labrig.d.rhai");
    assert!(definitions.contains("fn helm(release: String, chart: String, options: Map) -> Selection;"));

    here.write("My_Starter/labrig.toml", "# mine").run("init My_Starter").exits(2).says(&["not overwritten"]);
    assert_eq!(here.read("My_Starter/labrig.toml"), "# mine");
}

#[apply(case!)]
fn a_users_soak_and_the_help_show_nothing_of_the_bundled_project() {
    let catalogue = r#"import "lib/soak" as soak; soak::fault("a", #{ recovery: 1 }, |plan| ()); soak::declare(#{}, || []);"#;
    let here = offline("", PRINTS);
    here.write("scenarios/soak.rhai", catalogue);
    here.run("list soak").exits(0).says(&["SOAK_MAX_MEMORY_GROWTH_MIB"]).never_says(&STACK_WORDS);
    assert_eq!(here.run("soak --dry-run --seed 1").exits(0).json()["steps"][0]["faults"][0]["name"], "a");
    for command in ["", "run", "up", "down", "plan", "check", "soak", "adopt", "wait", "probe nodes"] {
        here.run(&format!("{command} --help")).exits(0).never_says(&STACK_WORDS);
    }
    // Its plan replays from anywhere.
    here.write("plan.json", here.run_in("scenarios", "soak --catalogue soak.rhai --dry-run").exits(0).stdout);
    here.run_in("else", "soak --replay ../plan.json --dry-run").exits(0);
}

#[apply(case!)]
fn a_copy_of_the_bundled_project_is_an_ordinary_one() {
    let here = Workspace::new();
    here.run("init mine --bundled").exits(0);
    here.run_in("mine/overlays", "check").exits(0);
    here.run("check mine/scenarios/deploy.rhai --overlays mine").exits(0);
    here.write("mine/scenarios/pins.rhai", r#"task("a", || print(overlay_path("kind/base")));"#);
    here.run_in("mine/lab", "doctor --pins").exits(0).says(&["mine/overlays/kind/base"]);
}
