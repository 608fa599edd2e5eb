//! What was recorded around one fault, or through a soak. It changes only by events, so a stored run gives it again.
//! Times are milliseconds since the start of the run.

use crate::event::{Health, Kind, Mark, Reading, Sample, SignalResult};

/// Between faults, enough for the next one's baseline.
const KEPT_MS: u64 = 60_000;

#[derive(Clone, Default)]
pub struct History {
    pub series: Vec<Series>,
    /// Before an injection each has only its latest reading, as the baseline.
    pub signals: Vec<SignalResult>,
    /// When each signal's latest read began.
    pub asked_ms: Vec<u64>,
    pub timeline: Vec<SignalChange>,
    /// How many changes have been dropped from the timeline's start.
    pub forgotten_changes: usize,
    pub injected_ms: Option<u64>,
    /// When the undo of the last held fault began.
    pub lifted_ms: Option<u64>,
    /// When the last fault's script had done its part.
    pub acted_ms: u64,
    pub ended_ms: u64,
}

#[derive(Clone)]
pub struct SignalChange {
    pub signal: String,
    pub at_ms: u64,
    pub reading: Reading,
}

impl History {
    pub fn accept(&mut self, kind: &Kind, at_ms: u64) {
        match kind {
            Kind::Observing { observer, node } => self.series.push(Series::new(observer, node)),
            Kind::Sampled { observer, sample } => {
                self.series_of(observer).into_iter().for_each(|series| series.record(sample.clone(), at_ms));
            }
            Kind::Signalled { signal, reading } => {
                for known in self.signals.iter_mut().filter(|known| known.name == *signal) {
                    known.readings.retain(|_| self.injected_ms.is_some());
                    known.readings.push(reading.clone());
                }
                self.timeline.push(SignalChange { signal: signal.clone(), at_ms, reading: reading.clone() });
            }
            Kind::Marked(mark) => self.mark(mark, at_ms),
            _ => {}
        }
    }

    fn mark(&mut self, mark: &Mark, at_ms: u64) {
        match mark {
            Mark::Began { signals } => {
                let unread = |name: &String| SignalResult { name: name.clone(), readings: Vec::new() };
                (self.signals, self.asked_ms) =
                    (signals.iter().map(unread).collect(), vec![0; signals.len()]);
            }
            Mark::Injecting => {
                self.injected_ms.get_or_insert(at_ms);
                // Recovery cannot count from a lifting that another fault has followed.
                self.lifted_ms = self.lifted_ms.and(Some(at_ms));
            }
            Mark::Lifting => self.lifted_ms = Some(at_ms),
            Mark::Acted => self.acted_ms = at_ms,
            Mark::Lost { observer, why } => {
                self.series_of(observer).into_iter().for_each(|series| series.lost = Some(why.clone()));
            }
            Mark::Judging { asked_ms, .. } => (self.asked_ms, self.ended_ms) = (asked_ms.clone(), at_ms),
            Mark::Closed => {
                (self.injected_ms, self.lifted_ms) = (None, None);
                for signal in &mut self.signals {
                    signal.readings.drain(..signal.readings.len().saturating_sub(1));
                }
            }
        }
    }

    /// Drops what no verdict can need any more, which keeps a soak's memory flat.
    pub fn forget_the_past(&mut self) {
        if self.injected_ms.is_some() {
            return;
        }
        for series in &mut self.series {
            let kept_from = series.samples.last().map_or(0, |last| last.started_ms.saturating_sub(KEPT_MS));
            series.samples.drain(..series.samples.partition_point(|sample| sample.started_ms < kept_from));
        }
        self.forgotten_changes += std::mem::take(&mut self.timeline).len();
    }

    /// From when recovery counts.
    pub fn released_ms(&self) -> Option<u64> {
        self.lifted_ms.or(self.injected_ms)
    }

    pub fn since_release(&self, at_ms: u64) -> u64 {
        at_ms.saturating_sub(self.released_ms().unwrap_or(at_ms))
    }

    /// A signal that was green at the baseline and is not now, or before the injection one that is red.
    pub fn unhealthy_signal(&self) -> Option<&SignalResult> {
        self.signals.iter().find(|signal| {
            let health = |reading: Option<&Reading>| reading.map(|reading| reading.health);
            match (self.injected_ms, health(signal.readings.first()), health(signal.readings.last())) {
                (None, _, now) => !matches!(now, Some(Health::Green | Health::NotObserved)),
                (Some(_), baseline, now) => baseline == Some(Health::Green) && now != baseline,
            }
        })
    }

    /// A signal of which no read has ended that began at that time or later.
    pub fn silent_signal(&self, since_ms: u64) -> Option<&SignalResult> {
        let is_silent = |(_, asked_ms): &(_, &u64)| **asked_ms < since_ms;
        self.signals.iter().zip(&self.asked_ms).find(is_silent).map(|(signal, _)| signal)
    }

    fn series_of(&mut self, observer: &str) -> Option<&mut Series> {
        self.series.iter_mut().find(|series| series.name == observer)
    }
}

/// The requests of one observer.
#[derive(Clone, Default)]
pub struct Series {
    pub name: String,
    pub node: String,
    pub samples: Vec<Sample>,
    /// The run's clock less the observer's, by the sample that arrived soonest after it was taken.
    clock_offset: Option<i64>,
    /// Why the observer stopped, if it did.
    pub lost: Option<String>,
}

impl Series {
    pub fn new(name: &str, node: &str) -> Self {
        Self { name: name.into(), node: node.into(), ..Self::default() }
    }

    pub fn record(&mut self, sample: Sample, arrived_ms: u64) {
        let offset = arrived_ms.wrapping_sub(sample.ended_ms()) as i64;
        self.clock_offset = Some(self.clock_offset.map_or(offset, |known| known.min(offset)));
        self.samples.push(sample);
    }

    pub fn start_of(&self, sample: &Sample) -> u64 {
        sample.started_ms.saturating_add_signed(self.clock_offset.unwrap_or(0))
    }

    pub fn end_of(&self, sample: &Sample) -> u64 {
        self.start_of(sample).saturating_add(sample.latency_ms)
    }

    /// The samples that were not over by `since_ms`.
    pub fn since(&self, since_ms: u64) -> &[Sample] {
        &self.samples[self.samples.iter().take_while(|sample| self.end_of(sample) < since_ms).count()..]
    }

    /// For how long, from `since_ms` on, every request up to the latest has been answered.
    pub fn steady_ms(&self, since_ms: u64) -> u64 {
        let mut streak =
            self.samples.iter().rev().take_while(|sample| sample.ok && self.start_of(sample) >= since_ms);
        let latest = streak.next().map_or(0, |sample| sample.started_ms);
        streak.last().map_or(0, |first| latest.saturating_sub(first.started_ms))
    }
}
