//! Starts each task on a thread of its own as soon as those before it have ended.

use std::collections::BTreeSet;
use std::sync::{Arc, mpsc};

use super::{Graph, Run, STACK_BYTES, Scope, Step};
use crate::base::error::{Context, Result};
use crate::event::{Kind, Outcome};

impl Run {
    /// Runs at most `jobs` tasks at once. A task that does not pass cancels the others.
    pub fn execute(
        self: &Arc<Self>,
        graph: &Graph,
        steps: &[Step],
        jobs: usize,
        work: impl Fn(usize, Scope) -> Result<()> + Sync,
    ) {
        let mut waiting: Vec<&Step> = steps.iter().collect();
        let (mut ended, mut running) = (BTreeSet::new(), BTreeSet::new());
        let may_start = |step: &Step, running: &BTreeSet<usize>| {
            running.is_empty() || !running.iter().chain([&step.task]).any(|&task| graph.tasks[task].is_alone)
        };
        let (sender, endings) = mpsc::channel();
        std::thread::scope(|threads| {
            loop {
                while running.len() < jobs
                    && !self.stop.is_cancelled()
                    && let Some(next) = waiting
                        .iter()
                        .position(|step| step.follows.is_subset(&ended) && may_start(step, &running))
                {
                    let task = waiting.remove(next).task;
                    let name = &graph.tasks[task].name;
                    if graph.tasks[task].is_switched_off {
                        let skipped = Kind::TaskFinished { outcome: Outcome::Skipped, detail: String::new() };
                        self.events.for_task(name).emit(skipped);
                        ended.insert(task);
                        continue;
                    }
                    let (ending, work) = (sender.clone(), &work);
                    let body = move || ending.send((task, self.task(name, |scope| work(task, scope))));
                    match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(threads, body) {
                        Ok(_) => _ = running.insert(task),
                        Err(error) => {
                            self.task(name, |_| Err(error).context("cannot start a thread"));
                            self.stop.cancel();
                        }
                    }
                }
                let Some((task, outcome)) = (!running.is_empty()).then(|| endings.recv().ok()).flatten()
                else {
                    return;
                };
                running.remove(&task);
                ended.insert(task);
                if !matches!(outcome, Outcome::Passed | Outcome::Skipped | Outcome::Unknown) {
                    self.stop.cancel();
                }
            }
        });
    }
}
