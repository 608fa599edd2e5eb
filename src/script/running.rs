//! Running a scenario's tasks, and then pruning what they no longer apply.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::host::task::{Host, Surroundings, Task};
use super::loading::Scenario;
use crate::base::error::Error;
use crate::event::{Outcome, lock};
use crate::ownership::{self, Owner};
use crate::run::{Run, Step};

impl Scenario {
    pub fn run(self, run: &Arc<Run>, steps: &[Step], surroundings: Surroundings) {
        self.profile.install();
        let (pace, applies) = (surroundings.pace, self.calls(&["apply", "helm"]));
        let Self { graph, interpreter, declared, profile, .. } = self;
        let (results, problems, tools, ledger, deferred, tunnels) = Default::default();
        let left_out = steps.iter().filter(|step| step.left_out.is_some()).map(|step| step.task).collect();
        let host = Arc::new(Host {
            interpreter,
            declared,
            graph,
            profile,
            surroundings,
            left_out,
            results,
            problems,
            tools,
            ledger,
            deferred,
            tunnels,
        });
        let has_only_problems = |index| lock(&host.results).get(&index).is_some_and(Result::is_ok);
        let outcomes = run.execute(&host.graph, steps, pace, has_only_problems, |index, scope| {
            let Some(body) = &host.declared.tasks[index].body else { return Ok(()) };
            let events = scope.events.clone();
            let result = Task::new(host.clone(), scope, Some(index)).run(body, Vec::new());
            lock(&host.results).insert(index, result.clone());
            let ended = match lock(&host.problems).get(&index).cloned() {
                None => result.map(drop),
                Some(mut problems) => {
                    problems.extend(result.err().filter(Error::is_failure).map(|error| error.to_string()));
                    Err(Error::harness(problems.join("\n")))
                }
            };
            match ended {
                // The manifests may be wanted on a machine, or for a cluster, that could not run them.
                Err(refusal)
                    if refusal.is_failure()
                        && host.surroundings.only_renders
                        && host.graph.tasks[index].is_guard =>
                {
                    lock(&host.problems).remove(&index);
                    events.warn(format!("a run would stop here: {}", refusal.message));
                    Ok(())
                }
                ended => ended,
            }
        });
        let has_reached_cluster = applies || host.surroundings.lab.connected().is_some();
        if has_reached_cluster && !host.surroundings.only_renders {
            prune(run, &host, steps, &outcomes);
        }
    }
}

fn prune(run: &Arc<Run>, host: &Arc<Host>, steps: &[Step], outcomes: &BTreeMap<usize, Outcome>) {
    let (declared, lab) = (&host.declared, &host.surroundings.lab);
    let Some(inventory) = &declared.inventory else { return };
    // An object may have moved to a task that has not come as far as applying it.
    let has_ended_well = |step: &Step| {
        matches!(outcomes.get(&step.task), Some(Outcome::Passed | Outcome::Skipped | Outcome::Unknown))
    };
    let finished: BTreeSet<String> = (outcomes.iter())
        .filter(|(_, outcome)| **outcome == Outcome::Passed)
        .map(|(&task, _)| &declared.tasks[task])
        .filter(|task| task.prunes.unwrap_or(declared.prunes))
        .map(|task| declared.claim(&task.spec.name))
        .collect();
    if finished.is_empty() || !steps.iter().all(has_ended_well) {
        return;
    }
    let names = declared.tasks.iter().map(|task| task.spec.name.as_str()).chain([ownership::CLEAN_UP]);
    let claims = names.map(|name| declared.claim(name)).collect();
    let pruning = ownership::Pruning { finished, declared: claims, scenario: declared.claim("") };
    let (scope, assumes_yes) = (run.scope(), host.surroundings.assumes_yes);
    let owner = Owner { scope: &scope, lab, inventory, assumes_yes };
    match owner.has_stale(&pruning) {
        Ok(false) => {}
        // Without a write of its own, the run may lack the cluster or the right to read the inventory.
        Err(_) if inventory.applied().is_empty() => {}
        stale => {
            run.task(ownership::PRUNING, |scope| {
                stale?;
                Task::new(host.clone(), scope.clone(), None).changing(async |_| Ok(()))?;
                Owner { scope: &scope, ..owner }.prune(&pruning)
            });
        }
    }
}
