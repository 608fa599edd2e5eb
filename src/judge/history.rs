//! What was recorded around one fault, or one step of a soak. Times are milliseconds since the start of the run.

use crate::event::{Health, Reading, Sample, SignalResult};

#[derive(Clone, Default)]
pub struct History {
    pub series: Vec<Series>,
    pub signals: Vec<SignalResult>,
    /// When each signal's latest read began.
    pub asked_ms: Vec<u64>,
    pub timeline: Vec<SignalChange>,
    pub injected_ms: Option<u64>,
    /// When the undo of the last held fault began.
    pub lifted_ms: Option<u64>,
    /// When the last fault's script had done its part, which may include waiting for new pods.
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
        let offset = arrived_ms as i64 - (sample.started_ms + sample.latency_ms) as i64;
        self.clock_offset = Some(self.clock_offset.map_or(offset, |known| known.min(offset)));
        self.samples.push(sample);
    }

    pub fn start_of(&self, sample: &Sample) -> u64 {
        sample.started_ms.saturating_add_signed(self.clock_offset.unwrap_or(0))
    }

    /// The samples that were not over by `since_ms`.
    pub fn since(&self, since_ms: u64) -> &[Sample] {
        let earlier =
            self.samples.iter().take_while(|sample| self.start_of(sample) + sample.latency_ms < since_ms);
        &self.samples[earlier.count()..]
    }

    /// For how long, from `since_ms` on, every request up to the latest has been answered.
    pub fn steady_ms(&self, since_ms: u64) -> u64 {
        let mut streak =
            self.samples.iter().rev().take_while(|sample| sample.ok && self.start_of(sample) >= since_ms);
        let latest = streak.next().map_or(0, |sample| sample.started_ms);
        streak.last().map_or(0, |first| latest.saturating_sub(first.started_ms))
    }
}
