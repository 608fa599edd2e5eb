//! What an outage is, for the judge, the soak's lookout and the reports.

use std::ops::Range;

use crate::event::Sample;

/// An observer that asks nothing for longer than this could have missed an outage.
pub const LONGEST_SILENCE_MS: u64 = 5000;

/// How the detail begins of a request that was answered too late.
pub const SLOW: &str = "slow: ";

/// Unless a limit is given, an answer is too late after this many of the baseline's median, and the floor.
const SLOW_FACTOR: u64 = 10;
const SLOW_FLOOR_MS: u64 = 2000;

/// A request stands for the time until the next one began. `None` if a silence follows it, or nothing.
pub fn stands_until(sample: &Sample, next: Option<&Sample>) -> Option<u64> {
    next.map(|next| next.started_ms)
        .filter(|next_ms| next_ms.saturating_sub(sample.ended_ms()) <= LONGEST_SILENCE_MS)
}

/// The time for which a request stands, on its observer's clock.
pub fn span(sample: &Sample, next: Option<&Sample>) -> Range<u64> {
    sample.started_ms..stands_until(sample, next).unwrap_or(sample.ended_ms()).max(sample.started_ms)
}

/// The time for which the failed ones stand.
pub fn outage_ms(samples: &[Sample]) -> u64 {
    let failed = samples.iter().enumerate().filter(|(_, sample)| !sample.ok);
    let spans = failed.map(|(index, sample)| span(sample, samples.get(index + 1)));
    spans.fold(0, |sum, span| sum.saturating_add(span.end - span.start))
}

/// The latencies of the requests that were answered, also too late, the shortest first.
pub fn latencies(samples: &[Sample]) -> Vec<u64> {
    let answered = samples.iter().filter(|sample| sample.ok || is_slow(sample));
    let mut latencies: Vec<_> = answered.map(|sample| sample.latency_ms).collect();
    latencies.sort_unstable();
    latencies
}

/// By the nearest rank.
pub fn percentile(sorted: &[u64], percent: usize) -> Option<u64> {
    sorted.get((sorted.len() * percent).div_ceil(100).saturating_sub(1)).copied()
}

pub fn latency_limit_ms(baseline: &[Sample]) -> u64 {
    percentile(&latencies(baseline), 50).unwrap_or(0).saturating_mul(SLOW_FACTOR).max(SLOW_FLOOR_MS)
}

pub fn is_slow(sample: &Sample) -> bool {
    !sample.ok && sample.detail.starts_with(SLOW)
}
