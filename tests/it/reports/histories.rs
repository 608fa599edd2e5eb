//! Faults, samples and gaps over time: the first cause, the chart, and twelve hours of them.

use serde_json::json;

use super::parsed::{Page, values};
use super::written::Log;
use crate::support::{Workspace, is_full};

/// An observer's clock has nothing to do with the run's.
const EPOCH_MS: u64 = 1_700_000_000_000;

#[apply(case!)]
fn the_first_cause_is_the_earliest_failure_with_the_faults_near_it() {
    let (here, mut log) = (Workspace::new(), Log::new("soak", json!({})));
    log.check(500, "a doubt", "inconclusive");
    log.inject(1000, "s01", "long-ago").judge(2000, "s01", "long-ago", "pass", 0);
    log.inject(300_000, "s02", "before").judge(310_000, "s02", "before", "pass", 0);
    log.inject(320_000, "s03", "twin").inject(321_000, "s04", "twin");
    log.check(330_000, "no stray outage", "fail");
    log.judge(340_000, "s03", "twin", "fail", 3).judge(341_000, "s04", "twin", "pass", 4);
    log.inject(350_000, "s05", "later").add(
        351_000,
        "",
        json!({"event": "replay", "command": "labrig again"}),
    );
    log.save(&here, "run");
    let verdict = here.run("report run --format json").exits(1).json();
    assert_eq!(
        (&verdict["first_cause"]["name"], &verdict["replay"]),
        (&json!("no stray outage"), &json!("labrig again"))
    );
    let near = verdict["first_cause"]["faults"].as_array().unwrap().iter();
    let near: Vec<_> = near.map(|fault| json!([fault["task"], fault["was_open"]])).collect();
    assert_eq!(json!(near), json!([["s04", true], ["s03", true], ["s02", false]]));
    let verdicts: Vec<_> =
        verdict["faults"].as_array().unwrap().iter().map(|fault| &fault["verdict"]).collect();
    assert_eq!(verdicts, ["pass", "pass", "fail", "pass", "inconclusive"]);
}

#[apply(case!)]
fn an_outage_is_drawn_when_it_happened_and_a_gap_is_none() {
    let (here, mut log) = (Workspace::new(), Log::new("soak", json!({})));
    for at_ms in (0..100_000).step_by(100).filter(|at_ms| !(60_000..80_000).contains(at_ms)) {
        // The first half comes late in one batch, and twice. After the gap the guest has a new clock.
        let own_ms = if at_ms < 80_000 { EPOCH_MS + at_ms } else { at_ms - 80_000 };
        let ok = !(20_000..30_000).contains(&at_ms) && !(59_000..60_000).contains(&at_ms) && at_ms != 90_000;
        log.sample(at_ms.max(50_000) + 5, "guest", own_ms, ok);
        if at_ms < 50_000 {
            log.sample(50_050, "guest", own_ms, ok);
        }
    }
    log.add(80_000, "", json!({"event": "gap", "what": "the API server is away", "since_ms": 60_000}));
    log.finish(100_000).save(&here, "run");
    here.run("report run").exits(0);

    let (metrics, page) = (here.read("run/metrics.prom"), Page::parse(&here.read("run/report.html")));
    assert_eq!(values(&metrics, "labrig_probe_requests"), [800.0]);
    assert_eq!(values(&metrics, "labrig_probe_outage_seconds"), [11.005]);
    assert_eq!(values(&metrics, "labrig_gap_seconds"), [20.0]);
    let rounded = |class| -> Vec<_> {
        page.bars(class)[0].iter().map(|(left, right)| (left.round(), right.round())).collect()
    };
    assert_eq!(rounded("bad"), [(20.0, 30.0), (59.0, 60.0), (90.0, 90.0)]);
    assert_eq!(rounded("blind"), [(60.0, 80.0)]);
    assert!(rounded("good").iter().all(|(left, right)| *right <= 60.0 || *left >= 80.0));
}

