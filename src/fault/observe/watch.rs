//! Observers and signals at work, and the history that they fill: around one fault, or through a whole soak.

use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::cluster::Cluster;
use crate::event::{Events, Kind, Reading, Sample, SignalResult};
use crate::fault::Observer;
use crate::judge::history::{History, Series, SignalChange};

pub struct Watch {
    events: Events,
    history: watch::Sender<History>,
    _observers: JoinSet<()>,
}

impl Watch {
    /// `signals` names those whose readings will come through [`Self::record`].
    pub fn start(observers: Vec<Observer>, signals: Vec<String>, cluster: &Cluster) -> Self {
        let events = cluster.events().clone();
        let history = watch::Sender::new(History {
            series: observers.iter().map(|observer| Series::new(observer.name(), observer.node())).collect(),
            asked_ms: vec![0; signals.len()],
            signals: signals.into_iter().map(|name| SignalResult { name, readings: Vec::new() }).collect(),
            ..History::default()
        });
        let mut following = JoinSet::new();
        for (index, observer) in observers.into_iter().enumerate() {
            let (cluster, events, history) = (cluster.clone(), events.clone(), history.clone());
            let name = observer.name().to_string();
            events.emit(Kind::Observing { observer: name.clone(), node: observer.node().into() });
            following.spawn(async move {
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
        Self { events, history, _observers: following }
    }

    /// Takes a reading of the signal with this index. Before the injection only the latest is kept, as the baseline.
    pub fn record(&self, signal: usize, reading: Reading, asked_ms: u64) {
        self.history.send_modify(|history| {
            history.asked_ms[signal] = asked_ms;
            let SignalResult { name, readings } = &mut history.signals[signal];
            if readings.last() == Some(&reading) {
                return;
            }
            if history.injected_ms.is_none() {
                readings.clear();
            }
            readings.push(reading.clone());
            self.events.emit(Kind::Signalled { signal: name.clone(), reading: reading.clone() });
            history.timeline.push(SignalChange {
                signal: name.clone(),
                at_ms: self.events.elapsed_ms(),
                reading,
            });
        });
    }

    /// Gives `change` the history and the time.
    pub fn edit<T>(&self, change: impl FnOnce(&mut History, u64) -> T) -> T {
        let mut result = None;
        self.history.send_modify(|history| result = Some(change(history, self.events.elapsed_ms())));
        result.expect("the closure has run")
    }

    pub async fn await_first_readings(&self, timeout: Duration) {
        let are_in = |history: &History| history.signals.iter().all(|signal| !signal.readings.is_empty());
        tokio::time::timeout(timeout, self.history.subscribe().wait_for(are_in)).await.ok();
    }

    /// Waits until every observer is lost or has been served for `settle`, counted from `since_ms` on, and every signal
    /// is healthy. Each must have reported since the call. Returns what is in the way.
    pub async fn await_health(&self, since_ms: u64, settle: Duration, timeout: Duration) -> Option<String> {
        let (called_ms, settle_ms) = (self.events.elapsed_ms(), settle.as_millis().max(1) as u64);
        let is_steady = |series: &Series| {
            let is_current = series.samples.last().is_some_and(|last| series.start_of(last) >= called_ms);
            series.lost.is_none() && is_current && series.steady_ms(since_ms) >= settle_ms
        };
        let stale_signal = |history: &History| history.asked_ms.iter().position(|asked| *asked < called_ms);
        let is_decided = |history: &History| {
            history.unhealthy_signal().is_none()
                && stale_signal(history).is_none()
                && history.series.iter().all(|series| series.lost.is_some() || is_steady(series))
        };
        tokio::time::timeout(timeout, self.history.subscribe().wait_for(is_decided)).await.ok();
        let history = self.history.borrow();
        let of_observer = history.series.iter().find(|series| !is_steady(series)).map(|series| {
            match (&series.lost, series.since(since_ms).iter().rfind(|sample| !sample.ok)) {
                (Some(why), _) => format!("{} is blind: {why}", series.name),
                (None, Some(failed)) => format!("a request of {} failed: {}", series.name, failed.detail)
                    .trim_end_matches([':', ' '])
                    .into(),
                (None, None) => format!("{} reports too little", series.name),
            }
        });
        let of_signal = || {
            let signal = history.unhealthy_signal()?;
            let last = signal
                .readings
                .last()
                .map_or("silent".into(), |last| format!("{}: {}", last.health, last.detail));
            Some(format!("{} is {last}", signal.name))
        };
        let of_silence = || Some(format!("{} is silent", history.signals[stale_signal(&history)?].name));
        of_observer.or_else(of_signal).or_else(of_silence)
    }
}
