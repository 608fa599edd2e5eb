//! What a run amounts to: its verdict, exit code and times, folded from its events.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use crate::error::Result;
use crate::event::{
    Change, Check, Event, FORMAT_VERSION, FaultResult, Kind, Outcome, RunInfo, Sink, Verdict,
};
use crate::paths;

pub const FILE_NAME: &str = "verdict.json";

#[derive(Clone, Serialize)]
pub struct TaskRecord {
    pub name: String,
    /// `None` while it runs.
    pub outcome: Option<Outcome>,
    pub started_ms: u64,
    pub duration_ms: u64,
    pub detail: String,
}

#[derive(Default)]
pub struct Summary {
    pub info: RunInfo,
    pub tasks: Vec<TaskRecord>,
    pub checks: Vec<Check>,
    pub faults: Vec<FaultResult>,
    pub changes: Vec<Change>,
    pub listed: Vec<String>,
    pub output: Vec<String>,
    pub signal: Option<u8>,
    pub elapsed_ms: u64,
    is_finished: bool,
    /// Kept current as the run goes, so that a killed run leaves a verdict too.
    verdict_file: Option<PathBuf>,
}

impl Summary {
    pub fn new(verdict_file: Option<PathBuf>) -> Self {
        Self { verdict_file, ..Self::default() }
    }

    /// The scenario's own checks, and one for each thing that kept the run from passing.
    pub fn all_checks(&self) -> Vec<Check> {
        let of_tasks = self.tasks.iter().filter_map(|task| {
            let verdict = match task.outcome? {
                Outcome::Failed => Verdict::Fail,
                Outcome::Error | Outcome::Inconclusive => Verdict::Inconclusive,
                _ => return None,
            };
            Some(Check { name: format!("task {}", task.name), verdict, detail: task.detail.clone() })
        });
        let cut_short = match self.signal {
            Some(signal) => Some(format!("signal {signal} interrupted it")),
            None => (!self.is_finished).then(|| "it is still running, or was killed".into()),
        };
        let of_run = cut_short.map(|detail| Check {
            name: "the run finishes".into(),
            verdict: Verdict::Inconclusive,
            detail,
        });
        self.checks.iter().cloned().chain(of_tasks).chain(of_run).collect()
    }

    pub fn verdict(&self) -> Verdict {
        let checks = self.all_checks().into_iter().map(|check| check.verdict);
        checks.chain(self.faults.iter().map(|fault| fault.verdict)).max().unwrap_or(Verdict::Pass)
    }

    pub fn exit_code(&self) -> u8 {
        let has_error = self.tasks.iter().any(|task| task.outcome == Some(Outcome::Error));
        match (self.signal, self.verdict()) {
            (Some(signal), _) => 128 + signal,
            (_, Verdict::Fail) => 1,
            _ if has_error => 2,
            (_, Verdict::Inconclusive) => 3,
            (_, Verdict::Pass) => 0,
        }
    }

    /// The chain of tasks that ended last, each with the one that held it up the longest.
    pub fn critical_path(&self) -> Vec<&TaskRecord> {
        let by_name: BTreeMap<&String, &TaskRecord> =
            self.tasks.iter().map(|task| (&task.name, task)).collect();
        let latest = |names: &mut dyn Iterator<Item = &String>| {
            names
                .filter_map(|name| by_name.get(name).copied())
                .max_by_key(|task| task.started_ms + task.duration_ms)
        };
        let was_cancelled =
            |name: &String| by_name.get(name).is_some_and(|task| task.outcome == Some(Outcome::Cancelled));
        let last = latest(&mut self.info.tasks.keys().filter(|name| !was_cancelled(name)));
        let path = std::iter::successors(last, |task| latest(&mut self.info.tasks[&task.name].iter()));
        let mut path: Vec<_> = path.filter(|task| task.outcome != Some(Outcome::Skipped)).collect();
        path.reverse();
        path
    }

    /// The content of `verdict.json`.
    pub fn document(&self) -> Value {
        json!({
            "version": FORMAT_VERSION,
            "verdict": self.verdict(),
            "checks": self.all_checks(),
            "faults": self.faults,
            "scenario": self.info.scenario,
            "duration_ms": self.elapsed_ms,
            "tasks": self.tasks,
            "critical_path": self.critical_path().iter().map(|task| &task.name).collect::<Vec<_>>(),
        })
    }

    pub fn write_verdict(&self) -> Result<()> {
        let write = |path: &PathBuf| paths::write(path, format!("{:#}\n", self.document()).as_bytes());
        self.verdict_file.iter().try_for_each(write)
    }

    fn running_task(&mut self, event: &Event) -> &mut TaskRecord {
        let name = event.task.clone().unwrap_or_default();
        let running = self.tasks.iter().rposition(|task| task.name == name && task.outcome.is_none());
        let index = running.unwrap_or_else(|| {
            let started_ms = event.elapsed_ms;
            self.tasks.push(TaskRecord {
                name,
                outcome: None,
                started_ms,
                duration_ms: 0,
                detail: String::new(),
            });
            self.tasks.len() - 1
        });
        &mut self.tasks[index]
    }
}

impl Sink for Summary {
    fn accept(&mut self, event: &Event) {
        self.elapsed_ms = event.elapsed_ms;
        match event.kind.clone() {
            Kind::RunStarted(info) => self.info = info,
            Kind::TaskStarted => _ = self.running_task(event),
            Kind::TaskFinished { outcome, detail } => {
                let task = self.running_task(event);
                (task.outcome, task.detail) = (Some(outcome), detail);
                task.duration_ms = event.elapsed_ms - task.started_ms;
            }
            Kind::Checked(check) => self.checks.push(check),
            Kind::FaultStarted { name, node } => self.faults.push(FaultResult::unjudged(name, node)),
            Kind::FaultJudged(result) => {
                let is_open = |fault: &&mut FaultResult| {
                    **fault == FaultResult::unjudged(result.name.clone(), result.node.clone())
                };
                if let Some(open) = self.faults.iter_mut().rfind(is_open) {
                    *open = result;
                }
            }
            Kind::Interrupted { signal } => self.signal = Some(signal),
            Kind::RunFinished => self.is_finished = true,
            Kind::Changed(change) => return self.changes.push(change),
            Kind::Listed { step } => return self.listed.push(step),
            Kind::Output { text } => return self.output.push(text),
            Kind::Undone { what } => return self.output.push(format!("undone: {what}")),
            _ => return,
        }
        // What passes can wait for the next write. A failure to write shows at the end of the run.
        let is_routine = matches!(
            event.kind,
            Kind::TaskStarted
                | Kind::TaskFinished { outcome: Outcome::Passed | Outcome::Skipped, .. }
                | Kind::Checked(Check { verdict: Verdict::Pass, .. })
        );
        if !is_routine {
            self.write_verdict().ok();
        }
    }
}