#[apply(case!)]
fn twelve_hours_make_a_small_report_that_shows_one_lost_request() {
    const HOURS_MS: u64 = 12 * 3_600_000;
    const STEP_MS: u64 = HOURS_MS / 400;
    const LOST_MS: u64 = HOURS_MS / 4 + 60_000;
    // The page's size does not depend on the rate, and an unoptimised build reads slowly.
    let period_ms = if is_full() { 100 } else { 2000 };
    let (here, mut log) = (Workspace::new(), Log::new("soak", json!({})));
    for at_ms in (0..HOURS_MS).step_by(period_ms) {
        log.sample(at_ms + 5, "hit", EPOCH_MS + at_ms, !(2000..12_000).contains(&(at_ms % STEP_MS)));
        log.sample(at_ms + 5, "spared", EPOCH_MS + at_ms, at_ms != LOST_MS);
        log.sample(at_ms + 5, "third", at_ms, true);
    }
    for step in 0..400 {
        let (task, at_ms) = (format!("s{step}-agent-kill"), step * STEP_MS + 2000);
        let verdict = if step > 100 && step % 10 == 0 { "fail" } else { "pass" };
        log.task(&task, at_ms, at_ms + 30_000, "passed").inject(at_ms, &task, "agent-kill");
        log.judge(at_ms + 30_000, &task, "agent-kill", verdict, 10_000);
        for change in 0..20 {
            let (signal, health) = (format!("signal {}", change / 4), ["red", "green"][change as usize % 2]);
            let reading =
                json!({"event": "signalled", "signal": signal, "health": health, "detail": task.repeat(9)});
            log.add(at_ms + change * 1000, "", reading);
        }
    }
    log.check(LOST_MS + 3000, "no stray outage", "fail").finish(HOURS_MS).save(&here, "run");
    here.run("report run").exits(1).says(&["faults: 29 failed, 371 passed"]).never_says(&["PASS fault"]);

    let html = here.read("run/report.html");
    assert!(html.len() < 2_000_000, "{}", html.len());
    assert!(here.read("run/report.md").len() < 65_536);
    assert_eq!(here.json("run/verdict.json")["faults"].as_array().unwrap().len(), 400);
    assert_eq!(values(&here.read("run/metrics.prom"), "labrig_probe_outage_seconds")[0], 4000.0);
    // Eight lanes to a chart: first the close-up of the first cause, then the whole run.
    let lanes = Page::parse(&html).bars("bad");
    let [(left, right)] = lanes[9][..] else { panic!("{:?}", lanes[9]) };
    assert!(left < 25.2 && right > 25.1 && right - left < 0.3, "{left} {right}");
    // The close-up begins 15 s before the fault that had ended, and ends a minute after the check.
    let [(left, _)] = lanes[1][..] else { panic!("{:?}", lanes[1]) };
    assert!((left - 73.0 / 136.0 * 100.0).abs() < 0.5, "{left}");
}

#[apply(case!)]
fn a_log_passes_only_if_each_task_that_was_asked_for_ended_well() {
    for (outcome, code) in
        [(Some("passed"), 0), (Some("skipped"), 0), (Some("cancelled"), 3), (Some("unknown"), 3), (None, 3)]
    {
        let (here, mut log) = (Workspace::new(), Log::new("s", json!({"first": [], "second": ["first"]})));
        log.task("first", 0, 1, "passed");
        if let Some(outcome) = outcome {
            log.task("second", 1, 2, outcome);
        }
        log.finish(2).save(&here, "run");
        let ran = here.run("report run").exits(code);
        assert_eq!(ran.stdout.contains("the task second did not run to its end"), code == 3, "{ran}");
    }
}

#[apply(case!)]
fn the_chart_shows_how_a_signal_ended() {
    let (here, mut log) = (Workspace::new(), Log::new("s", json!({})));
    for (at_ms, health) in [(0, "green"), (30_000, "red"), (40_000, "green")] {
        log.add(
            at_ms,
            "soak",
            json!({"event": "signalled", "signal": "web", "health": health, "detail": ""}),
        );
    }
    log.task("soak", 0, 80_000, "passed").finish(80_000).save(&here, "run");
    here.run("report run").exits(0);
    assert!(here.read("run/report.html").contains(">1:10<"), "the axis ends at the last change");
}
