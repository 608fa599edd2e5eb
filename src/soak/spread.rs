//! How the times of a fault differ between its runs.

use std::collections::BTreeMap;

use crate::base::text;
use crate::event::{FaultResult, Verdict};
use crate::judge::outage::percentile;

pub struct Times {
    has_passed: bool,
    outage_ms: Option<u64>,
    recovery_ms: Option<u64>,
}

impl Times {
    pub fn of(result: &FaultResult) -> Self {
        let FaultResult { verdict, outage_ms, recovery_ms, .. } = *result;
        Self { has_passed: verdict == Verdict::Pass, outage_ms, recovery_ms }
    }

    pub fn passed_recovery_ms(&self) -> Option<u64> {
        self.has_passed.then(|| self.recovery_ms.unwrap_or(0))
    }
}

/// One for each fault.
pub fn lines(measured: &[(String, Times)]) -> Vec<String> {
    let mut by_fault = BTreeMap::<_, Vec<_>>::new();
    measured.iter().for_each(|(name, times)| by_fault.entry(name).or_default().push(times));
    let line = |(name, runs): (&String, Vec<&Times>)| {
        let outage = spread(runs.iter().filter_map(|it| it.outage_ms).collect(), runs.len());
        let recovery = spread(runs.iter().filter_map(|it| it.recovery_ms).collect(), runs.len());
        format!("{name} in {}: outage {outage}; recovery {recovery}", text::count(runs.len(), "run"))
    };
    by_fault.into_iter().map(line).collect()
}

fn spread(mut times: Vec<u64>, runs: usize) -> String {
    times.sort_unstable();
    let [Some(least), Some(median), Some(most)] =
        [0, 50, 100].map(|it| percentile(&times, it).map(text::millis))
    else {
        return "not measured".into();
    };
    let part = if times.len() < runs { format!(" (measured in {})", times.len()) } else { String::new() };
    format!("{least} to {most}, median {median}{part}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_that_was_not_measured_is_counted_out() {
        let run = |outage_ms| ("kill".to_string(), Times { has_passed: true, outage_ms, recovery_ms: None });
        assert_eq!(
            lines(&[run(Some(3000)), run(None), run(Some(1000)), run(Some(9000))]),
            ["kill in 4 runs: outage 1s to 9s, median 3s (measured in 3); recovery not measured"]
        );
    }
}
