//! One observer's requests, moved onto the run's clock and folded as they come.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ops::Range;

use super::track::{Span, State, Track};
use crate::event::Sample;
use crate::judge::outage;
use crate::report::render::wording::clip;

/// Samples wait until so many have followed, because a late batch shows the clock's offset only at its end.
const UNPLACED_SAMPLES: usize = 4096;

const LONGEST_OUTAGES: usize = 10;

pub struct Outage {
    pub time: Range<u64>,
    pub requests: u64,
    /// Why its first request failed.
    pub symptom: String,
}

#[derive(Default)]
pub struct Guest {
    pub node: String,
    pub track: Track,
    pub requests: u64,
    pub failed: u64,
    pub outages: u64,
    pub outage_ms: u64,
    /// The longest first.
    pub longest_outages: Vec<Outage>,
    pub slowest_ms: Option<u64>,
    latency_sum_ms: u64,
    outage: Option<Outage>,
    unplaced: VecDeque<Sample>,
    /// The run's clock less the observer's, by the sample that arrived soonest after it was taken.
    clock_offset: Option<i128>,
}

impl Outage {
    pub fn duration_ms(&self) -> u64 {
        self.time.end.saturating_sub(self.time.start)
    }
}

impl Guest {
    /// Of the requests that were answered.
    pub fn mean_latency_ms(&self) -> Option<f64> {
        let answered = self.requests - self.failed;
        (answered > 0).then(|| self.latency_sum_ms as f64 / answered as f64)
    }

    pub fn record(&mut self, sample: &Sample, arrived_ms: u64, close_ups: &[Range<u64>]) {
        if self.unplaced.back().is_some_and(|last| sample.started_ms <= last.started_ms) {
            let from = self.unplaced.partition_point(|known| known.started_ms < sample.started_ms);
            let mut peers =
                self.unplaced.range(from..).take_while(|known| known.started_ms == sample.started_ms);
            if peers.any(|known| known.sequence == sample.sequence) {
                // A log that is followed again repeats some lines.
                return;
            }
        }
        if self.unplaced.back().is_some_and(|last| sample.started_ms < last.started_ms) {
            // The guest has restarted, and its clock with it.
            self.place(0, close_ups);
            self.clock_offset = None;
        }
        let offset = i128::from(arrived_ms) - i128::from(sample.started_ms) - i128::from(sample.latency_ms);
        self.clock_offset = Some(self.clock_offset.map_or(offset, |known| known.min(offset)));
        let detail = if sample.ok { String::new() } else { clip(&sample.detail, 200) };
        self.unplaced.push_back(Sample { detail, ..*sample });
        self.place(UNPLACED_SAMPLES, close_ups);
    }

    pub fn close(&mut self, close_ups: &[Range<u64>]) {
        self.place(0, close_ups);
        self.end_outage();
        self.track.close(close_ups);
    }

    fn place(&mut self, keep: usize, close_ups: &[Range<u64>]) {
        let offset = self.clock_offset.unwrap_or(0);
        let on_run_clock = |millis: u64| (i128::from(millis) + offset).clamp(0, u64::MAX.into()) as u64;
        while self.unplaced.len() > keep
            && let Some(sample) = self.unplaced.pop_front()
        {
            let next = self.unplaced.front();
            let (span, is_followed) =
                (outage::span(&sample, next), outage::stands_until(&sample, next).is_some());
            let time = on_run_clock(span.start)..on_run_clock(span.end);
            let (state, latency_ms) =
                if sample.ok { (State::Good, Some(sample.latency_ms)) } else { (State::Bad, None) };
            self.count(sample, &time);
            self.track.add(Span { time, state, latency_ms }, close_ups);
            if !is_followed {
                self.end_outage();
            }
        }
    }

    fn count(&mut self, sample: Sample, time: &Range<u64>) {
        self.requests += 1;
        if sample.ok {
            self.slowest_ms = self.slowest_ms.max(Some(sample.latency_ms));
            self.latency_sum_ms = self.latency_sum_ms.saturating_add(sample.latency_ms);
            return self.end_outage();
        }
        self.failed += 1;
        let outage =
            self.outage.get_or_insert(Outage { time: time.clone(), requests: 0, symptom: sample.detail });
        (outage.time.end, outage.requests) = (time.end, outage.requests + 1);
    }

    fn end_outage(&mut self) {
        let Some(outage) = self.outage.take() else { return };
        self.outages += 1;
        self.outage_ms = self.outage_ms.saturating_add(outage.duration_ms());
        self.longest_outages.push(outage);
        self.longest_outages.sort_by_key(|outage| Reverse(outage.duration_ms()));
        self.longest_outages.truncate(LONGEST_OUTAGES);
    }
}
