//! Observers and signals at work, and the history that they fill: around one fault, or through a whole soak.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::base::text;
use crate::cluster::Cluster;
use crate::event::{Case, Events, FaultResult, Kind, Mark, Reading, Sample};
use crate::fault::Observer;
use crate::judge::checkers::judge;
use crate::judge::history::{History, Series};
use crate::judge::outage::{self, SLOW};

pub struct Watch {
    recorder: Recorder,
    _observers: JoinSet<()>,
}

/// Emits each event and takes it into the history in one step, so that both have one order and one time.
#[derive(Clone)]
struct Recorder {
    events: Events,
    history: watch::Sender<History>,
}

impl Recorder {
    fn note(&self, kind: Kind) {
        self.history.send_modify(|history| self.note_in(history, kind));
    }

    fn note_in(&self, history: &mut History, kind: Kind) {
        let at_ms = self.events.emit_at(kind.clone());
        history.accept(&kind, at_ms);
    }

    /// Without a given limit, that of an observer follows from its requests before the first fault.
    async fn follow(self, index: usize, observer: Observer, cluster: Cluster, mut limit_ms: Option<u64>) {
        let name = self.history.borrow().series[index].name.clone();
        let on_sample = |mut sample: Sample| {
            self.history.send_modify(|history| {
                let series = &history.series[index];
                if let (None, Some(injected_ms)) = (limit_ms, history.injected_ms) {
                    let baseline = series.samples.len() - series.since(injected_ms).len();
                    limit_ms = Some(outage::latency_limit_ms(&series.samples[..baseline]));
                }
                if let Some(limit_ms) = limit_ms.filter(|limit_ms| sample.ok && sample.latency_ms > *limit_ms)
                {
                    let [took, limit] = [sample.latency_ms, limit_ms].map(text::millis);
                    (sample.ok, sample.detail) =
                        (false, format!("{SLOW}it took {took}, and may take {limit}"));
                }
                self.note_in(history, Kind::Sampled { observer: name.clone(), sample });
            });
        };
        let why = observer.follow(cluster, on_sample).await;
        self.note(Kind::Marked(Mark::Lost { observer: name, why }));
    }
}

impl Watch {
    /// `signals` names those whose readings will come through [`Self::record`].
    pub fn start(
        observers: Vec<Observer>,
        signals: Vec<String>,
        max_latency: Option<Duration>,
        cluster: &Cluster,
    ) -> Self {
        let recorder =
            Recorder { events: cluster.events().for_new_watch(), history: watch::Sender::default() };
        recorder.note(Kind::Marked(Mark::Began { signals: distinct(signals) }));
        let names = distinct(observers.iter().map(Observer::name).collect());
        let mut following = JoinSet::new();
        for (index, (observer, name)) in observers.into_iter().zip(names).enumerate() {
            recorder.note(Kind::Observing { observer: name, node: observer.node().into() });
            let limit_ms = max_latency.map(|limit| limit.as_millis() as u64);
            following.spawn(recorder.clone().follow(index, observer, cluster.clone(), limit_ms));
        }
        Self { recorder, _observers: following }
    }

    /// Takes a reading of the signal with this index.
    pub fn record(&self, signal: usize, reading: Reading, asked_ms: u64) {
        self.recorder.history.send_modify(|history| {
            history.asked_ms[signal] = asked_ms;
            let known = &history.signals[signal];
            if known.readings.last() != Some(&reading) {
                self.recorder.note_in(history, Kind::Signalled { signal: known.name.clone(), reading });
            }
        });
    }

    pub fn mark(&self, mark: Mark) {
        self.recorder.note(Kind::Marked(mark));
    }

    /// Judges the history up to now, and has `events` tell the verdict as `kind`.
    pub fn judge(&self, case: Case, events: &Events, kind: fn(FaultResult) -> Kind) -> FaultResult {
        self.edit(|history, _| {
            let mark = Mark::Judging { case: case.clone().into(), asked_ms: history.asked_ms.clone() };
            self.recorder.note_in(history, Kind::Marked(mark));
            let result = judge(history, &case);
            events.in_watch_of(&self.recorder.events).emit(kind(result.clone()));
            result
        })
    }

    pub fn read<T>(&self, look: impl FnOnce(&History) -> T) -> T {
        look(&self.recorder.history.borrow())
    }

    /// Gives `change` the history and the time. It may drop nothing that a verdict needs.
    pub fn edit<T>(&self, change: impl FnOnce(&mut History, u64) -> T) -> T {
        let (Recorder { events, history }, mut result) = (&self.recorder, None);
        history.send_modify(|history| result = Some(change(history, events.elapsed_ms())));
        result.expect("the closure has run")
    }

    pub async fn await_first_readings(&self, timeout: Duration) {
        let are_in = |history: &History| history.signals.iter().all(|signal| !signal.readings.is_empty());
        tokio::time::timeout(timeout, self.recorder.history.subscribe().wait_for(are_in)).await.ok();
    }

    /// Waits until every observer is lost or has been served for `settle_ms`, counted from `since_ms` on, and every
    /// signal is healthy. Each must have reported since the call. Returns what is in the way.
    pub async fn await_health(&self, since_ms: u64, settle_ms: u64, timeout: Duration) -> Option<String> {
        let called_ms = self.recorder.events.elapsed_ms();
        let is_steady = |series: &Series| {
            let is_current = series.samples.last().is_some_and(|last| series.start_of(last) >= called_ms);
            series.lost.is_none() && is_current && series.steady_ms(since_ms) >= settle_ms.max(1)
        };
        let is_decided = |history: &History| {
            history.unhealthy_signal().is_none()
                && history.silent_signal(called_ms).is_none()
                && history.series.iter().all(|series| series.lost.is_some() || is_steady(series))
        };
        tokio::time::timeout(timeout, self.recorder.history.subscribe().wait_for(is_decided)).await.ok();
        let history = self.recorder.history.borrow();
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
        let of_silence = || Some(format!("{} is silent", history.silent_signal(called_ms)?.name));
        of_observer.or_else(of_signal).or_else(of_silence)
    }
}

/// Events name their observer or signal, so a name that is taken gets a number.
fn distinct(names: Vec<String>) -> Vec<String> {
    let mut taken = BTreeSet::new();
    let free = |name: String| {
        let numbered = (2..).map(|number| format!("{name} ({number})"));
        std::iter::once(name.clone()).chain(numbered).find(|it| taken.insert(it.clone())).unwrap_or_default()
    };
    names.into_iter().map(free).collect()
}
