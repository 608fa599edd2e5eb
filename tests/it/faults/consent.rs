//! What is asked before a fault, and before `shrink` destroys a sandbox.

use serde_json::json;

use super::bare::{Bare, SCALE, conducting};
use crate::soak::shop::{plan, step};
use crate::support::LABRIG;
use crate::support::cluster::manifest;
use crate::support::command::{run, succeed};

const LOAD: &str = r#"disturb("a load", || (), || true);"#;

/// A catalogue that imports nothing. Its one fault is `f`, and the lab is broken once there is a file `red`.
pub fn catalogue(lab: &Bare, options: &str, body: &str, steps: usize) {
    let text = format!(
        r#"soak_rules(#{{ duration: "1m", warmup: 0, rest: [0, 0], pair_percent: 0 }});
        task("f", #{{ soak: #{{ recovery: "1s" }} }}, || observe("f", [], #{{ {options} }}, || {{ {body} }}));
        let lab = signal("lab", || if file_exists("red") {{ pending("red") }} else {{ ready("") }}, millis(100));
        task("soak", || play_plan([lab], #{{ settle: millis(100), baseline_timeout: 5 }}));"#
    );
    lab.write("catalogue.rhai", text).write("plan.json", plan(&vec![step(&[("f", 0, 1)]); steps], json!({})));
}

#[apply(case!)]
fn the_host_asks_once_before_any_fault_on_an_external_cluster() {
    let lab = Bare::turn("asking");
    lab.write("scale.rhai", conducting("", SCALE)).write("load.rhai", conducting("", LOAD));
    catalogue(&lab, "", LOAD, 1);
    lab.run("run scale.rhai").exits(0);

    succeed(lab.kubectl("config rename-context labrig-sandbox kind-far"));
    let caught =
        conducting("", SCALE).replace("|| conduct", "|| tolerate(|| conduct").replace("}));", "})));");
    lab.write("caught.rhai", caught);
    for command in [
        "run scale.rhai",
        "run load.rhai",
        "run caught.rhai",
        "soak --replay plan.json",
        "fault run agent-kill",
    ] {
        let refused = lab.run(command).exits(2).never_says(&["injected: "]);
        refused.says(&["Inject faults on https://", "(context kind-far)?", "pass --yes"]);
    }
    lab.run("plan scale.rhai").exits(0);
    lab.run("run scale.rhai --yes").exits(0);

    lab.create(&manifest(
        "v1",
        "ConfigMap",
        "shoot-info, namespace: kube-system",
        "data: {shootName: forge}",
    ));
    let with = |name, value, command| run(lab.labrig(command).env(name, value));
    with("LAB_CHAOS_GO_AHEAD", "forge", "run load.rhai").exits(0);
    with("LAB_CHAOS_GO_AHEAD", " ", "run load.rhai").exits(2).says(&["pass --yes"]);
    with("LAB_CHAOS_GO_AHEAD", "other", "run load.rhai --yes").exits(2).says(&["shootName is \"forge\""]);
    with("LAB_CHAOS_CONTEXT", "near", "run load.rhai --yes").exits(2).says(&["LAB_CHAOS_CONTEXT is near"]);

    let two = conducting("", LOAD) + &conducting("", LOAD).replace("\"a\"", "\"b\"");
    lab.write("two.rhai", &two).write("imported.rhai", format!("import \"lib/breaking\";\n{two}"));
    lab.run("run imported.rhai --set LAB_CHAOS_GO_AHEAD=forge").exits(0);
    let terminal = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    for (file, answer, code) in [("two.rhai", "y\n", 0), ("imported.rhai", "y\n", 0), ("two.rhai", "n\n", 2)]
    {
        let command = lab.command("python3", &["-c", terminal, LABRIG, "run", file]);
        let ran = run(command.stdin_bytes(answer.repeat(3))).exits(code);
        assert_eq!(ran.stdout.matches("[y/N]").count(), 1, "{ran}");
    }

    lab.create(&manifest("v1", "Node", "of-kind", "spec: {providerID: 'kind://docker/far/of-kind'}"));
    let on_kind = lab.run("run load.rhai");
    succeed(lab.kubectl("delete node of-kind"));
    on_kind.exits(0);
}

#[apply(case!)]
fn shrink_asks_before_it_destroys_a_sandbox() {
    let lab = Bare::turn("shrunk");
    catalogue(
        &lab,
        "recovery_timeout: 1",
        r#"disturb("for good", || command(["touch", "red"]), || true);"#,
        1,
    );
    let soak = lab.start("soak --replay plan.json --out failed");
    soak.until("every fault recovers").signal(nix::sys::signal::Signal::SIGTERM).finish();
    lab.write("lab.rhai", r#"task("a", || ());"#);
    for target in ["--target sandbox".into(), format!("--kubeconfig {}", lab.cluster.kubeconfig().display())]
    {
        let shrink = lab.labrig(&format!("shrink failed --lab lab.rhai {target}"));
        let refused = run(shrink.env("LABRIG_SANDBOX", &lab.cluster.state).env("LAB_CHAOS_GO_AHEAD", "any"));
        refused.exits(2).says(&["Destroy the sandbox at ", "pass --yes"]);
    }
    assert!(lab.is_unharmed());
}
