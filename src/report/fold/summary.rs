//! What a run amounts to: its verdict, exit code and times, folded from its events.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::record::Record;
use super::records::{CheckRecord, FaultRecord, TaskRecord};
use crate::base::error::Result;
use crate::event::{Change, Check, Event, Evidence, FaultResult, Kind, Outcome, RunInfo, Sink, Verdict, log};

/// The check that a killed or interrupted run does not pass.
pub const RUN_FINISHES: &str = "the run finishes";

#[derive(Default)]
pub struct Summary {
    pub info: RunInfo,
    pub tasks: Vec<TaskRecord>,
    pub checks: Vec<CheckRecord>,
    pub faults: Vec<FaultRecord>,
    pub changes: Vec<Change>,
    pub listed: Vec<String>,
    pub output: Vec<String>,
    pub record: Record,
    pub evidence: Vec<Evidence>,
    pub signal: Option<u8>,
    pub interrupted_ms: Option<u64>,
    pub elapsed_ms: u64,
    pub is_finished: bool,
    replay: Option<String>,
    running_tasks: BTreeMap<String, Vec<usize>>,
    /// By task and name.
    open_faults: BTreeMap<(String, String), Vec<usize>>,
}

impl Summary {
    pub fn read(directory: &Path) -> Result<Self> {
        let mut summary = Self::default();
        log::read(directory, &mut summary)?;
        Ok(summary)
    }

    /// Much faster, and it overlooks damage within a sample.
    pub fn skim(directory: &Path) -> Result<Self> {
        let mut summary = Self::default();
        log::skim(directory, &mut summary)?;
        Ok(summary)
    }

    /// No event follows: what still runs has run until now.
    pub fn close(&mut self) {
        for task in self.tasks.iter_mut().filter(|task| task.outcome.is_none()) {
            task.duration_ms = self.elapsed_ms - task.started_ms;
        }
    }

    /// The command that shows this run again.
    pub fn replay(&self) -> &str {
        self.replay.as_deref().unwrap_or(&self.info.command)
    }

    /// The scenario's own checks, and one for each thing that kept the run from passing.
    pub fn all_checks(&self) -> Vec<Check> {
        let of_tasks = self.tasks.iter().filter_map(|task| {
            let verdict = task.verdict().filter(|verdict| *verdict != Verdict::Pass)?;
            Some(Check { name: format!("task {}", task.name), verdict, detail: task.detail.clone() })
        });
        let of_run = self.cut_short().map(|detail| Check {
            name: RUN_FINISHES.into(),
            verdict: Verdict::Inconclusive,
            detail,
        });
        self.checks.iter().map(|record| record.check.clone()).chain(of_tasks).chain(of_run).collect()
    }

    /// Why the run did not reach its end.
    pub fn cut_short(&self) -> Option<String> {
        match self.signal {
            Some(signal) => Some(format!("signal {signal} interrupted it")),
            None if !self.is_finished => Some("it is still running, or was killed".into()),
            None => self.unproven_task().map(|name| format!("the task {name} did not run to its end")),
        }
    }

    /// A task that was asked for, or started, and has not ended well, where no other result says why.
    fn unproven_task(&self) -> Option<&String> {
        let checks = self.checks.iter().map(|record| record.check.verdict);
        let faults = self.faults.iter().map(|fault| fault.result.verdict);
        let mut verdicts = checks.chain(faults).chain(self.tasks.iter().filter_map(TaskRecord::verdict));
        if verdicts.any(|verdict| verdict != Verdict::Pass) {
            return None;
        }
        let has_ended_well = |task: &&TaskRecord| match task.outcome {
            Some(Outcome::Passed | Outcome::Skipped) => true,
            outcome => self.info.is_plan && outcome == Some(Outcome::Unknown),
        };
        let started: BTreeSet<&String> = self.tasks.iter().map(|task| &task.name).collect();
        let unended = self.tasks.iter().find(|task| !has_ended_well(task)).map(|task| &task.name);
        unended.or_else(|| self.info.tasks.keys().find(|name| !started.contains(name)))
    }

    pub fn verdict(&self) -> Verdict {
        let checks = self.all_checks().into_iter().map(|check| check.verdict);
        checks.chain(self.faults.iter().map(|fault| fault.result.verdict)).max().unwrap_or(Verdict::Pass)
    }

    pub fn exit_code(&self) -> u8 {
        self.signal.map_or_else(|| self.verdict_code(), |signal| signal.saturating_add(128))
    }

    /// The exit code, had there been no signal to report.
    pub fn verdict_code(&self) -> u8 {
        match self.verdict() {
            Verdict::Fail => 1,
            _ if self.tasks.iter().any(|task| task.outcome == Some(Outcome::Error)) => 2,
            Verdict::Inconclusive => 3,
            Verdict::Pass => 0,
        }
    }

    /// A line for each flag that kept tasks out of the run.
    pub fn omissions(&self) -> Vec<String> {
        let mut by_flag = BTreeMap::<_, Vec<&str>>::new();
        self.info.left_out.iter().for_each(|(task, flag)| by_flag.entry(flag).or_default().push(task));
        by_flag.iter().map(|(flag, tasks)| format!("{flag}: {}", tasks.join(", "))).collect()
    }

    /// The verdict as a report's first word.
    pub fn headline(&self) -> String {
        if self.verdict_code() == 2 { "ERROR".into() } else { self.verdict().to_string().to_uppercase() }
    }

