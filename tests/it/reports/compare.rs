//! `labrig compare`.

use serde_json::{Value, json};

use super::written::Log;
use crate::support::Workspace;

fn names(changes: &Value) -> Vec<String> {
    let word = |value: &Value| value.as_str().unwrap().to_string();
    changes
        .as_array()
        .unwrap()
        .iter()
        .map(|change| word(&change["kind"]) + " " + &word(&change["name"]))
        .collect()
}

#[apply(case!)]
fn it_names_what_newly_fails_and_what_got_slower_beyond_noise() {
    let here = Workspace::new();
    let (mut before, mut after) = (Log::new("s", json!({})), Log::new("s", json!({})));
    for (task, before_ms, after_ms) in
        [("slow", 10_000, 12_000), ("tiny", 100, 900), ("long", 60_000, 70_000), ("quick", 9000, 3000)]
    {
        before.task(task, 0, before_ms, "passed");
        after.task(task, 0, after_ms, "passed");
    }
    before
        .task("broken", 0, 1000, "passed")
        .check(1, "old", "fail")
        .check(1, "mended", "fail")
        .check(1, "gone", "pass");
    after
        .task("broken", 0, 50_000, "failed")
        .check(1, "old", "fail")
        .check(1, "mended", "pass")
        .check(1, "new", "fail");
    for (log, outages) in [(&mut before, [5000, 5000, 60_000]), (&mut after, [9000, 9000, 1000])] {
        for outage_ms in outages {
            log.inject(5, "t", "kill").judge(5, "t", "kill", "pass", outage_ms);
        }
    }
    before.finish(70_000).save(&here, "before");
    after.finish(70_000).save(&here, "after");

    let found = here.run("compare before after --format json").exits(1).json();
    assert_eq!(names(&found["newly_failing"]), ["check new", "task broken"]);
    assert_eq!(names(&found["slower"]), ["outage kill", "task slow"]);
    assert_eq!(names(&found["faster"]), ["task quick"]);
    assert_eq!(names(&found["fixed"]), ["check mended"]);
    assert_eq!(names(&found["missing"]), ["check gone"]);
    here.run("compare before after").exits(1).says(&["Newly failing", "pass > fail", "10s > 12s", "+20%"]);
    here.run("compare after after").exits(0).says(&["Nothing newly fails"]);
    here.run("compare before nowhere").exits(2).says(&["nowhere holds no run"]);
}

#[apply(case!)]
fn a_run_that_was_killed_does_not_compare_as_well() {
    let here = Workspace::new();
    Log::new("s", json!({})).finish(1).save(&here, "before");
    Log::new("s", json!({})).save(&here, "after");
    here.run("compare before after").exits(3).says(&["the run finishes", "pass > inconclusive"]);
}

#[apply(case!)]
fn what_is_no_longer_judged_is_inconclusive_unless_that_is_allowed() {
    let here = Workspace::new();
    Log::new("s", json!({}))
        .check(1, "kept", "pass")
        .check(1, "dropped", "pass")
        .finish(1)
        .save(&here, "before");
    Log::new("s", json!({})).check(1, "kept", "pass").finish(1).save(&here, "after");
    here.run("compare before after")
        .exits(3)
        .says(&["No longer judged", "dropped"])
        .never_says(&["Nothing newly"]);
    here.run("compare before after --allow-missing").exits(0);
    here.run("compare after before").exits(0);
}
