//! `verdict.json`. It is kept current as the run goes, so that a killed run leaves one too.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::cause;
use super::summary::Summary;
use crate::base::error::Result;
use crate::base::paths;
use crate::event::{FORMAT_VERSION, Kind, Outcome, Verdict};

pub const FILE_NAME: &str = "verdict.json";

/// Up to this many entries, it is written at every event that matters.
const SMALL: usize = 200;

pub struct VerdictFile {
    directory: PathBuf,
    unwritten_events: usize,
    has_failed: bool,
}

pub fn document(summary: &Summary) -> Value {
    json!({
        "version": FORMAT_VERSION,
        "verdict": summary.verdict(),
        "checks": summary.all_checks(),
        "faults": summary.faults.iter().map(|fault| &fault.result).collect::<Vec<_>>(),
        "first_cause": cause::first(summary).map(|cause| cause.document(summary)),
        "replay": summary.replay(),
        "scenario": summary.info.scenario,
        "duration_ms": summary.elapsed_ms,
        "tasks": summary.tasks,
        "left_out": summary.info.left_out,
        "critical_path": summary.critical_path().iter().map(|task| &task.name).collect::<Vec<_>>(),
    })
}

pub fn write(summary: &Summary, directory: &Path) -> Result<()> {
    paths::write(&directory.join(FILE_NAME), format!("{:#}\n", document(summary)).as_bytes())
}

impl VerdictFile {
    pub fn in_directory(directory: PathBuf) -> Self {
        Self { directory, unwritten_events: 0, has_failed: false }
    }

    /// The first failure is written at once. Otherwise a large verdict waits until it has grown by a share
    /// of its size, so that all writes together stay in proportion to the last.
    pub fn keep_current(&mut self, summary: &Summary, kind: &Kind) {
        if !matters(kind) {
            return;
        }
        let entries = summary.tasks.len() + summary.checks.len() + summary.faults.len();
        let is_first_failure = !self.has_failed && cause::objection(kind) == Some(Verdict::Fail);
        self.has_failed |= is_first_failure;
        self.unwritten_events += 1;
        if is_first_failure || entries <= SMALL || self.unwritten_events >= entries / 8 {
            self.unwritten_events = 0;
            // A failure to write shows at the end of the run.
            write(summary, &self.directory).ok();
        }
    }
}

/// A task or a check that passes can wait for the next write.
fn matters(kind: &Kind) -> bool {
    match kind {
        Kind::TaskFinished { outcome, .. } => !matches!(outcome, Outcome::Passed | Outcome::Skipped),
        Kind::Checked(check) => check.verdict != Verdict::Pass,
        Kind::RunStarted(_) | Kind::Replay { .. } | Kind::Interrupted { .. } | Kind::RunFinished => true,
        Kind::FaultStarted { .. } | Kind::FaultJudged(_) | Kind::FaultRejudged(_) => true,
        _ => false,
    }
}
