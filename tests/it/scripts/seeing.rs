//! What a run shows of its commands, and under `-v`.

use crate::support::command::run;
use crate::support::{Cluster, Workspace};

#[apply(case!)]
fn a_commands_output_is_shown_while_it_runs_and_is_kept() {
    let here = Workspace::new();
    let script = "echo early; echo '::error::loud' >&2; until [ -e go-on ]; do sleep 0.05; done; printf late";
    let body = format!(r#"print(to_json(command(["sh", "-c", "{script}"]).stdout));"#);
    let running =
        here.write("s.rhai", format!(r#"task("build", || {{ {body} }});"#)).start("run s.rhai --out run");
    running.until("| build: early").until("loud");
    here.write("go-on", "");
    let ran = running.finish().exits(0).says(&["| build: late", r#""early\nlate""#]);
    assert!(!ran.stderr.lines().any(|line| line.trim_start().starts_with("::")), "{ran}");
    let kept = here.read("run/commands.log");
    assert!(kept.contains("build: sh: early\n") && kept.ends_with("build: sh: late\n"), "{kept}");
}

#[apply(case!)]
fn a_credential_that_a_command_prints_is_not_shown() {
    let here = Workspace::new();
    here.write("password", "first-planted-value\n").write("token", "second-planted-value\n");
    here.write(
        "rendered",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {key: third-planted-value}\n",
    );
    let body = r#"secret(command(["cat", "password"]).stdout.trimmed()); log("next");
        command(["cat", "token"], #{ quiet: true });
        let rendered = command(["cat", "rendered"]);
        log("next");
        command(["rm", write_file("token", command(["cat", "token"]).stdout, #{ credential: true })]);"#;
    here.task(body).exits(0).says(&["kind: Secret"]).never_says(&["planted"]);
    assert!(!here.all_text("state").contains("planted"));
}

#[apply(case!)]
fn endless_output_is_refused_at_its_limit() {
    let body = r#"command(["cat", "/dev/zero"], #{ quiet: true });"#;
    Workspace::new().task(body).exits(2).says(&["cat: its output is longer than the limit of 64 MiB"]);
}

#[apply(case!)]
fn each_level_of_verbosity_adds_lines_and_no_secret() {
    let here = Cluster::shared().namespace("verbose");
    let body =
        r#"command(["true", "two words"]); object("ConfigMap", secret("planted-in-a-path")).exists();"#;
    here.write("s.rhai", format!(r#"task("look", || {{ {body} }});"#));
    let debug = ["task{name=look}:command{program=true}", "true 'two words'", "exit code 0"];
    let trace = ["exists at s.rhai:1:"];
    here.run("run s.rhai").exits(0).never_says(&["DEBUG"]);
    here.run("run s.rhai -v").exits(0).says(&debug).never_says(&trace).never_says(&["planted"]);
    here.run("-vv run s.rhai").exits(0).says(&debug).says(&trace).never_says(&["planted"]);
    let logged = |targets| run(here.labrig("run s.rhai").env("LABRIG_LOG", targets));
    logged("labrig::process=debug").exits(0).says(&["exit code 0"]).never_says(&["labrig::run"]);
    logged("trace").exits(0).says(&trace).never_says(&["planted"]);
    logged("labrig=loud").exits(2).says(&["LABRIG_LOG"]);
}
