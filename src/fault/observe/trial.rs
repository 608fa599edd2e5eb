//! One fault from start to verdict: observe, gate on a healthy baseline, inject, hold, undo, await
//! recovery, judge.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::base::error::{Blame, Error, Result};
use crate::base::text;
use crate::cluster::Cluster;
use crate::event::{Events, FaultResult, Kind, Verdict, lock};
use crate::fault::inject::landing::Landing;
use crate::fault::{Fault, InjectOptions, Injection, Ledger, Watch};
use crate::judge::checkers::Expectation;
use crate::judge::checkers::judge;
use crate::manifest::Object;
use crate::target::Target;

/// How often a held fault is looked at.
const HOLD_POLL: Duration = Duration::from_millis(500);

pub struct TrialSpec {
    pub name: String,
    pub expected: Expectation,
    pub injecting: InjectOptions,
    pub baseline_timeout: Duration,
    pub recovery_timeout: Duration,
}

pub struct Trial {
    pub spec: TrialSpec,
    pub watch: Arc<Watch>,
    cluster: Cluster,
    target: Target,
    ledger: Arc<Ledger>,
    events: Events,
    injections: Mutex<Vec<Arc<Injection>>>,
    /// Why the fault did not do what it should. It is kept here so that no `catch` loses it.
    doubt: Mutex<Option<String>>,
}

impl Trial {
    pub fn start(
        spec: TrialSpec,
        watch: Arc<Watch>,
        cluster: Cluster,
        target: Target,
        ledger: Arc<Ledger>,
    ) -> Self {
        let events = cluster.events().clone();
        events.emit(Kind::FaultStarted { name: spec.name.clone(), node: spec.expected.node.clone() });
        let (injections, doubt) = Default::default();
        Self { spec, watch, cluster, target, ledger, events, injections, doubt }
    }

    /// Fails unless every observer and signal sees a healthy lab. A lab that is broken already gets no fault.
    pub async fn await_baseline(&self) -> Result<()> {
        match self.await_health("a healthy baseline", self.spec.baseline_timeout).await {
            Some(obstacle) => Err(Error::inconclusive(format!("no healthy baseline: {obstacle}"))),
            None => Ok(()),
        }
    }

    /// What the injections so far have been aimed at.
    pub fn targets(&self) -> Vec<Object> {
        lock(&self.injections).iter().flat_map(|injection| injection.reached()).cloned().collect()
    }

    pub async fn inject(&self, fault: &Fault) -> Result<Arc<Injection>> {
        let injection = Arc::new(fault.aim(&self.cluster).await?);
        lock(&self.injections).push(injection.clone());
        self.mark_injected();
        let landing = Landing {
            injection: &injection,
            cluster: &self.cluster,
            target: &self.target,
            ledger: &self.ledger,
            options: &self.spec.injecting,
        };
        match landing.land().await {
            Err(error) if error.is(Blame::Lab) => {
                return Err(self.doubted(error.within("the fault did not land")));
            }
            landed => landed?,
        }
        self.events.emit(Kind::FaultInjected { name: self.spec.name.clone(), what: injection.describe() });
        Ok(injection)
    }

    /// For a load that the script makes itself. Returns whether it is to be made.
    pub fn begin_disturbance(&self, what: String) -> Result<bool> {
        if self.spec.injecting.must_expire {
            return Err(Error::script(
                "disturb has no undo, so it cannot expire: leave out the option expires",
            ));
        }
        self.mark_injected();
        self.events.emit(Kind::FaultInjected { name: self.spec.name.clone(), what });
        Ok(self.spec.injecting.acts)
    }

    pub fn require_landed(&self, has_landed: bool) -> Result<()> {
        if has_landed {
            Ok(())
        } else {
            Err(self.doubted(Error::lab("the fault did not land: its proof does not hold")))
        }
    }

