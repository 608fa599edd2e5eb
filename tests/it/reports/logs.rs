//! Logs that were cut off, converted, damaged or written by a later labrig.

use serde_json::json;

use super::written::Log;
use crate::support::Workspace;

fn log(verdict: &str) -> String {
    Log::new("s", json!({})).check(1, "größe", verdict).finish(2).text()
}

#[apply(case!)]
fn half_a_last_line_is_a_killed_run() {
    let here = Workspace::new();
    for (verdict, code, ends_as) in [("pass", 3, "inconclusive"), ("fail", 1, "fail")] {
        let log = log(verdict);
        here.write("run/events.jsonl", &log[..log.len() - 20]);
        here.run("report run").exits(code).says(&["is cut off"]);
        assert_eq!(here.json("run/verdict.json")["verdict"], ends_as);
    }
}

#[apply(case!)]
fn a_log_may_have_passed_through_an_editor() {
    let here = Workspace::new();
    let edited = format!("\u{feff}{}", log("pass").replace('\n', "\r\n\r\n").trim_end());
    here.write("run/events.jsonl", edited).run("report run").exits(0).says(&["PASS größe"]);
}

#[apply(case!)]
fn what_cannot_be_read_is_named_and_nothing_is_written() {
    let (here, good) = (Workspace::new(), log("pass"));
    for (log, complaint) in [
        (good.replace("\"pass\"", "\"fine\""), "line 2 is damaged: unknown variant `fine`"),
        (good.replace("\"elapsed_ms\":1,", "\"elapsed_ms\":-1,"), "line 2 is damaged"),
        (good.clone() + "{\"at\n", "line 4 is damaged"),
        (good.repeat(2), "line 4 starts a second run"),
        (good.split_once('\n').unwrap().1.into(), "line 1 is not the start of a run"),
        ("{\"version\":2,\"labrig\":\"9.0.0\"}\n".into(), "format version 2, written by labrig 9.0.0"),
        (String::new(), "no whole event"),
    ] {
        here.write("run/events.jsonl", log).run("report run").exits(2).says(&["events.jsonl", complaint]);
        assert!(!here.path("run/verdict.json").exists());
    }
    here.run("report nowhere").exits(2).says(&["nowhere holds no run"]);
}

#[apply(case!)]
fn a_cycle_of_tasks_ends_the_critical_path() {
    let here = Workspace::new();
    let mut log = Log::new("s", json!({"a": ["b"], "b": ["a"]}));
    log.task("a", 0, 5, "passed").task("b", 5, 9, "passed").finish(9).save(&here, "run");
    assert_eq!(here.run("report run --format json").exits(0).json()["critical_path"], json!(["a", "b"]));
}
