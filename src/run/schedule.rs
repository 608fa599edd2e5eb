//! Starts each task on a thread of its own as soon as those before it have ended.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, mpsc};

use super::{Graph, Run, STACK_BYTES, Scope, Step};
use crate::base::error::{Blame, Context, Result};
use crate::event::{Kind, Outcome};

#[derive(Clone, Copy)]
pub struct Pace {
    /// How many tasks may run at once.
    pub jobs: usize,
    /// A task that does not pass holds back those that need it, and cancels no other.
    pub keeps_going: bool,
}

impl Run {
    /// Returns how each task ended, apart from those that the run never came to.
    /// After a guard that `has_only_problems`, the other guards still run.
    pub fn execute(
        self: &Arc<Self>,
        graph: &Graph,
        steps: &[Step],
        pace: Pace,
        has_only_problems: impl Fn(usize) -> bool,
        work: impl Fn(usize, Scope) -> Result<()> + Sync,
    ) -> BTreeMap<usize, Outcome> {
        let mut waiting: Vec<&Step> = steps.iter().collect();
        let (mut ended, mut running, mut failed) = (BTreeMap::new(), BTreeSet::new(), BTreeSet::new());
        let may_start = |step: &Step, running: &BTreeSet<usize>| {
            running.is_empty() || !running.iter().chain([&step.task]).any(|&task| graph.tasks[task].is_alone)
        };
        let (sender, endings) = mpsc::channel();
        std::thread::scope(|threads| {
            loop {
                while running.len() < pace.jobs
                    && !self.stop.is_cancelled()
                    && let Some(next) = waiting.iter().position(|step| {
                        step.follows.iter().all(|task| ended.contains_key(task)) && may_start(step, &running)
                    })
                {
                    let step = waiting.remove(next);
                    let (task, spec) = (step.task, &graph.tasks[step.task]);
                    if !spec.is_guard && failed.iter().any(|&failed: &usize| graph.tasks[failed].is_guard) {
                        self.stop.cancel();
                    } else if let Some((outcome, detail)) = passed_over(graph, step, &failed) {
                        self.events.for_task(&spec.name).emit(Kind::TaskFinished { outcome, detail });
                        ended.insert(task, outcome);
                    } else {
                        let (ending, work) = (sender.clone(), &work);
                        let limited = move |scope: Scope| match spec.timeout {
                            Some(limit) => scope.within(limit, Blame::Lab, |scope| work(task, scope)),
                            None => work(task, scope),
                        };
                        let body = move || ending.send((task, self.task(&spec.name, limited)));
                        match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(threads, body)
                        {
                            Ok(_) => _ = running.insert(task),
                            Err(error) => {
                                self.task(&spec.name, |_| Err(error).context("cannot start a thread"));
                                self.stop.cancel();
                            }
                        }
                    }
                }
                let Some((task, outcome)) = (!running.is_empty()).then(|| endings.recv().ok()).flatten()
                else {
                    return;
                };
                running.remove(&task);
                ended.insert(task, outcome);
                if !matches!(outcome, Outcome::Passed | Outcome::Skipped | Outcome::Unknown) {
                    failed.insert(task);
                    let goes_on =
                        if graph.tasks[task].is_guard { has_only_problems(task) } else { pace.keeps_going };
                    if !goes_on {
                        self.stop.cancel();
                    }
                }
            }
        });
        ended
    }
}

/// How a task ends that does not start, and why.
fn passed_over(graph: &Graph, step: &Step, failed: &BTreeSet<usize>) -> Option<(Outcome, String)> {
    if graph.tasks[step.task].is_switched_off {
        return Some((Outcome::Skipped, String::new()));
    }
    if let Some(why) = step.left_out {
        return Some((Outcome::Skipped, why.to_string()));
    }
    let need = failed.iter().find(|&&failed| graph.needs(step.task, failed))?;
    Some((Outcome::Cancelled, format!("it needs {}, which did not pass", graph.tasks[*need].name)))
}
