//! Who is blamed for what happens inside a closure, and what counts as an answer.

use super::scenario;
use crate::support::{Workspace, source};

const LAB_FAILS: &str = r#"eventually("x", || false, #{ timeout: "1ms" })"#;

#[apply(case!)]
fn a_mistake_in_any_closure_exits_2_and_fails_no_check() {
    let around = [
        "attempt(|| WORK)",
        "tolerate(|| WORK, |_| 0)",
        r#"check("c", || WORK)"#,
        r#"retry(|| WORK, #{ pause: "1h" })"#,
        r#"eventually("x", || WORK)"#,
        r#"settled("x", || 1, |_| WORK)"#,
        r#"bounds::holds("c", "BOUND", |_| WORK)"#,
        "parallel([|| 1, || WORK])",
        "defer(|| WORK)",
        "[2, 1].sort(|_a, _b| WORK)",
        "[2, 1].order_by(|_a, _b| WORK)",
        "[2, 1].dedup(|_a, _b| WORK)",
        "tolerate(|| { try { WORK; } catch (error) { throw error; } })",
    ];
    let mistakes = ["#{}.typo", "[][3]", "() < 1", "lines(5)", "1 / 0"];
    for (call, mistake) in around.iter().zip(mistakes.iter().cycle()) {
        let body = call.replace("WORK", mistake);
        let text = format!(
            r#"import "lib/bounds" as bounds; setting("BOUND", seconds(1), ""); task("a", || {body});"#
        );
        scenario(&text, "").1.exits(2).never_says(&["FAIL", "trying again"]);
    }
}

#[apply(case!)]
fn attempt_catches_the_labs_failures_and_tolerate_also_errors() {
    for (work, attempted, tolerated) in [
        (LAB_FAILS, 0, 0),
        (r#"{ throw "x" }"#, 2, 0),
        (r#"read_file("absent")"#, 2, 0),
        (r#"fail("x")"#, 1, 1),
        (r#"refuse("x")"#, 2, 2),
        (r#"inconclusive("x")"#, 3, 3),
    ] {
        for (function, code) in [("attempt", attempted), ("tolerate", tolerated)] {
            let body = format!("print({function}(|| {work}, |error| `caught ${{error.message != \"\"}}`));");
            let ran = Workspace::new().task(&body).exits(code);
            assert_eq!(ran.stdout.contains("caught true\n"), code == 0, "{body}: {ran}");
        }
    }
}

#[apply(case!)]
fn check_records_how_its_work_ended_and_goes_on() {
    for (work, holds) in [("[]", true), (LAB_FAILS, false), ("1 > 2", false), (r#"pending("no")"#, false)] {
        let ran = Workspace::new().task(&format!(r#"print(`held: ${{check("c", || {work})}}`);"#));
        ran.exits(i32::from(!holds)).says(&[&format!("held: {holds}")]);
    }
}

#[apply(case!)]
fn eventually_waits_for_an_answer_that_holds_something() {
    let unready = r#"readiness(#{ apiVersion: "apps/v1", kind: "Deployment", metadata: #{ name: "a" } })"#;
    let eventually = |answer: &str, timeout: &str| {
        Workspace::new().task(&format!(r#"eventually("it", || {answer}, #{{ timeout: "{timeout}" }});"#))
    };
    for answer in ["[]", "#{}", r#""""#, r#"pending("soon")"#, unready] {
        eventually(answer, "1ms").exits(1).says(&["timed out after 1ms waiting for it"]);
    }
    eventually(r#"failed("never")"#, "1h").exits(1).says(&["it: never"]);
    eventually(r#"object("Pod", "a")"#, "1h").exits(2).says(&["a selection is no answer"]);
    for answer in ["0", "[1]", r#"ready("yes")"#] {
        eventually(answer, "1ms").exits(0);
    }
}

#[apply(case!)]
fn sorting_is_stable_and_refuses_an_answer_that_is_no_order() {
    let body = r#"let a = ["b1", "a2", "b3", "a4", "c5"]; a.sort(|x, y| x[0] < y[0]); print(a.join(""));
        a.dedup(|x, y| x[0] == y[0]); print(a.order(|x, y| y[0].to_int() - x[0].to_int()).join(""));"#;
    Workspace::new().task(body).exits(0).says(&["a2a4b1b3c5\nc5b1a2"]);
    Workspace::new()
        .task("[1.5, 0.5].sort(|x, y| x - y)")
        .exits(2)
        .says(&["expected a whole number or a flag"]);
}

#[apply(case!)]
fn a_named_task_must_have_something_to_do() {
    let text = r#"let on = setting("ON", false, ""); task("a", #{ when: on }, || 1); task("b", || 1);
        task("idle", ["a"]); task("mixed", ["a", "b"]);"#;
    for named in ["a", "b a", "idle"] {
        scenario(text, named).1.exits(2).says(&["is switched off", "when: on"]);
        scenario(text, &format!("{named} --set ON=true")).1.exits(0);
    }
    scenario(text, "mixed").1.exits(0);
    scenario(r#"task("a", #{ when: false }, || 1);"#, "").1.exits(2).says(&["has no task to run"]);
}

#[apply(case!)]
fn a_constant_is_its_own_files_wherever_a_closure_is_called() {
    let here = Workspace::new();
    here.write("other.rhai", "const NAME = \"other\"; fn run(work) { `${work.call()} ${global::NAME}` }");
    let own = r#"import "other" as other; const NAME = "é"; fn name() { global::NAME }
        task("a", || print(other::run(|| "é" + global::NAME + name() + #{ global: 1 }.global)));"#;
    here.write("s.rhai", own).run("run s.rhai").exits(0).says(&["ééé1 other"]);
    here.write("s.rhai", "const A = 1; fn f() { global::B }")
        .run("check s.rhai")
        .exits(2)
        .says(&["no constant B"]);
}

#[apply(case!)]
fn no_bundled_script_catches_its_own_mistakes() {
    for file in walkdir::WalkDir::new(source("scenarios")).into_iter().map(Result::unwrap) {
        if file.path().extension().is_some_and(|extension| extension == "rhai") {
            let text = std::fs::read_to_string(file.path()).unwrap();
            assert!(!text.contains("try {"), "{}: use attempt, tolerate or check", file.path().display());
        }
    }
}