    /// The chain of tasks that ended last, each with the one that held it up the longest.
    pub fn critical_path(&self) -> Vec<&TaskRecord> {
        let by_name: BTreeMap<&String, &TaskRecord> =
            self.tasks.iter().map(|task| (&task.name, task)).collect();
        let latest = |names: &mut dyn Iterator<Item = &String>| {
            names.filter_map(|name| by_name.get(name).copied()).max_by_key(|task| task.ended_ms())
        };
        let was_cancelled =
            |name: &String| by_name.get(name).is_some_and(|task| task.outcome == Some(Outcome::Cancelled));
        let last = latest(&mut self.info.tasks.keys().filter(|name| !was_cancelled(name)));
        let path = std::iter::successors(last, |task| latest(&mut self.info.tasks.get(&task.name)?.iter()));
        // A log that was edited may hold a cycle.
        let mut seen = BTreeSet::new();
        let path = path.take_while(|task| seen.insert(&task.name));
        let mut path: Vec<_> = path.filter(|task| task.outcome != Some(Outcome::Skipped)).collect();
        path.reverse();
        path
    }

    fn add_task(&mut self, name: String) -> usize {
        let started_ms = self.elapsed_ms;
        self.tasks.push(TaskRecord {
            name,
            outcome: None,
            started_ms,
            duration_ms: 0,
            detail: String::new(),
        });
        self.tasks.len() - 1
    }

    fn add_fault(&mut self, task: String, result: FaultResult) -> usize {
        self.faults.push(FaultRecord {
            result,
            task,
            what: String::new(),
            started_ms: self.elapsed_ms,
            injected_ms: None,
            lifted_ms: None,
            judged_ms: None,
        });
        self.faults.len() - 1
    }

    fn open_fault(&mut self, task: String, name: &str) -> Option<&mut FaultRecord> {
        self.faults.get_mut(*self.open_faults.get(&(task, name.into()))?.last()?)
    }

    fn judge_fault(&mut self, task: String, result: &FaultResult) {
        let open = self.open_faults.entry((task.clone(), result.name.clone())).or_default();
        // One task may run the same fault on several nodes at once.
        let position = open.iter().rposition(|&index| self.faults[index].result.node == result.node);
        let index = position.map(|position| open.remove(position)).or_else(|| open.pop());
        let index = index.unwrap_or_else(|| self.add_fault(task, result.clone()));
        (self.faults[index].result, self.faults[index].judged_ms) = (result.clone(), Some(self.elapsed_ms));
    }
}

impl Sink for Summary {
    fn accept(&mut self, event: &Event) {
        self.elapsed_ms = self.elapsed_ms.max(event.elapsed_ms);
        let (now, task) = (self.elapsed_ms, || event.task.clone().unwrap_or_default());
        match &event.kind {
            Kind::RunStarted(info) => {
                self.info = info.clone();
                self.record.begin(info);
            }
            Kind::Tested { facts } => self.record.add(facts, event.task.as_ref()),
            Kind::Saved(evidence) => self.evidence.push(evidence.clone()),
            Kind::TaskStarted => {
                let index = self.add_task(task());
                self.running_tasks.entry(task()).or_default().push(index);
            }
            Kind::TaskFinished { outcome, detail } => {
                let running = self.running_tasks.get_mut(&task()).and_then(Vec::pop);
                let index = running.unwrap_or_else(|| self.add_task(task()));
                let task = &mut self.tasks[index];
                (task.outcome, task.detail) = (Some(*outcome), detail.clone());
                task.duration_ms = now - task.started_ms;
            }
            Kind::Checked(check) => {
                self.checks.push(CheckRecord { check: check.clone(), task: task(), at_ms: now })
            }
            Kind::FaultStarted { name, node } => {
                let index = self.add_fault(task(), FaultResult::unjudged(name.clone(), node.clone()));
                self.open_faults.entry((task(), name.clone())).or_default().push(index);
            }
            Kind::FaultInjected { name, what } => {
                if let Some(fault) = self.open_fault(task(), name).filter(|fault| fault.injected_ms.is_none())
                {
                    (fault.injected_ms, fault.what) = (Some(now), what.clone());
                }
            }
            Kind::FaultLifted { name, .. } => {
                self.open_fault(task(), name).into_iter().for_each(|fault| fault.lifted_ms = Some(now));
            }
            Kind::FaultJudged(result) => self.judge_fault(task(), result),
            Kind::FaultRejudged(result) => {
                let is_it =
                    |fault: &&mut FaultRecord| fault.task == task() && fault.result.name == result.name;
                if let Some(fault) = self.faults.iter_mut().rfind(is_it) {
                    (fault.result, fault.judged_ms) = (result.clone(), Some(now));
                }
            }
            Kind::Replay { command } => self.replay = Some(command.clone()),
            Kind::Interrupted { signal } => (self.signal, self.interrupted_ms) = (Some(*signal), Some(now)),
            Kind::RunFinished => self.is_finished = true,
            Kind::Changed(change) => self.changes.push(change.clone()),
            Kind::Listed { step } => self.listed.push(step.clone()),
            Kind::Output { text } => self.output.push(text.clone()),
            Kind::Undone { what } => self.output.push(format!("undone: {what}")),
            _ => {}
        }
    }
}
