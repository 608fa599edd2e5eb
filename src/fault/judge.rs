//! The verdict on a fault, from its history alone.

use std::time::Duration;

use super::history::{History, Series};
use crate::event::{FaultResult, ObserverResult, Sample, Verdict};
use crate::text;

/// An observer that asks nothing for longer than this could have missed an outage.
const LONGEST_SILENCE_MS: u64 = 5000;

#[derive(Clone)]
pub struct Expectation {
    /// Where the fault is. Observers on other nodes must lose nothing. Empty for the whole lab.
    pub node: String,
    /// The fault has not landed unless a request fails.
    pub disrupts: bool,
    pub max_outage: Option<Duration>,
    /// For how long requests must succeed to count as healthy.
    pub settle: Duration,
}

/// One observer's account.
struct Reading<'a> {
    series: &'a Series,
    is_in_scope: bool,
    requests: usize,
    failed: usize,
    outage_ms: u64,
    blindness: Option<String>,
    /// `None` if it is not healthy at the end.
    recovery_ms: Option<u64>,
}

pub fn judge(name: &str, history: &History, expected: &Expectation) -> FaultResult {
    let unjudged = FaultResult::unjudged(name.into(), expected.node.clone());
    let Some(injected_ms) = history.injected_ms else {
        return FaultResult { detail: "nothing was injected".into(), ..unjudged };
    };
    let readings: Vec<_> =
        history.series.iter().map(|series| read(series, injected_ms, history.ended_ms, expected)).collect();
    let in_scope = || readings.iter().filter(|reading| reading.is_in_scope);
    let worst = |time: fn(&Reading) -> Option<u64>| {
        in_scope().map(time).collect::<Option<Vec<_>>>()?.into_iter().max()
    };
    let outage_ms = worst(|reading| reading.measured(reading.outage_ms));
    let recovery_ms = worst(|reading| reading.measured(reading.recovery_ms?));

    let mut findings: Vec<_> = readings.iter().filter_map(|reading| reading.finding(expected)).collect();
    if in_scope().next().is_none() {
        findings.push((Verdict::Inconclusive, "no observer was where the fault is".into()));
    } else if expected.disrupts && outage_ms.is_some() && in_scope().all(|reading| reading.failed == 0) {
        findings.push((Verdict::Inconclusive, "no request failed, so the fault did not land".into()));
    }
    findings.sort_by_key(|(verdict, _)| std::cmp::Reverse(*verdict));
    let detail = match (findings.as_slice(), outage_ms.zip(recovery_ms)) {
        ([], Some((0, _))) => "no request failed".into(),
        ([], Some((outage, recovery))) => {
            format!(
                "outage {}, healthy again {} after the injection",
                text::millis(outage),
                text::millis(recovery)
            )
        }
        _ => findings.iter().map(|(_, finding)| finding.as_str()).collect::<Vec<_>>().join("; "),
    };
    let verdict = findings.first().map_or(Verdict::Pass, |(verdict, _)| *verdict);
    FaultResult {
        verdict,
        outage_ms,
        recovery_ms,
        detail,
        observers: readings.iter().map(Reading::result).collect(),
        ..unjudged
    }
}

fn read<'a>(series: &'a Series, injected_ms: u64, ended_ms: u64, expected: &Expectation) -> Reading<'a> {
    let samples = series.since(injected_ms);
    // A failed request stands for the time until the next one began.
    let lost_ms =
        |pair: &[Sample]| if pair[0].ok { 0 } else { pair[1].started_ms.saturating_sub(pair[0].started_ms) };
    let first_good =
        samples.iter().rposition(|sample| !sample.ok).map(|last_failed| samples.get(last_failed + 1));
    let recovery_ms = match first_good {
        None => Some(0),
        Some(_) if series.steady_ms(injected_ms) < expected.settle.as_millis() as u64 => None,
        Some(first_good) => first_good.map(|sample| series.start_of(sample).saturating_sub(injected_ms)),
    };
    // The request before the injection belongs to the chain, or a gap right at it would go unseen.
    let chain = &series.samples[(series.samples.len() - samples.len()).saturating_sub(1)..];
    Reading {
        series,
        is_in_scope: expected.node.is_empty() || expected.node == series.node,
        requests: samples.len(),
        failed: samples.iter().filter(|sample| !sample.ok).count(),
        outage_ms: samples.windows(2).map(lost_ms).sum(),
        blindness: series
            .lost
            .clone()
            .or_else(|| gap(series, chain, ended_ms))
            .or_else(|| samples.is_empty().then(|| "it saw nothing".into())),
        recovery_ms,
    }
}

fn gap(series: &Series, samples: &[Sample], ended_ms: u64) -> Option<String> {
    let end = |sample: &Sample| series.start_of(sample) + sample.latency_ms;
    let silence = |millis: u64| {
        (millis > LONGEST_SILENCE_MS).then(|| format!("it was silent for {}", text::millis(millis)))
    };
    let between = samples.windows(2).find_map(|pair| match pair[1].sequence == pair[0].sequence + 1 {
        true => silence(series.start_of(&pair[1]).saturating_sub(end(&pair[0]))),
        false => Some(format!("its line {} was followed by line {}", pair[0].sequence, pair[1].sequence)),
    });
    between.or_else(|| silence(ended_ms.saturating_sub(end(samples.last()?))))
}

