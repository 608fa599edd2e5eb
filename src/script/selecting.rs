//! Which of a scenario's tasks a run takes, and which it leaves out.

use std::collections::BTreeSet;

use super::check::literals;
use super::loading::Scenario;
use crate::base::error::{Result, bail};
use crate::event::LeftOut;
use crate::run::Step;

#[derive(Default)]
pub struct Choice {
    /// None stands for all.
    pub tasks: Vec<String>,
    /// Without what they need.
    pub only: bool,
    pub skipped: Vec<String>,
    pub earlier: Option<Earlier>,
}

/// The run that is resumed.
pub struct Earlier {
    pub asked: Vec<String>,
    pub passed: BTreeSet<String>,
    /// The tasks whose work its clean-up has taken back.
    pub cleaned_up: BTreeSet<String>,
}

impl Scenario {
    /// A task that is named must have something to do.
    pub fn select(&self, choice: &Choice) -> Result<Vec<Step>> {
        choice.tasks.iter().try_for_each(|name| self.refuse_idle(name))?;
        if choice.only && choice.tasks.is_empty() {
            bail!("--only leaves out what the named tasks need: name at least one");
        }
        for name in &choice.skipped {
            if self.graph.tasks[self.graph.find(name)?].is_guard {
                bail!("{name:?} is a guard, which no run leaves out");
            }
            if choice.tasks.contains(name) {
                bail!("the task {name:?} is both named and skipped");
            }
        }
        let mut steps = match choice.earlier.as_ref().filter(|_| choice.tasks.is_empty()) {
            Some(earlier) => self.graph.select(&self.asked_again(earlier))?,
            None => self.graph.select(&choice.tasks)?,
        };
        let done = choice.earlier.as_ref().map(|earlier| self.done(earlier, &steps)).unwrap_or_default();
        for step in &mut steps {
            let spec = &self.graph.tasks[step.task];
            step.left_out = match () {
                () if spec.is_guard || spec.is_switched_off => None,
                () if done.contains(&step.task) => Some(LeftOut::Resume),
                () if choice.skipped.contains(&spec.name) => Some(LeftOut::Skip),
                () => (choice.only && !choice.tasks.contains(&spec.name)).then_some(LeftOut::Only),
            };
        }
        if !steps.iter().any(|step| self.has_work(step)) {
            let why = if choice.earlier.is_some() { ": each has passed in the run to resume" } else { "" };
            bail!("{} has no task to run{why}", self.origin());
        }
        Ok(steps)
    }

    fn has_work(&self, step: &Step) -> bool {
        let spec = &self.graph.tasks[step.task];
        !spec.is_guard && !spec.is_switched_off && step.left_out.is_none()
    }

    fn asked_again(&self, earlier: &Earlier) -> Vec<String> {
        earlier.asked.iter().filter(|name| self.graph.find(name).is_ok()).cloned().collect()
    }

    /// The tasks that have passed, and whose work and result no task of this run lacks.
    fn done(&self, earlier: &Earlier, steps: &[Step]) -> BTreeSet<usize> {
        let name = |task: usize| &self.graph.tasks[task].name;
        let all = || steps.iter().map(|step| step.task);
        let mut again: BTreeSet<usize> = all()
            .filter(|&task| !earlier.passed.contains(name(task)) && !self.graph.tasks[task].is_switched_off)
            .filter(|&task| !self.graph.tasks[task].is_guard)
            .collect();
        let read = literals::first_arguments(&self.interpreter.sources, &["result"]);
        let is_read = |task| read.iter().any(|(_, read)| read.as_ref().is_none_or(|read| read == name(task)));
        let was_undone = |task: usize| {
            let undone = all().filter(|&other| earlier.cleaned_up.contains(name(other)));
            undone.into_iter().any(|other| other == task || self.graph.needs(task, other))
        };
        let lapsed: Vec<usize> = all().filter(|&task| is_read(task) || was_undone(task)).collect();
        while let Some(&task) = lapsed.iter().find(|&&task| {
            !again.contains(&task) && again.iter().any(|&later| self.graph.is_before(task, later))
        }) {
            again.insert(task);
        }
        all().filter(|task| !again.contains(task)).collect()
    }

    fn refuse_idle(&self, name: &str) -> Result<()> {
        let Some(off) = self.why_idle(self.graph.find(name)?) else { return Ok(()) };
        let off = &self.declared.tasks[off];
        let subject = if off.spec.name == name { "it".into() } else { format!("{:?}", off.spec.name) };
        let switch = self.switches().remove(&off.spec.name);
        let switch = switch.map(|any| format!("; {} turns it on", any.join(" or "))).unwrap_or_default();
        let message =
            format!("the task {name:?} would do nothing: {subject} is switched off by its `when`{switch}");
        Err(self.interpreter.sources.error_at(off.position, message))
    }

    /// The task that is switched off: this one, or the first of a group in which all are.
    fn why_idle(&self, task: usize) -> Option<usize> {
        let declared = &self.declared.tasks[task];
        if declared.spec.is_switched_off || declared.body.is_some() {
            return declared.spec.is_switched_off.then_some(task);
        }
        let members = declared.spec.needs.iter().map(|name| self.why_idle(self.graph.find(name).ok()?));
        members.collect::<Option<Vec<_>>>()?.first().copied()
    }
}
