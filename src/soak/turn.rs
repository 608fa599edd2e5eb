//! One fault's place in a step. Two faults that overlap share a history, so each is judged by what both may do.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::watch;

use super::plan::PlannedFault;
use crate::base::error::{Error, Result};
use crate::event::{FaultResult, lock};
use crate::fault::{Trial, TrialSpec, Watch};
use crate::judge::checkers::Expectation;

/// By default a fault ends by itself this long after its hold.
const OVERTIME: Duration = Duration::from_secs(600);

/// What the faults of a step share.
pub(super) struct Round {
    watch: Arc<Watch>,
    settle: Duration,
    /// How many have not yet injected and lifted.
    acting: watch::Sender<usize>,
    trials: Mutex<Vec<Arc<Trial>>>,
    results: Mutex<Vec<FaultResult>>,
}

pub struct Turn {
    pub fault: PlannedFault,
    round: Arc<Round>,
    has_joined: AtomicBool,
    has_acted: AtomicBool,
}

impl Round {
    pub fn new(watch: Arc<Watch>, settle: Duration, faults: usize) -> Arc<Self> {
        let (trials, results) = Default::default();
        Arc::new(Self { watch, settle, acting: watch::Sender::new(faults), trials, results })
    }

    pub fn turn(self: &Arc<Self>, fault: &PlannedFault) -> Arc<Turn> {
        Arc::new(Turn {
            fault: fault.clone(),
            round: self.clone(),
            has_joined: false.into(),
            has_acted: false.into(),
        })
    }

    pub fn trials(&self) -> Vec<Arc<Trial>> {
        lock(&self.trials).clone()
    }

    pub fn results(&self) -> Vec<FaultResult> {
        lock(&self.results).clone()
    }

    /// Of a pair: the guests that either may reach, the longer budget, and no bound that holds for one alone.
    pub fn joint(&self, own: &Expectation) -> Expectation {
        match &self.trials()[..] {
            [one, other] => {
                let (one, other) = (&one.spec.expected, &other.spec.expected);
                Expectation {
                    also_on: Some(if one.node == own.node { &other.node } else { &one.node }.clone()),
                    max_recovery: one.max_recovery.max(other.max_recovery),
                    max_outage: None,
                    symptom: None,
                    ..own.clone()
                }
            }
            _ => own.clone(),
        }
    }
}

impl Turn {
    pub fn watch(&self) -> &Arc<Watch> {
        &self.round.watch
    }

    /// Gives the fault the plan's budget and an expiry, unless its script has named them.
    pub fn adapt(&self, mut spec: TrialSpec) -> Result<TrialSpec> {
        if self.has_joined.swap(true, Ordering::Relaxed) {
            return Err(Error::script("a fault of a soak calls observe once"));
        }
        let budget = *spec.expected.max_recovery.get_or_insert(Duration::from_secs(self.fault.recovery));
        spec.injecting.expiry.get_or_insert(Duration::from_secs(self.fault.hold) + OVERTIME);
        spec.expected.settle = self.round.settle;
        spec.recovery_timeout = spec.recovery_timeout.max(budget + self.round.settle * 2);
        Ok(spec)
    }

    pub fn has_joined(&self) -> bool {
        self.has_joined.load(Ordering::Relaxed)
    }

    pub fn join(&self, trial: Arc<Trial>) {
        lock(&self.round.trials).push(trial);
    }

    /// This fault injects nothing more, so the other need not wait for it.
    pub fn finish_acting(&self) {
        if !self.has_acted.swap(true, Ordering::Relaxed) {
            self.round.acting.send_modify(|acting| *acting -= 1);
        }
    }

    /// Waits for the step's other fault and for the lab's recovery, and returns what to judge by.
    pub async fn await_recovery(&self, trial: &Trial) -> Expectation {
        self.finish_acting();
        self.round.acting.subscribe().wait_for(|acting| *acting == 0).await.ok();
        let timeout = self.round.trials().iter().map(|trial| trial.spec.recovery_timeout).max();
        trial.await_recovery(timeout.unwrap_or_default()).await;
        self.round.joint(&trial.spec.expected)
    }

    /// The other fault of the step, whose outage this one's figures include.
    pub fn partner(&self, own: &Trial) -> Option<String> {
        self.round.trials().iter().map(|trial| trial.spec.name.clone()).find(|name| *name != own.spec.name)
    }

    pub fn report(&self, result: &FaultResult) {
        lock(&self.round.results).push(result.clone());
    }
}
