//! One fault from start to verdict: observe, gate on a healthy baseline, inject, hold, undo, await
//! recovery, judge.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;

use super::history::{History, Series};
use super::judge::judge;
use super::landing::Landing;
use super::{Expectation, Fault, InjectOptions, Injection, Ledger, Observer};
use crate::cluster::Cluster;
use crate::error::{Class, Error, Result, bail};
use crate::event::{Events, FaultResult, Kind, Reading, Sample, SignalResult, Verdict, lock};
use crate::text;

/// How often a held fault is looked at.
const HOLD_POLL: Duration = Duration::from_millis(500);

pub struct TrialSpec {
    pub name: String,
    pub observers: Vec<Observer>,
    /// The names of the signals whose readings will come through [`Trial::record`].
    pub signals: Vec<String>,
    pub expected: Expectation,
    pub injecting: InjectOptions,
    pub baseline_timeout: Duration,
    pub recovery_timeout: Duration,
}

pub struct Trial {
    spec: TrialSpec,
    cluster: Cluster,
    ledger: Arc<Ledger>,
    events: Events,
    history: watch::Sender<History>,
    injections: Mutex<Vec<Arc<Injection>>>,
    /// Why the fault did not do what it should. It is kept here so that no `catch` loses it.
    doubt: Mutex<Option<String>>,
    _observers: JoinSet<()>,
}

impl Trial {
    /// Starts the observers.
    pub async fn start(spec: TrialSpec, cluster: Cluster, ledger: Arc<Ledger>) -> Result<Self> {
        if spec.observers.is_empty() {
            bail!("the fault {} has no observer, so nothing could be said about it", spec.name);
        }
        let events = cluster.events().clone();
        events.emit(Kind::FaultStarted { name: spec.name.clone(), node: spec.expected.node.clone() });
        let series =
            spec.observers.iter().map(|observer| Series::new(observer.name(), observer.node())).collect();
        let signals = spec
            .signals
            .iter()
            .map(|name| SignalResult { name: name.clone(), readings: Vec::new() })
            .collect();
        let history = watch::Sender::new(History { series, signals, ..History::default() });
        let mut observers = JoinSet::new();
        for (index, observer) in spec.observers.iter().cloned().enumerate() {
            let (cluster, events, history) = (cluster.clone(), events.clone(), history.clone());
            observers.spawn(async move {
                let name = observer.name().to_string();
                let on_sample = |sample: Sample| {
                    history.send_modify(|history| {
                        history.series[index].record(sample.clone(), events.elapsed_ms())
                    });
                    events.emit(Kind::Sampled { observer: name.clone(), sample });
                };
                let lost = observer.follow(cluster, on_sample).await;
                history.send_modify(|history| history.series[index].lost = Some(lost));
            });
        }
        let (injections, doubt) = Default::default();
        Ok(Self { spec, cluster, ledger, events, history, injections, doubt, _observers: observers })
    }

    /// Takes a reading of the signal with this index. Before the injection only the latest is kept, as the baseline.
    pub fn record(&self, signal: usize, reading: Reading) {
        self.history.send_if_modified(|history| {
            let SignalResult { name, readings } = &mut history.signals[signal];
            if readings.last() == Some(&reading) {
                return false;
            }
            if history.injected_ms.is_none() {
                readings.clear();
            }
            self.events.emit(Kind::Signalled { signal: name.clone(), reading: reading.clone() });
            readings.push(reading);
            true
        });
    }

    /// Fails unless every observer and signal sees a healthy lab. A lab that is broken already gets no fault.
    pub async fn await_baseline(&self) -> Result<()> {
        match self.await_health("a healthy baseline", self.spec.baseline_timeout).await {
            Some(obstacle) => Err(Error::inconclusive(format!("no healthy baseline: {obstacle}"))),
            None => Ok(()),
        }
    }

    pub async fn inject(&self, fault: &Fault) -> Result<Arc<Injection>> {
        let injection = Arc::new(fault.aim(&self.cluster).await?);
        lock(&self.injections).push(injection.clone());
        self.mark_injected();
        let landing = Landing {
            injection: &injection,
            cluster: &self.cluster,
            ledger: &self.ledger,
            options: &self.spec.injecting,
        };
        match landing.land().await {
            Err(error) if error.class == Class::Lab => {
                return Err(self.doubted(error.within("the fault did not land")));
            }
            landed => landed?,
        }
        self.events.emit(Kind::FaultInjected { name: self.spec.name.clone(), what: injection.describe() });
        Ok(injection)
    }

    /// For a load that the script makes itself. Returns whether it is to be made.
    pub fn begin_disturbance(&self, what: String) -> bool {
        self.mark_injected();
        self.events.emit(Kind::FaultInjected { name: self.spec.name.clone(), what });
        self.spec.injecting.acts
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
            self.history.send_modify(|history| history.lifted_ms = Some(self.events.elapsed_ms()));
        }
        injection.lift(&self.cluster).await?;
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
    pub async fn await_recovery(&self) {
        if self.history.borrow().injected_ms.is_some() {
            self.await_health("recovery", self.spec.recovery_timeout).await;
        }
    }

    /// Records the verdict. `cut_short` is the error that ended the trial early, if one did.
    pub fn conclude(&self, cut_short: Option<&Error>) -> FaultResult {
        self.history.send_modify(|history| history.ended_ms = self.events.elapsed_ms());
        let mut result = judge(&self.spec.name, &self.history.borrow(), &self.spec.expected);
        // Whatever the lab did, it was not the answer to the fault that was meant.
        let doubt = lock(&self.doubt).clone().map(|doubt| (Verdict::Inconclusive, doubt));
        let ending = cut_short.map(|error| {
            let verdict = if error.class == Class::Lab { Verdict::Fail } else { Verdict::Inconclusive };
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
        self.history.send_modify(|history| _ = history.injected_ms.get_or_insert(self.events.elapsed_ms()));
    }

    fn doubted(&self, error: Error) -> Error {
        lock(&self.doubt).get_or_insert(text::first_line(&error.message).into());
        Error { class: Class::Inconclusive, ..error }
    }

    /// Waits until every observer is steady or lost, and no signal is unhealthy. Returns what is in the way.
    async fn await_health(&self, what: &str, timeout: Duration) -> Option<String> {
        let waiting = self.events.waiting();
        waiting.show(what);
        let (since_ms, settle_ms) =
            (self.events.elapsed_ms(), self.spec.expected.settle.as_millis().max(1) as u64);
        let is_steady = |series: &Series| series.lost.is_none() && series.steady_ms(since_ms) >= settle_ms;
        let is_decided = |history: &History| {
            history.unhealthy_signal().is_none()
                && history.series.iter().all(|series| series.lost.is_some() || is_steady(series))
        };
        tokio::time::timeout(timeout, self.history.subscribe().wait_for(is_decided)).await.ok();
        let history = self.history.borrow();
        let of_observer = history.series.iter().find(|series| !is_steady(series)).map(|series| {
            match (&series.lost, series.samples.iter().rfind(|sample| !sample.ok)) {
                (Some(why), _) => format!("{} is blind: {why}", series.name),
                (None, Some(failed)) => format!("a request of {} failed: {}", series.name, failed.detail),
                (None, None) => format!("{} reports too little", series.name),
            }
        });
        of_observer.or_else(|| {
            let signal = history.unhealthy_signal()?;
            let last = signal
                .readings
                .last()
                .map_or("silent".into(), |last| format!("{}: {}", last.health, last.detail));
            Some(format!("{} is {last}", signal.name))
        })
    }
}
