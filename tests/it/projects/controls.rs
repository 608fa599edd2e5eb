//! make's controls.

use serde_json::json;

use crate::support::{Ran, Workspace, source};

fn scenario(text: &str) -> Workspace {
    let here = Workspace::new();
    here.write(
        "s.rhai",
        format!("fn step(name, options) {{ task(name, options, || print(name)); }}\n{text}"),
    );
    here
}

#[track_caller]
fn printed(ran: Ran, code: i32) -> String {
    let mut names: Vec<String> = serde_json::from_value(ran.exits(code).json()["output"].take()).unwrap();
    names.sort();
    names.join(" ")
}

#[apply(case!)]
fn a_partial_run_says_what_it_left_out() {
    let here = scenario(r#"guard("g", || print("g")); step("a", []); step("b", ["a"]); step("c", ["b"]);"#);
    assert_eq!(printed(here.run("run s.rhai c --only --format json"), 0), "c g");
    assert_eq!(printed(here.run("run s.rhai --skip b --format json"), 0), "a c g");
    here.run("run s.rhai c --only --out run").exits(0).says(&["left out by --only: a, b"]);
    assert_eq!(here.json("run/verdict.json")["left_out"], json!({"a": "only", "b": "only"}));
    for report in ["report.md", "report.html", "junit.xml"] {
        assert!(here.read(&format!("run/{report}")).contains("left out by --only"), "{report}");
    }
    for (arguments, text) in [
        ("--only", "name at least one"),
        ("--skip g", "is a guard"),
        ("--skip bb", "unknown task"),
        ("a --skip a", "both named and skipped"),
        ("--skip a --skip b --skip c", "no task to run"),
        ("NONE=1", "unknown setting NONE"),
        ("--dry-run", "labrig plan"),
    ] {
        here.run(&format!("run s.rhai {arguments}")).exits(2).says(&[text]);
    }
}

#[apply(case!)]
fn the_result_of_a_task_that_was_left_out_is_not_made_up() {
    let here = scenario(r#"task("a", || 1); task("b", ["a"], || expect("nothing", result("a") == ()));"#);
    here.run("run s.rhai b --only").exits(2).says(&["\"a\" was left out"]);
}

#[apply(case!)]
fn keep_going_holds_back_only_what_needs_the_failed_task() {
    let here = scenario(
        r#"task("bad", || fail("no")); task("off", #{ needs: ["bad"], when: false }); step("behind", ["off"]);
        step("after", #{ after: ["bad"] }); task("typo", #{ after: ["after"] }, || #{}.x); step("last", #{ after: ["typo"] });"#,
    );
    assert_eq!(printed(here.run("run s.rhai --format json"), 1), "");
    assert_eq!(printed(here.run("run s.rhai --keep-going --format json"), 1), "after last");
    here.run("run s.rhai -k").says(&["behind: cancelled: it needs bad", "FAIL task bad", "ERROR task typo"]);
    let here = scenario(r#"guard("g", || refuse("no")); step("a", []);"#);
    assert_eq!(printed(here.run("run s.rhai -k --format json"), 2), "");
}

#[apply(case!)]
fn a_task_fails_at_its_timeout_whatever_it_does() {
    for body in [
        "sleep(minutes(30))",
        "loop {}",
        r#"command(["sleep", "1800"])"#,
        "loop { try { sleep(1) } catch {} }",
    ] {
        let here = scenario(&format!(
            r#"task("slow", #{{ timeout: "500ms" }}, || {{ defer(|| print("cleaned")); {body} }}); step("next", ["slow"]);"#
        ));
        here.run("run s.rhai")
            .exits(1)
            .says(&["not finished after 500ms", "cleaned"])
            .never_says(&["next: started"]);
    }
}

#[apply(case!)]
fn a_resumed_run_repeats_what_failed_what_was_undone_and_what_it_reads() {
    let here = scenario(
        r#"step("plain", []);
        task("value", || { print("value"); 7 });
        task("undone", || { print("undone"); defer(|| ()); });
        step("on-undone", ["undone"]);
        task("checks", || { print("checks"); expect("it holds", file_exists("first")); });
        task("end", ["plain", "value", "on-undone", "checks"], || {
            if file_exists("second") { print(`end-${result("value")}`) } else { fail("not yet") }
        });"#,
    );
    here.run("run s.rhai --out one").exits(1);
    here.write("first", "");
    assert_eq!(
        printed(here.run("run s.rhai --resume one --out two --format json"), 1),
        "checks on-undone undone value"
    );
    here.write("second", "");
    assert_eq!(
        printed(here.run("run s.rhai --resume two --out three --format json"), 0),
        "end-7 on-undone undone value"
    );
    here.run("run s.rhai --resume three").exits(2).says(&["each has passed"]);

    here.write("other.rhai", here.read("s.rhai"))
        .run("run other.rhai --resume one")
        .exits(2)
        .says(&["its scenario was"]);
    here.run("run s.rhai --resume nowhere").exits(2).says(&["holds no run"]);
    here.write(
        "one/events.jsonl",
        here.read("one/events.jsonl").replace("\"cluster\":\"none\"", "\"cluster\":\"prod\""),
    );
    here.run("run s.rhai --resume one").exits(2).says(&["its cluster was \"prod\""]);
}

#[apply(case!)]
fn guards_report_all_their_problems_and_then_neither_ask_nor_let_a_task_start() {
    let here = scenario(
        r#"guard("one", || { problem("first"); problem("second"); }); guard("two", || problem("third"));
        guard("asks", || { confirm("Sure?"); print("asked"); }); step("a", []);"#,
    );
    for flags in ["", "--yes --keep-going"] {
        let ran = here.run(&format!("run s.rhai {flags}")).exits(2);
        ran.says(&["first", "second", "third"]).never_says(&["Sure?", "asked", "a: started"]);
    }
    here.task(r#"problem("x")"#).exits(2).says(&["belongs in a guard"]);
}

/// Each file is a suite, and each of its tasks a test.
#[apply(case!)]
fn the_bundled_rhai_passes_its_unit_tests() {
    let (here, mut checks) = (Workspace::new(), 0);
    for suite in std::fs::read_dir(source("tests/rhai")).unwrap().map(|entry| entry.unwrap().path()) {
        let ran = here.run(&format!("run {} --keep-going --format json", suite.display())).exits(0);
        checks += ran.json()["checks"].as_array().unwrap().len();
    }
    assert!(checks > 60, "{checks}");
}
