//! One fault from start to verdict: observe, gate on a healthy baseline, inject, hold, undo, await
//! recovery, judge.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::base::error::{Blame, Error, Result};
use crate::base::text;
use crate::cluster::Cluster;
use crate::event::{Case, Events, Expectation, FaultResult, Kind, Mark, Overruling, Verdict, lock};
use crate::fault::inject::landing::Landing;
use crate::fault::undo::record::Record;
use crate::fault::{Fault, InjectOptions, Injection, Ledger, Watch};
use crate::judge::checkers::overrule;
use crate::manifest::Object;
use crate::target::Target;

/// How often a held fault is looked at.
const HOLD_POLL: Duration = Duration::from_millis(500);

pub struct TrialSpec {
    pub name: String,
    pub expected: Expectation,
    /// By default it follows from each observer's baseline.
    pub max_latency: Option<Duration>,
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
    /// One for each act that has no undo, for as long as it lasts.
    notices: Mutex<Vec<Record>>,
    /// Why the fault did not do what it should. It is kept here so that no `catch` loses it.
    doubt: Mutex<Option<String>>,
    /// The checks of its script that have failed.
    breaches: Mutex<Vec<String>>,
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
        let (injections, notices, doubt, breaches) = Default::default();
        Self { spec, watch, cluster, target, ledger, events, injections, notices, doubt, breaches }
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
        self.watch.mark(Mark::Injecting);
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
    pub async fn begin_disturbance(&self, what: String) -> Result<bool> {
        if self.spec.injecting.must_expire {
            return Err(Error::script(
                "disturb has no undo, so it cannot expire: leave out the option expires",
            ));
        }
        let notice = self.ledger.give_notice(format!("the act \"{what}\"")).await?;
        lock(&self.notices).push(notice);
        self.watch.mark(Mark::Injecting);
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

    pub fn note_breach(&self, check: &str) {
        lock(&self.breaches).push(format!("the check \"{check}\" has failed"));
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
            self.watch.mark(Mark::Lifting);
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
        let notices = std::mem::take(&mut *lock(&self.notices));
        for notice in notices {
            outcome = outcome.and(self.ledger.settle(&self.cluster, &notice).await);
        }
        outcome
    }

    /// Gives the lab its time to recover.
    pub async fn await_recovery(&self, timeout: Duration) {
        self.watch.mark(Mark::Acted);
        if self.watch.read(|history| history.injected_ms.is_some()) {
            self.await_health("recovery", timeout).await;
        }
    }

    /// Records the verdict that the history gives. `cut_short` is the error that ended the trial early, if one did.
    pub fn judge(&self, expected: Expectation, cut_short: Option<&Error>) -> (Case, FaultResult) {
        let breaches = Some(lock(&self.breaches).join("; ")).filter(|detail| !detail.is_empty());
        let breach = breaches.map(|detail| Overruling { verdict: Verdict::Fail, detail });
        let overruling = self.overruling(cut_short).or(breach);
        let case = Case { name: self.spec.name.clone(), expected, overruling };
        (case.clone(), self.watch.judge(case, &self.events, Kind::FaultJudged))
    }

    pub fn judge_again(&self, case: Case) -> FaultResult {
        self.watch.judge(case, &self.events, Kind::FaultRejudged)
    }

    /// Records a verdict that the script has reached.
    pub fn conclude(&self, result: FaultResult, cut_short: Option<&Error>) -> FaultResult {
        let result = overrule(result, self.overruling(cut_short));
        self.events.emit(Kind::FaultJudged(result.clone()));
        result
    }

    fn overruling(&self, cut_short: Option<&Error>) -> Option<Overruling> {
        // Whatever the lab did, it was not the answer to the fault that was meant.
        let doubt =
            lock(&self.doubt).clone().map(|detail| Overruling { verdict: Verdict::Inconclusive, detail });
        doubt.or(cut_short.map(|error| Overruling {
            verdict: if error.is(Blame::Lab) { Verdict::Fail } else { Verdict::Inconclusive },
            detail: text::first_line(&error.message).into(),
        }))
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

    fn doubted(&self, error: Error) -> Error {
        lock(&self.doubt).get_or_insert(text::first_line(&error.message).into());
        error.blamed_on(Blame::Inconclusive)
    }

    async fn await_health(&self, what: &str, timeout: Duration) -> Option<String> {
        let waiting = self.events.waiting();
        waiting.show(what);
        self.watch.await_health(self.events.elapsed_ms(), self.spec.expected.settle_ms, timeout).await
    }
}
