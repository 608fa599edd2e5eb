//! One fault from start to verdict: observe, gate on a healthy baseline, inject, await recovery, judge.

use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;

use super::history::{History, Series};
use super::judge::judge;
use super::{Expectation, Fault, Injection, Observer};
use crate::cluster::Cluster;
use crate::error::{Class, Error, Result, bail};
use crate::event::{Events, FaultResult, Kind, Verdict};

pub struct TrialSpec {
    pub name: String,
    pub observers: Vec<Observer>,
    pub expected: Expectation,
    pub baseline_timeout: Duration,
    pub recovery_timeout: Duration,
}

pub struct Trial {
    spec: TrialSpec,
    cluster: Cluster,
    events: Events,
    history: watch::Sender<History>,
    _observers: JoinSet<()>,
}

impl Trial {
    /// Starts the observers.
    pub async fn start(spec: TrialSpec, cluster: Cluster, events: Events) -> Result<Self> {
        if spec.observers.is_empty() {
            bail!("the fault {} has no observer, so nothing could be said about it", spec.name);
        }
        events.emit(Kind::FaultStarted { name: spec.name.clone(), node: spec.expected.node.clone() });
        let series =
            spec.observers.iter().map(|observer| Series::new(observer.name(), observer.node())).collect();
        let history = watch::Sender::new(History { series, ..History::default() });
        let mut observers = JoinSet::new();
        for (index, observer) in spec.observers.iter().cloned().enumerate() {
            let (cluster, events, history) = (cluster.clone(), events.clone(), history.clone());
            observers.spawn(async move {
                let name = observer.name().to_string();
                let on_sample = |sample: crate::event::Sample| {
                    history.send_modify(|history| {
                        history.series[index].record(sample.clone(), events.elapsed_ms())
                    });
                    events.emit(Kind::Sampled { observer: name.clone(), sample });
                };
                let lost = observer.follow(cluster, on_sample).await;
                history.send_modify(|history| history.series[index].lost = Some(lost));
            });
        }
        Ok(Self { spec, cluster, events, history, _observers: observers })
    }

    /// Fails unless every observer sees a healthy lab. A lab that is broken already gets no fault.
    pub async fn await_baseline(&self) -> Result<()> {
        let Some(unsteady) = self.await_steady("a healthy baseline", self.spec.baseline_timeout).await else {
            return Ok(());
        };
        let last_seen = match (unsteady.lost, unsteady.samples.iter().rfind(|sample| !sample.ok)) {
            (Some(why), _) => why,
            (None, Some(failed)) => format!("a request failed: {}", failed.detail),
            (None, None) => "it reported too little".into(),
        };
        Err(Error::inconclusive(format!("no healthy baseline from {}: {last_seen}", unsteady.name)))
    }

    pub async fn inject(&self, fault: &Fault) -> Result<Injection> {
        let injection = fault.aim(&self.cluster).await?;
        self.history.send_modify(|history| _ = history.injected_ms.get_or_insert(self.events.elapsed_ms()));
        injection.land(&self.cluster).await?;
        self.events.emit(Kind::FaultInjected { name: self.spec.name.clone(), what: injection.to_string() });
        Ok(injection)
    }

    /// Gives the lab its time to recover, and records the verdict.
    pub async fn conclude(&self) -> FaultResult {
        if self.history.borrow().injected_ms.is_some() {
            self.await_steady("recovery", self.spec.recovery_timeout).await;
        }
        self.recorded(self.judged())
    }

    /// Records the verdict of a trial that `error` cut short.
    pub fn abandon(&self, error: &Error) -> FaultResult {
        let verdict = if error.class == Class::Lab { Verdict::Fail } else { Verdict::Inconclusive };
        self.recorded(FaultResult {
            verdict,
            detail: crate::text::first_line(&error.message).into(),
            ..self.judged()
        })
    }

    fn judged(&self) -> FaultResult {
        self.history.send_modify(|history| history.ended_ms = self.events.elapsed_ms());
        judge(&self.spec.name, &self.history.borrow(), &self.spec.expected)
    }

    fn recorded(&self, result: FaultResult) -> FaultResult {
        self.events.emit(Kind::FaultJudged(result.clone()));
        result
    }

    /// Waits until every observer is steady or lost. Returns one that is not steady.
    async fn await_steady(&self, what: &str, timeout: Duration) -> Option<Series> {
        let waiting = self.events.waiting();
        waiting.show(format!("{what} as the observers of {} see it", self.spec.name));
        let (since_ms, settle_ms) =
            (self.events.elapsed_ms(), self.spec.expected.settle.as_millis().max(1) as u64);
        let is_steady = |series: &Series| series.lost.is_none() && series.steady_ms(since_ms) >= settle_ms;
        let is_decided = |history: &History| {
            history.series.iter().all(|series| series.lost.is_some() || is_steady(series))
        };
        tokio::time::timeout(timeout, self.history.subscribe().wait_for(is_decided)).await.ok();
        self.history.borrow().series.iter().find(|series| !is_steady(series)).cloned()
    }
}
