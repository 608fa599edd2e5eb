//! What must hold whenever the lab is healthy: before a fault, after it, and between the steps of a soak.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::base::error::{Blame, Error, Result};
use crate::base::text;
use crate::event::{Check, Kind, Verdict, lock};
use crate::readiness::Status;
use crate::script::host::callback::Callback;
use crate::script::host::task::Task;

#[derive(Clone)]
pub struct Invariant {
    pub name: String,
    pub holds: Callback,
}

#[derive(Default)]
pub struct Invariants {
    all: Vec<Invariant>,
    /// How often each was asked, and the worst that has been said of it.
    results: Mutex<BTreeMap<String, (usize, Verdict)>>,
}

impl Invariants {
    pub fn add(&mut self, invariant: Invariant) {
        self.all.push(invariant);
    }

    /// One that does not hold before the first fault says nothing about the faults, and keeps them away.
    pub fn require(&self, task: &Task) -> Result<()> {
        self.all.iter().try_for_each(|invariant| match invariant.ask(task)? {
            (Verdict::Pass, _) => Ok(()),
            (_, why) => Err(Error::inconclusive(format!("no healthy baseline: {}: {why}", invariant.name))),
        })
    }

    /// What stays broken is reported once.
    pub fn check(&self, task: &Task, when: &str) -> Result<()> {
        for invariant in &self.all {
            let ((verdict, why), name) = (invariant.ask(task)?, invariant.name.clone());
            let mut results = lock(&self.results);
            let (times, worst) = results.entry(name.clone()).or_insert((0, Verdict::Pass));
            if verdict > *worst {
                task.events().emit(Kind::Checked(Check { name, verdict, detail: format!("{when}: {why}") }));
            }
            (*times, *worst) = (*times + 1, verdict.max(*worst));
        }
        Ok(())
    }

    pub fn conclude(&self, task: &Task) {
        for (name, (times, verdict)) in std::mem::take(&mut *lock(&self.results)) {
            if verdict == Verdict::Pass {
                let detail = format!("it held at the start, and {} since", text::count(times, "time"));
                task.events().emit(Kind::Checked(Check { name, verdict, detail }));
            }
        }
    }
}

impl Invariant {
    fn ask(&self, task: &Task) -> Result<(Verdict, String)> {
        let answer = match task.run(&self.holds, Vec::new()) {
            Err(error) if error.is(Blame::Script) || task.may_go_on().is_err() => return Err(error),
            Err(error) => {
                let verdict = if error.is(Blame::Lab) { Verdict::Fail } else { Verdict::Inconclusive };
                return Ok((verdict, text::first_line(&error.message).into()));
            }
            Ok(answer) => answer,
        };
        let (holds, why) = match answer.as_bool() {
            Ok(holds) => (holds, "it does not hold".into()),
            Err(_) => match answer.try_cast::<Status>() {
                Some(status) => (status.is_ready(), status.reason),
                None => {
                    return Err(Error::script("an invariant returns true, false, ready(..) or failed(..)"));
                }
            },
        };
        Ok((if holds { Verdict::Pass } else { Verdict::Fail }, why))
    }
}
