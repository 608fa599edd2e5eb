//! What kept a run from passing, in the order of time, and which faults were near.

use std::cmp::Reverse;

use serde_json::{Value, json};

use super::records::FaultRecord;
use super::summary::{RUN_FINISHES, Summary};
use crate::base::text;
use crate::event::{Kind, Outcome, Verdict};

/// A fault that ended longer before a failure is not named with it.
const JUST_BEFORE_MS: u64 = 120_000;
const MOST_SUSPECTS: usize = 5;

pub struct Problem<'a> {
    /// `check`, `fault`, `task` or `run`.
    pub kind: &'static str,
    pub name: &'a str,
    pub node: &'a str,
    pub verdict: Verdict,
    pub detail: String,
    pub task: &'a str,
    pub at_ms: u64,
}

pub struct Suspect<'a> {
    /// In the summary's faults.
    pub index: usize,
    pub fault: &'a FaultRecord,
    /// For how long it had been over. `None` if it was open.
    pub over_ms: Option<u64>,
    at_ms: u64,
}

/// The verdict that an event stands for, unless that is a pass.
pub fn objection(kind: &Kind) -> Option<Verdict> {
    let verdict = match kind {
        Kind::Checked(check) => check.verdict,
        Kind::FaultJudged(result) | Kind::FaultRejudged(result) => result.verdict,
        Kind::TaskFinished { outcome: Outcome::Failed, .. } => Verdict::Fail,
        Kind::TaskFinished { outcome: Outcome::Error | Outcome::Inconclusive, .. }
        | Kind::Interrupted { .. } => Verdict::Inconclusive,
        _ => Verdict::Pass,
    };
    (verdict != Verdict::Pass).then_some(verdict)
}

/// The failures from the earliest on, then what is inconclusive.
pub fn problems(summary: &Summary) -> Vec<Problem<'_>> {
    let of_run = summary.cut_short().map(|detail| Problem {
        kind: "run",
        name: RUN_FINISHES,
        node: "",
        verdict: Verdict::Inconclusive,
        detail,
        task: "",
        at_ms: summary.interrupted_ms.unwrap_or(summary.elapsed_ms),
    });
    let checks = summary.checks.iter().map(|record| Problem {
        kind: "check",
        name: &record.check.name,
        node: "",
        verdict: record.check.verdict,
        detail: record.check.detail.clone(),
        task: &record.task,
        at_ms: record.at_ms,
    });
    let faults = summary.faults.iter().map(|fault| Problem {
        kind: "fault",
        name: &fault.result.name,
        node: &fault.result.node,
        verdict: fault.result.verdict,
        detail: fault.result.detail.clone(),
        task: &fault.task,
        at_ms: fault.judged_ms.unwrap_or(summary.elapsed_ms),
    });
    let tasks = summary.tasks.iter().filter_map(|task| {
        Some(Problem {
            kind: "task",
            name: &task.name,
            node: "",
            verdict: task.verdict()?,
            detail: task.detail.clone(),
            task: &task.name,
            at_ms: task.ended_ms(),
        })
    });
    let all = of_run.into_iter().chain(checks).chain(faults).chain(tasks);
    let mut problems: Vec<_> = all.filter(|problem| problem.verdict != Verdict::Pass).collect();
    problems.sort_by_key(|problem| (Reverse(problem.verdict), problem.at_ms));
    problems
}

pub fn first(summary: &Summary) -> Option<Problem<'_>> {
    problems(summary).into_iter().next()
}

/// The faults that were open at a time, then those that had just ended, the latest first.
pub fn suspects(summary: &Summary, at_ms: u64) -> Vec<Suspect<'_>> {
    let near = summary.faults.iter().enumerate().filter_map(|(index, fault)| {
        // One that was judged without having landed may still have done harm.
        let begun_ms = fault.injected_ms.or(fault.judged_ms.map(|_| fault.started_ms))?;
        let over_ms =
            fault.judged_ms.filter(|judged_ms| *judged_ms < at_ms).map(|judged_ms| at_ms - judged_ms);
        (begun_ms <= at_ms && over_ms <= Some(JUST_BEFORE_MS)).then_some(Suspect {
            index,
            fault,
            over_ms,
            at_ms,
        })
    });
    let mut near: Vec<_> = near.collect();
    near.sort_by_key(|suspect| (suspect.over_ms, Reverse(suspect.fault.begun_ms())));
    near.truncate(MOST_SUSPECTS);
    near
}

impl Problem<'_> {
    pub fn title(&self) -> String {
        match self.kind {
            "run" => "The run did not finish".into(),
            "check" => self.name.into(),
            kind if self.node.is_empty() => format!("{kind} {}", self.name),
            kind => format!("{kind} {} on {}", self.name, self.node),
        }
    }

    pub fn document(&self, summary: &Summary) -> Value {
        let faults = suspects(summary, self.at_ms).into_iter().map(|Suspect { fault, over_ms, .. }| {
            let was_open = over_ms.is_none();
            json!({"name": fault.result.name, "node": fault.result.node, "task": fault.task, "was_open": was_open})
        });
        json!({
            "kind": self.kind,
            "name": self.name,
            "verdict": self.verdict,
            "detail": self.detail,
            "task": self.task,
            "at_ms": self.at_ms,
            "faults": faults.collect::<Vec<_>>(),
        })
    }
}

impl Suspect<'_> {
    /// How it stood to the failure.
    pub fn relation(&self) -> String {
        match (self.over_ms, self.fault.injected_ms) {
            (_, None) => "was not seen to land".into(),
            (Some(over_ms), _) => format!("ended {} before", text::millis(over_ms)),
            (None, Some(injected_ms)) => {
                format!("open, injected {} before", text::millis(self.at_ms - injected_ms))
            }
        }
    }
}
