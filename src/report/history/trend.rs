//! A fault's outage or recovery from run to run.

use std::collections::VecDeque;

use serde::Serialize;

use super::RECENT;
use crate::report::render::wording::{is_beyond_noise, median};

const FEWEST_EARLIER: usize = 5;
const LATEST: usize = 3;
/// Three standard deviations, in median absolute deviations.
const SPREADS: f64 = 3.0 * 1.4826;

#[derive(Default)]
pub struct Trend {
    /// The index of each run, and its time.
    pub points: VecDeque<(usize, u64)>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Drift {
    pub earlier_ms: u64,
    pub latest_ms: u64,
}

impl Trend {
    pub(super) fn add(&mut self, run: usize, millis: u64) {
        self.points.push_back((run, millis));
        self.points.drain(..self.points.len().saturating_sub(RECENT));
    }

    pub fn times(&self) -> Vec<u64> {
        self.points.iter().map(|(_, millis)| *millis).collect()
    }

    /// The latest runs are held against the older half only, which a slow drift has not yet widened.
    pub fn drift(&self) -> Option<Drift> {
        let times = self.times();
        let (earlier, later) = times.split_at_checked((times.len() / 2).max(FEWEST_EARLIER))?;
        let (earlier_ms, latest_ms) =
            (median(earlier.into())?, median(later.last_chunk::<LATEST>()?.into())?);
        let spread_ms = median(earlier.iter().map(|millis| millis.abs_diff(earlier_ms)).collect())?;
        let is_outside = latest_ms.abs_diff(earlier_ms) as f64 > SPREADS * spread_ms as f64;
        (is_outside && is_beyond_noise(earlier_ms, latest_ms)).then_some(Drift { earlier_ms, latest_ms })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drift(seconds: impl IntoIterator<Item = u64>) -> Option<(u64, u64)> {
        let mut trend = Trend::default();
        seconds.into_iter().enumerate().for_each(|(run, seconds)| trend.add(run, seconds * 1000));
        trend.drift().map(|drift| (drift.earlier_ms / 1000, drift.latest_ms / 1000))
    }

    #[test]
    fn a_step_and_a_ramp_stand_out_and_a_spike_or_a_wide_spread_does_not() {
        assert_eq!(drift([5, 6, 5, 4, 5, 9, 9, 10]), Some((5, 9)));
        assert_eq!(drift([9, 9, 9, 9, 9, 2, 2, 2]), Some((9, 2)));
        assert_eq!(drift(1..=30), Some((8, 29)));
        assert_eq!(drift([5, 6, 5, 4, 5, 5, 5, 60]), None);
        assert_eq!(drift([2, 9, 5, 12, 7, 12, 11, 12]), None);
        assert_eq!(drift([5, 5, 5, 5, 5, 9, 9]), None);
    }
}
