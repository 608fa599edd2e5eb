//! The verdict on a fault, from its history alone.

use std::time::Duration;

use super::history::{History, Series};
use crate::base::text;
use crate::event::{FaultResult, Health, ObserverResult, Sample, SignalResult, Verdict};

/// An observer that asks nothing for longer than this could have missed an outage.
pub const LONGEST_SILENCE_MS: u64 = 5000;

#[derive(Clone, Default)]
pub struct Expectation {
    /// Where the fault is. Observers on other nodes must lose nothing. Empty for the whole lab.
    pub node: String,
    /// Likewise where a fault is that overlaps with this one.
    pub also_on: Option<String>,
    /// The fault has not landed unless a request fails.
    pub disrupts: bool,
    /// Nor has it unless a request fails with this in its detail.
    pub symptom: Option<String>,
    pub max_outage: Option<Duration>,
    /// From the lifting of a held fault, else from the injection.
    pub max_recovery: Option<Duration>,
    /// For how long requests must succeed to count as healthy.
    pub settle: Duration,
}

impl Expectation {
    pub fn reaches(&self, node: &str) -> bool {
        self.also_on.iter().chain([&self.node]).any(|own| own.is_empty() || own == node)
    }
}

/// What one observer saw.
struct Account<'a> {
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
    if history.series.is_empty() {
        return by_signals(unjudged, history, history.lifted_ms.unwrap_or(injected_ms), expected);
    }
    let accounts: Vec<_> =
        history.series.iter().map(|series| read(series, injected_ms, history, expected)).collect();
    let in_scope = || accounts.iter().filter(|account| account.is_in_scope);
    let worst = |time: fn(&Account) -> Option<u64>| {
        in_scope().map(time).collect::<Option<Vec<_>>>()?.into_iter().max()
    };
    let outage_ms = worst(|account| account.measured(account.outage_ms));
    let recovery_ms = worst(|account| account.measured(account.recovery_ms?));

    let mut objections: Vec<_> = accounts.iter().filter_map(|account| account.objection(expected)).collect();
    if in_scope().next().is_none() {
        objections.push((Verdict::Inconclusive, "no observer was where the fault is".into()));
    } else if expected.disrupts && outage_ms.is_some() && in_scope().all(|account| account.failed == 0) {
        objections.push((Verdict::Inconclusive, "no request failed, so the fault did not land".into()));
    }
    objections.extend(missing_symptom(history, injected_ms, expected).filter(|_| outage_ms.is_some()));
    objections.extend(history.unhealthy_signal().map(unrecovered));
    objections.sort_by_key(|(verdict, _)| std::cmp::Reverse(*verdict));
    let detail = match (objections.as_slice(), outage_ms.zip(recovery_ms)) {
        ([], Some((0, _))) => "no request failed".into(),
        ([], Some((outage, recovery))) => {
            let since = if history.lifted_ms.is_some() { "it was lifted" } else { "the injection" };
            format!("outage {}, healthy again {} after {since}", text::millis(outage), text::millis(recovery))
        }
        _ => objections.iter().map(|(_, objection)| objection.as_str()).collect::<Vec<_>>().join("; "),
    };
    let verdict = objections.first().map_or(Verdict::Pass, |(verdict, _)| *verdict);
    FaultResult {
        verdict,
        outage_ms,
        recovery_ms,
        detail,
        observers: accounts.iter().map(Account::result).collect(),
        signals: history.signals.clone(),
        findings: unseen_by_apis(history, &accounts).into_iter().collect(),
        ..unjudged
    }
}

/// A soak of a lab without guests. No outage is measured there, and the recovery is that of its APIs.
fn by_signals(
    unjudged: FaultResult,
    history: &History,
    since_ms: u64,
    expected: &Expectation,
) -> FaultResult {
    let last_change = history.timeline.last().map_or(0, |change| change.at_ms);
    let recovery_ms = history.acted_ms.max(last_change).saturating_sub(since_ms);
    let silent = history.asked_ms.iter().position(|asked_ms| *asked_ms < history.acted_ms);
    let is_green =
        |signal: &SignalResult| signal.readings.last().is_some_and(|last| last.health == Health::Green);
    let objection = if let Some(signal) = silent {
        Some((Verdict::Inconclusive, format!("{} was not read again", history.signals[signal].name)))
    } else if let Some(signal) = history.unhealthy_signal() {
        Some(unrecovered(signal))
    } else {
        (!history.signals.iter().any(is_green))
            .then(|| (Verdict::Inconclusive, "nothing was observed".into()))
    };
    let (measured, time) = (objection.is_none().then_some(recovery_ms), text::millis(recovery_ms));
    let (verdict, detail) = objection.unwrap_or(match expected.max_recovery {
        Some(limit) if Duration::from_millis(recovery_ms) > limit => {
            (Verdict::Fail, format!("the lab took {time} to recover, and may take {}", text::duration(limit)))
        }
        _ => (Verdict::Pass, format!("ready again after {time}")),
    });
    FaultResult { verdict, detail, recovery_ms: measured, signals: history.signals.clone(), ..unjudged }
}

