//! `junit.xml`: a suite each for the checks, the faults and the tasks.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use quick_junit::{NonSuccessKind, Property, Report, TestCase, TestCaseStatus, TestSuite};

use super::wording;
use crate::base::error::{Context, Result};
use crate::base::text;
use crate::event::Verdict;
use crate::report::fold::story::Story;
use crate::report::fold::summary::{RUN_FINISHES, Summary};

struct Case<'a> {
    name: String,
    task: &'a str,
    /// `None` is skipped.
    verdict: Option<Verdict>,
    detail: String,
    duration_ms: u64,
}

pub fn render(story: &Story) -> Result<String> {
    let summary = &story.summary;
    let mut report = Report::new(xml_text(&summary.info.scenario));
    report.timestamp = story.started.to_string().parse().ok();
    report.set_time(Duration::from_millis(summary.elapsed_ms));
    for (name, cases) in [("checks", checks(summary)), ("faults", faults(summary)), ("tasks", tasks(summary))]
    {
        if !cases.is_empty() {
            report.add_test_suite(suite(summary, name, cases));
        }
    }
    report.to_string().context("junit.xml")
}

fn checks(summary: &Summary) -> Vec<Case<'_>> {
    let case = |name: &str, task, verdict, detail| Case {
        name: name.into(),
        task,
        verdict: Some(verdict),
        detail,
        duration_ms: 0,
    };
    let own = summary.checks.iter().map(|record| {
        case(&record.check.name, record.task.as_str(), record.check.verdict, record.check.detail.clone())
    });
    own.chain(summary.cut_short().map(|why| case(RUN_FINISHES, "", Verdict::Inconclusive, why))).collect()
}

fn faults(summary: &Summary) -> Vec<Case<'_>> {
    let cases = summary.faults.iter().map(|fault| Case {
        name: fault.title(),
        task: &fault.task,
        verdict: Some(fault.result.verdict),
        detail: [std::slice::from_ref(&fault.result.detail), &fault.result.findings].concat().join("\n"),
        duration_ms: fault.judged_ms.unwrap_or(summary.elapsed_ms) - fault.started_ms,
    });
    cases.collect()
}

fn tasks(summary: &Summary) -> Vec<Case<'_>> {
    let begun = summary.tasks.iter().map(|task| Case {
        name: task.name.clone(),
        task: "",
        verdict: if task.outcome.is_none() { Some(Verdict::Inconclusive) } else { task.verdict() },
        detail: match task.verdict() {
            None if task.detail.is_empty() => task.state(),
            _ => task.detail.clone(),
        },
        duration_ms: task.duration_ms,
    });
    let names: BTreeSet<_> = summary.tasks.iter().map(|task| &task.name).collect();
    let others = summary.info.tasks.keys().filter(|name| !names.contains(name)).map(|name| Case {
        name: name.clone(),
        task: "",
        verdict: None,
        detail: "not started".into(),
        duration_ms: 0,
    });
    begun.chain(others).collect()
}

fn suite(summary: &Summary, name: &str, cases: Vec<Case>) -> TestSuite {
    let mut suite = TestSuite::new(xml_text(&format!("{}.{name}", summary.info.scenario)));
    suite.add_property(Property::new("replay", xml_text(summary.replay())));
    let mut seen = BTreeMap::<_, usize>::new();
    for case in cases {
        // Readers of this format keep one result for each name.
        let name =
            match seen.entry((case.task, case.name.clone())).and_modify(|count| *count += 1).or_insert(1) {
                1 => case.name,
                count => format!("{} ({count})", case.name),
            };
        let mut status = match case.verdict {
            Some(Verdict::Pass) => TestCaseStatus::success(),
            Some(Verdict::Fail) => TestCaseStatus::non_success(NonSuccessKind::Failure),
            // As a skip it would count as green.
            Some(Verdict::Inconclusive) => TestCaseStatus::non_success(NonSuccessKind::Error),
            None => TestCaseStatus::skipped(),
        };
        status.set_message(xml_text(text::first_line(&case.detail))).set_description(xml_text(&case.detail));
        let mut test = TestCase::new(xml_text(&name), status);
        let dot = if case.task.is_empty() { "" } else { "." };
        test.set_classname(format!("{}{dot}{}", suite.name.as_str(), xml_text(case.task)));
        test.set_time(Duration::from_millis(case.duration_ms));
        if case.verdict == Some(Verdict::Pass) && !case.detail.is_empty() {
            test.set_system_out(xml_text(&case.detail));
        }
        suite.add_test_case(test);
    }
    suite
}

/// The writer would drop a tab, and the text that follows an escape character.
fn xml_text(text: &str) -> String {
    wording::clean(text).replace('\t', " ")
}
