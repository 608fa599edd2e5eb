//! A task, a check and a fault, each with its times in milliseconds since the start of the run.

use serde::Serialize;

use crate::event::{Check, FaultResult, Outcome, Verdict};

#[derive(Clone, Serialize)]
pub struct TaskRecord {
    pub name: String,
    /// `None` while it runs.
    pub outcome: Option<Outcome>,
    pub started_ms: u64,
    pub duration_ms: u64,
    pub detail: String,
}

pub struct CheckRecord {
    pub check: Check,
    pub task: String,
    pub at_ms: u64,
}

pub struct FaultRecord {
    pub result: FaultResult,
    pub task: String,
    /// What was injected first.
    pub what: String,
    pub started_ms: u64,
    pub injected_ms: Option<u64>,
    pub lifted_ms: Option<u64>,
    pub judged_ms: Option<u64>,
}

impl TaskRecord {
    pub fn ended_ms(&self) -> u64 {
        self.started_ms.saturating_add(self.duration_ms)
    }

    /// `None` where the task says nothing about the lab.
    pub fn verdict(&self) -> Option<Verdict> {
        match self.outcome? {
            Outcome::Passed => Some(Verdict::Pass),
            Outcome::Failed => Some(Verdict::Fail),
            Outcome::Error | Outcome::Inconclusive => Some(Verdict::Inconclusive),
            Outcome::Skipped | Outcome::Cancelled | Outcome::Unknown => None,
        }
    }

    pub fn state(&self) -> String {
        self.outcome.map_or("unfinished".into(), |outcome| outcome.to_string())
    }
}

impl FaultRecord {
    /// `agent-kill on n1`.
    pub fn title(&self) -> String {
        let FaultResult { name, node, .. } = &self.result;
        if node.is_empty() { name.clone() } else { format!("{name} on {node}") }
    }

    pub fn begun_ms(&self) -> u64 {
        self.injected_ms.unwrap_or(self.started_ms)
    }
}