fn missing_symptom(history: &History, injected_ms: u64, expected: &Expectation) -> Option<(Verdict, String)> {
    let symptom = expected.symptom.as_ref()?;
    let mut samples = history.series.iter().flat_map(|series| series.since(injected_ms));
    let was_seen = samples.any(|sample| !sample.ok && sample.detail.contains(symptom));
    (!was_seen).then(|| {
        (Verdict::Inconclusive, format!("no request failed with {symptom}, so the fault did not land"))
    })
}

fn unrecovered(signal: &SignalResult) -> (Verdict, String) {
    let last = signal.readings.last().expect("it was green once");
    let verdict = if last.health == Health::Unreadable { Verdict::Inconclusive } else { Verdict::Fail };
    (verdict, format!("{} is {} at the end: {}", signal.name, last.health, last.detail))
}

/// The finding that matters most: a guest failed, and nobody who watches the APIs would know.
fn unseen_by_apis(history: &History, accounts: &[Account]) -> Option<String> {
    let worst =
        accounts.iter().filter(|account| account.failed > 0).max_by_key(|account| account.outage_ms)?;
    let is_observed =
        |signal: &&SignalResult| signal.readings.iter().any(|reading| reading.health != Health::NotObserved);
    let observed: Vec<_> = history.signals.iter().filter(is_observed).collect();
    let stayed_green =
        |signal: &&SignalResult| matches!(&signal.readings[..], [only] if only.health == Health::Green);
    (!observed.is_empty() && observed.iter().all(stayed_green)).then(|| {
        let names: Vec<&str> = observed.iter().map(|signal| signal.name.as_str()).collect();
        format!(
            "{} was not served for {}, while these stayed green: {}",
            worst.series.name,
            text::millis(worst.outage_ms),
            names.join(", ")
        )
    })
}

fn read<'a>(series: &'a Series, injected_ms: u64, history: &History, expected: &Expectation) -> Account<'a> {
    let samples = series.since(injected_ms);
    // A failed request stands for the time until the next one began.
    let lost_ms =
        |pair: &[Sample]| if pair[0].ok { 0 } else { pair[1].started_ms.saturating_sub(pair[0].started_ms) };
    let first_good =
        samples.iter().rposition(|sample| !sample.ok).map(|last_failed| samples.get(last_failed + 1));
    let recovery_ms = match first_good {
        None => Some(0),
        Some(_) if series.steady_ms(injected_ms) < expected.settle.as_millis() as u64 => None,
        Some(first_good) => first_good
            .map(|sample| series.start_of(sample).saturating_sub(history.lifted_ms.unwrap_or(injected_ms))),
    };
    // The request before the injection belongs to the chain, or a gap right at it would go unseen.
    let chain = &series.samples[(series.samples.len() - samples.len()).saturating_sub(1)..];
    Account {
        series,
        is_in_scope: expected.reaches(&series.node),
        requests: samples.len(),
        failed: samples.iter().filter(|sample| !sample.ok).count(),
        outage_ms: samples.windows(2).map(lost_ms).sum(),
        blindness: series
            .lost
            .clone()
            .or_else(|| gap(series, chain, history.ended_ms))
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

impl Account<'_> {
    /// A time counts only if the observer saw all of it, and saw it end.
    fn measured(&self, millis: u64) -> Option<u64> {
        (self.blindness.is_none() && self.recovery_ms.is_some()).then_some(millis)
    }

    fn objection(&self, expected: &Expectation) -> Option<(Verdict, String)> {
        let (name, outage) = (&self.series.name, text::millis(self.outage_ms));
        let exceeded = |limit: Option<Duration>, millis: u64| {
            limit.filter(|limit| Duration::from_millis(millis) > *limit)
        };
        let recovery_ms = self.recovery_ms.unwrap_or(0);
        if !self.is_in_scope && self.failed > 0 {
            Some((
                Verdict::Fail,
                format!("{name} is on another node and lost {}", text::count(self.failed, "request")),
            ))
        } else if let Some(why) = &self.blindness {
            Some((Verdict::Inconclusive, format!("{name} was blind: {why}")))
        } else if self.recovery_ms.is_none() {
            Some((Verdict::Fail, format!("{name} had not recovered after an outage of {outage}")))
        } else if let Some(limit) = exceeded(expected.max_outage, self.outage_ms) {
            Some((
                Verdict::Fail,
                format!("{name} was out for {outage}, and may be for {}", text::duration(limit)),
            ))
        } else {
            let limit = text::duration(exceeded(expected.max_recovery, recovery_ms)?);
            Some((
                Verdict::Fail,
                format!("{name} took {} to recover, and may take {limit}", text::millis(recovery_ms)),
            ))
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
mod tests;