impl Reading<'_> {
    /// A time counts only if the observer saw all of it, and saw it end.
    fn measured(&self, millis: u64) -> Option<u64> {
        (self.blindness.is_none() && self.recovery_ms.is_some()).then_some(millis)
    }

    fn finding(&self, expected: &Expectation) -> Option<(Verdict, String)> {
        let (name, outage) = (&self.series.name, text::millis(self.outage_ms));
        let limit = expected.max_outage.filter(|limit| Duration::from_millis(self.outage_ms) > *limit);
        if !self.is_in_scope && self.failed > 0 {
            Some((
                Verdict::Fail,
                format!("{name} is on another node and lost {}", text::count(self.failed, "request")),
            ))
        } else if let Some(why) = &self.blindness {
            Some((Verdict::Inconclusive, format!("{name} was blind: {why}")))
        } else if self.recovery_ms.is_none() {
            Some((Verdict::Fail, format!("{name} had not recovered after an outage of {outage}")))
        } else {
            limit.map(|limit| {
                (
                    Verdict::Fail,
                    format!("{name} was out for {outage}, and may be for {}", text::duration(limit)),
                )
            })
        }
    }

    fn result(&self) -> ObserverResult {
        let (name, node) = (self.series.name.clone(), self.series.node.clone());
        ObserverResult {
            name,
            node,
            requests: self.requests,
            failed: self.failed,
            outage_ms: self.measured(self.outage_ms),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A request a second, on a clock far from the run's: `.` answered, `x` failed, `_` its line was lost.
    fn series(node: &str, requests: &str) -> Series {
        let mut series = Series::new(&format!("guest-{node}"), node);
        for (second, mark) in (0..).zip(requests.chars()).filter(|(_, mark)| *mark != '_') {
            let started_ms = 1_700_000_000_000 + second * 1000;
            let sample = Sample {
                sequence: second + 1,
                started_ms,
                latency_ms: 10,
                ok: mark == '.',
                detail: String::new(),
            };
            series.record(sample, second * 1000 + 10);
        }
        series
    }

    /// The fault comes to node `a` at 2.5 s.
    fn judged(here: &str, elsewhere: &str) -> FaultResult {
        let series = vec![series("a", here), series("b", elsewhere)];
        let history = History { series, injected_ms: Some(2500), ended_ms: 12_000 };
        let (max_outage, settle) = (Some(Duration::from_secs(4)), Duration::from_secs(2));
        judge("kill", &history, &Expectation { node: "a".into(), disrupts: true, max_outage, settle })
    }

    const QUIET: &str = "............";

    #[track_caller]
    fn assert_verdict(result: FaultResult, verdict: Verdict, detail: &str) {
        assert!(result.verdict == verdict && result.detail.contains(detail), "{result:?}");
    }

    #[test]
    fn the_outage_is_what_the_guest_saw_and_not_the_time_since_the_injection() {
        let result = judged("x....xxx....", QUIET);
        assert_eq!(
            (result.verdict, result.outage_ms, result.recovery_ms),
            (Verdict::Pass, Some(3000), Some(5500))
        );
        assert_eq!((result.observers[1].failed, result.observers[1].outage_ms), (0, Some(0)));
    }

    #[test]
    fn a_lab_that_does_not_recover_fails_and_has_no_times() {
        let result = judged("....xxxxxxx.", QUIET);
        assert_eq!((result.outage_ms, result.recovery_ms), (None, None));
        assert_verdict(result, Verdict::Fail, "had not recovered");
    }

    #[test]
    fn a_long_outage_and_one_on_another_node_fail() {
        assert_verdict(judged("...xxx.xx...", QUIET), Verdict::Fail, "out for 5s, and may be for 4s");
        assert_verdict(judged("....x.......", ".....x......"), Verdict::Fail, "guest-b is on another node");
    }

    #[test]
    fn a_fault_that_nobody_noticed_is_inconclusive() {
        assert_verdict(judged(QUIET, QUIET), Verdict::Inconclusive, "did not land");
    }

    #[test]
    fn a_blind_observer_is_inconclusive_wherever_it_is() {
        assert_verdict(judged("..._x.......", QUIET), Verdict::Inconclusive, "line 3 was followed by line 5");
        assert_verdict(
            judged("....x.......", "....."),
            Verdict::Inconclusive,
            "guest-b was blind: it was silent",
        );
        assert_verdict(judged("...", QUIET), Verdict::Inconclusive, "blind");
    }

    #[test]
    fn a_failure_outranks_blindness() {
        assert_verdict(judged("..._x.......", ".....x......"), Verdict::Fail, "blind");
    }
}