    /// Lets time pass, and ends early if a held fault is reverted.
    pub async fn hold(&self, duration: Duration) -> Result<()> {
        let (end, waiting) = (tokio::time::Instant::now() + duration, self.events.waiting());
        waiting.show(format!("the hold of {} to end", text::duration(duration)));
        loop {
            let injections = lock(&self.injections).clone();
            for injection in injections {
                self.require_standing(&injection).await?;
            }
            if tokio::time::Instant::now() >= end {
                return Ok(());
            }
            tokio::time::sleep_until(end.min(tokio::time::Instant::now() + HOLD_POLL)).await;
        }
    }

    pub async fn lift(&self, injection: &Injection) -> Result<()> {
        let was_in_force = injection.is_in_force();
        let stood = self.require_standing(injection).await;
        if was_in_force {
            self.watch.edit(|history, now_ms| history.lifted_ms = Some(now_ms));
        }
        injection.lift(&self.cluster, &self.ledger).await?;
        if was_in_force {
            self.events.emit(Kind::FaultLifted { name: self.spec.name.clone(), what: injection.describe() });
        }
        stood
    }

    /// Lifts every fault, the latest first, also past one that fails.
    pub async fn lift_all(&self) -> Result<()> {
        let (injections, mut outcome) = (lock(&self.injections).clone(), Ok(()));
        for injection in injections.iter().rev() {
            outcome = outcome.and(self.lift(injection).await);
        }
        outcome
    }

    /// Gives the lab its time to recover.
    pub async fn await_recovery(&self, timeout: Duration) {
        let was_injected = self.watch.edit(|history, now_ms| {
            history.acted_ms = now_ms;
            history.injected_ms.is_some()
        });
        if was_injected {
            self.await_health("recovery", timeout).await;
        }
    }

    /// The verdict that the history gives.
    pub fn judge(&self, expected: &Expectation) -> FaultResult {
        self.watch.edit(|history, now_ms| {
            history.ended_ms = now_ms;
            judge(&self.spec.name, history, expected)
        })
    }

    /// Records the verdict. `cut_short` is the error that ended the trial early, if one did.
    pub fn conclude(&self, mut result: FaultResult, cut_short: Option<&Error>) -> FaultResult {
        // Whatever the lab did, it was not the answer to the fault that was meant.
        let doubt = lock(&self.doubt).clone().map(|doubt| (Verdict::Inconclusive, doubt));
        let ending = cut_short.map(|error| {
            let verdict = if error.is(Blame::Lab) { Verdict::Fail } else { Verdict::Inconclusive };
            (verdict, text::first_line(&error.message).into())
        });
        if let Some(overruling) = doubt.or(ending) {
            (result.verdict, result.detail) = overruling;
        }
        self.events.emit(Kind::FaultJudged(result.clone()));
        result
    }

    async fn require_standing(&self, injection: &Injection) -> Result<()> {
        if !injection.is_in_force() || lock(&self.doubt).is_some() {
            return Ok(());
        }
        match injection.reversal(&self.cluster).await? {
            Some(why) => {
                Err(self.doubted(Error::lab(format!("the fault was reverted during its hold: {why}"))))
            }
            None => Ok(()),
        }
    }

    fn mark_injected(&self) {
        self.watch.edit(|history, now_ms| {
            history.injected_ms.get_or_insert(now_ms);
            // Recovery cannot count from a lifting that another fault has followed.
            history.lifted_ms = history.lifted_ms.and(Some(now_ms));
        });
    }

    fn doubted(&self, error: Error) -> Error {
        lock(&self.doubt).get_or_insert(text::first_line(&error.message).into());
        error.blamed_on(Blame::Inconclusive)
    }

    async fn await_health(&self, what: &str, timeout: Duration) -> Option<String> {
        let waiting = self.events.waiting();
        waiting.show(what);
        self.watch.await_health(self.events.elapsed_ms(), self.spec.expected.settle, timeout).await
    }
}
