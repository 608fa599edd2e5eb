//! The verdict on a fault, from its history alone.

use super::history::{History, Series, SignalChange};
use super::outage::{self, LONGEST_SILENCE_MS};
use crate::base::text;
use crate::event::{
    Case, Expectation, FaultResult, Health, Latency, ObserverResult, Overruling, Sample, SignalResult,
    Verdict,
};

type Objection = (Verdict, String);

/// What one witness saw: an observer, or a signal on a lab that has none.
struct Account<'a> {
    name: &'a str,
    node: &'a str,
    /// The detail of each failed request, or of each red reading.
    failures: Vec<&'a str>,
    outage_ms: u64,
    blindness: Option<String>,
    /// `None` if it is not healthy at the end.
    recovery_ms: Option<u64>,
}

pub fn judge(history: &History, Case { name, expected, overruling }: &Case) -> FaultResult {
    let unjudged = FaultResult::unjudged(name.clone(), expected.node.clone());
    let mut result = match history.injected_ms {
        Some(injected_ms) => weigh(unjudged, history, injected_ms, expected),
        None => FaultResult { detail: "nothing was injected".into(), ..unjudged },
    };
    result.detail.extend(expected.partner.iter().map(|partner| format!(" (together with {})", partner.name)));
    result = overrule(result, overruling.clone());
    if let Some(promise) = expected.promise.as_ref().filter(|_| result.verdict == Verdict::Fail) {
        result.detail = format!("the promise \"{promise}\" is broken: {}", result.detail);
    }
    result
}

pub fn overrule(result: FaultResult, overruling: Option<Overruling>) -> FaultResult {
    match overruling {
        Some(Overruling { verdict: Verdict::Fail, detail }) if result.verdict == Verdict::Fail => {
            FaultResult { detail: format!("{detail}; {}", result.detail), ..result }
        }
        Some(Overruling { verdict, detail }) => FaultResult { verdict, detail, ..result },
        None => result,
    }
}

fn weigh(unjudged: FaultResult, history: &History, injected_ms: u64, expected: &Expectation) -> FaultResult {
    let has_observers = !history.series.is_empty();
    let accounts: Vec<_> = match has_observers {
        true => {
            history.series.iter().map(|series| of_requests(series, injected_ms, history, expected)).collect()
        }
        false => history.signals.iter().filter_map(|signal| of_readings(signal, history)).collect(),
    };
    let worst = |time: fn(&Account) -> Option<u64>| {
        let in_scope = accounts.iter().filter(|account| expected.reaches(account.node));
        in_scope.map(time).collect::<Option<Vec<_>>>()?.into_iter().max()
    };
    let outage_ms = worst(|account| account.measured(account.outage_ms));
    // A signal that could not be read for a time hides a part of the outage, and not its end.
    let recovery_ms = match has_observers {
        true => worst(|account| account.measured(account.recovery_ms?)),
        false => worst(|account| account.recovery_ms),
    };

    let mut objections: Vec<_> = match has_observers {
        true => accounts.iter().filter_map(|account| account.objection(expected)).collect(),
        false => of_the_lab(&accounts, recovery_ms, expected),
    };
    let hit: Vec<_> = accounts.iter().filter(|account| expected.hits(account.node)).collect();
    if hit.is_empty() {
        let lack = if has_observers { "no observer was where the fault is" } else { "nothing was observed" };
        objections.push((Verdict::Inconclusive, lack.into()));
    } else if recovery_ms.is_some() {
        objections.extend(not_landed(&hit, has_observers, expected));
    }
    let silent = history.silent_signal(history.acted_ms);
    objections
        .extend(silent.map(|signal| (Verdict::Inconclusive, format!("{} was not read again", signal.name))));
    objections.extend(history.unhealthy_signal().filter(|it| silent != Some(it)).map(unrecovered));
    objections.sort_by_key(|(verdict, _)| std::cmp::Reverse(*verdict));
    let detail = match (objections.as_slice(), outage_ms, recovery_ms) {
        ([], _, Some(recovery)) if !has_observers => format!("ready again after {}", text::millis(recovery)),
        ([], Some(0), _) => "no request failed".into(),
        ([], Some(outage), Some(recovery)) => {
            let since = if history.lifted_ms.is_some() { "it was lifted" } else { "the injection" };
            format!("outage {}, healthy again {} after {since}", text::millis(outage), text::millis(recovery))
        }
        _ => objections.iter().map(|(_, objection)| objection.as_str()).collect::<Vec<_>>().join("; "),
    };
    let seen = |(series, account): (&Series, &Account)| account.result(series.since(injected_ms));
    FaultResult {
        verdict: objections.first().map_or(Verdict::Pass, |(verdict, _)| *verdict),
        outage_ms,
        recovery_ms,
        detail,
        observers: history.series.iter().zip(&accounts).map(seen).collect(),
        signals: history.signals.clone(),
        findings: unseen_by_apis(history, &accounts).into_iter().collect(),
        ..unjudged
    }
}

/// Signals have one recovery between them. Why one is not healthy at the end is said by its reading.
fn of_the_lab(signals: &[Account], recovery_ms: Option<u64>, expected: &Expectation) -> Vec<Objection> {
    let recovered = signals.iter().filter(|signal| signal.recovery_ms.is_some());
    let outages = recovered.filter_map(|signal| {
        let unbounded = expected.max_outage_ms.and(signal.blindness.as_ref());
        let blind =
            unbounded.map(|why| (Verdict::Inconclusive, format!("{} could not be read: {why}", signal.name)));
        too_long_out(signal.name, signal.outage_ms, expected.outage_limit_ms("")).or(blind)
    });
    outages.chain(recovery_ms.and_then(|time| too_late("the lab", time, expected.max_recovery_ms))).collect()
}

pub fn too_long_out(who: &str, outage_ms: u64, limit_ms: Option<u64>) -> Option<Objection> {
    let limit = text::millis(limit_ms.filter(|limit_ms| outage_ms > *limit_ms)?);
    Some((Verdict::Fail, format!("{who} was out for {}, and may be for {limit}", text::millis(outage_ms))))
}

pub fn too_late(who: &str, recovery_ms: u64, limit_ms: Option<u64>) -> Option<Objection> {
    let limit = text::millis(limit_ms.filter(|limit_ms| recovery_ms > *limit_ms)?);
    Some((
        Verdict::Fail,
        format!("{who} took {} to recover, and may take {limit}", text::millis(recovery_ms)),
    ))
}

fn not_landed(hit: &[&Account], has_observers: bool, expected: &Expectation) -> Vec<Objection> {
    let failures = || hit.iter().flat_map(|account| &account.failures);
    let nothing = if has_observers { "no request failed" } else { "no signal was red" };
    let undisturbed = (expected.disrupts && failures().next().is_none()).then(String::new);
    let unseen =
        expected.symptom.iter().filter(|symptom| !failures().any(|detail| detail.contains(*symptom)));
    let lacks = undisturbed.into_iter().chain(unseen.map(|symptom| format!(" with {symptom}")));
    lacks.map(|how| (Verdict::Inconclusive, format!("{nothing}{how}, so the fault did not land"))).collect()
}

fn unrecovered(signal: &SignalResult) -> Objection {
    let last = signal.readings.last().expect("it was green once");
    let verdict = if last.health == Health::Unreadable { Verdict::Inconclusive } else { Verdict::Fail };
    (verdict, format!("{} is {} at the end: {}", signal.name, last.health, last.detail))
}

/// The finding that matters most: a guest failed, and nobody who watches the APIs would know.
fn unseen_by_apis(history: &History, accounts: &[Account]) -> Option<String> {
    let worst = accounts
        .iter()
        .filter(|account| !account.failures.is_empty())
        .max_by_key(|account| account.outage_ms)?;
    let is_observed =
        |signal: &&SignalResult| signal.readings.iter().any(|reading| reading.health != Health::NotObserved);
    let observed: Vec<_> = history.signals.iter().filter(is_observed).collect();
    let stayed_green =
        |signal: &&SignalResult| matches!(&signal.readings[..], [only] if only.health == Health::Green);
    let were_read = history.silent_signal(history.acted_ms).is_none();
    (were_read && !observed.is_empty() && observed.iter().all(stayed_green)).then(|| {
        let names: Vec<&str> = observed.iter().map(|signal| signal.name.as_str()).collect();
        format!(
            "{} was not served for {}, while these stayed green: {}",
            worst.name,
            text::millis(worst.outage_ms),
            names.join(", ")
        )
    })
}

fn of_requests<'a>(
    series: &'a Series,
    injected_ms: u64,
    history: &History,
    expected: &Expectation,
) -> Account<'a> {
    let samples = series.since(injected_ms);
    let first_good =
        samples.iter().rposition(|sample| !sample.ok).map(|last_failed| samples.get(last_failed + 1));
    let recovery_ms = match first_good {
        None => Some(0),
        Some(_) if series.steady_ms(injected_ms) < expected.settle_ms => None,
        Some(first_good) => first_good.map(|sample| history.since_release(series.start_of(sample))),
    };
    // The request before the injection belongs to the chain, or a gap right at it would go unseen.
    let chain = &series.samples[(series.samples.len() - samples.len()).saturating_sub(1)..];
    Account {
        name: &series.name,
        node: &series.node,
        failures: samples.iter().filter(|sample| !sample.ok).map(|sample| sample.detail.as_str()).collect(),
        outage_ms: outage::outage_ms(samples),
        blindness: series
            .lost
            .clone()
            .or_else(|| gap(series, chain, history.ended_ms))
            .or_else(|| samples.is_empty().then(|| "it saw nothing".into())),
        recovery_ms,
    }
}

/// A reading is a request that lasts until the next. A witness is green at the baseline or at the end.
fn of_readings<'a>(signal: &'a SignalResult, history: &'a History) -> Option<Account<'a>> {
    [signal.readings.first()?, signal.readings.last()?].into_iter().find(|it| it.health == Health::Green)?;
    let own = history.timeline.iter().filter(|change| change.signal == signal.name);
    let mut changes: Vec<_> = own.rev().take(signal.readings.len() - 1).collect();
    changes.reverse();
    let ends = changes.iter().skip(1).map(|next| next.at_ms).chain([history.ended_ms]);
    let as_request = |(change, end_ms): (&&SignalChange, u64)| Sample {
        sequence: 0,
        started_ms: change.at_ms,
        latency_ms: end_ms.saturating_sub(change.at_ms),
        ok: change.reading.health == Health::Green || change.reading.health == Health::Unreadable,
        detail: String::new(),
    };
    let details = |health| {
        changes.iter().filter(move |it| it.reading.health == health).map(|it| it.reading.detail.as_str())
    };
    let is_back = signal.readings.last().is_some_and(|last| last.health == Health::Green)
        && history.silent_signal(history.acted_ms).is_none();
    let back_ms = changes.last().map_or(0, |change| change.at_ms).max(history.acted_ms);
    Some(Account {
        name: &signal.name,
        node: "",
        failures: details(Health::Red).chain(details(Health::NotObserved)).collect(),
        outage_ms: outage::outage_ms(&changes.iter().zip(ends).map(as_request).collect::<Vec<_>>()),
        blindness: details(Health::Unreadable).next().map(String::from),
        recovery_ms: is_back.then(|| history.since_release(back_ms)),
    })
}

fn gap(series: &Series, samples: &[Sample], ended_ms: u64) -> Option<String> {
    let silence = |millis: u64| {
        (millis > LONGEST_SILENCE_MS).then(|| format!("it was silent for {}", text::millis(millis)))
    };
    let between = samples.windows(2).find_map(|pair| match pair[1].sequence.wrapping_sub(pair[0].sequence) {
        1 => silence(pair[1].started_ms.saturating_sub(pair[0].ended_ms())),
        _ => Some(format!("its line {} was followed by line {}", pair[0].sequence, pair[1].sequence)),
    });
    between.or_else(|| silence(ended_ms.saturating_sub(series.end_of(samples.last()?))))
}

impl Account<'_> {
    /// A time counts only if the witness saw all of it, and saw it end.
    fn measured(&self, millis: u64) -> Option<u64> {
        (self.blindness.is_none() && self.recovery_ms.is_some()).then_some(millis)
    }

    fn objection(&self, expected: &Expectation) -> Option<Objection> {
        let name = self.name;
        if !expected.reaches(self.node) && !self.failures.is_empty() {
            let lost = text::count(self.failures.len(), "request");
            Some((Verdict::Fail, format!("{name} is on another node and lost {lost}")))
        } else if let Some(why) = &self.blindness {
            Some((Verdict::Inconclusive, format!("{name} was blind: {why}")))
        } else if let Some(recovery_ms) = self.recovery_ms {
            too_long_out(name, self.outage_ms, expected.outage_limit_ms(self.node))
                .or_else(|| too_late(name, recovery_ms, expected.max_recovery_ms))
        } else {
            let outage = text::millis(self.outage_ms);
            Some((Verdict::Fail, format!("{name} had not recovered after an outage of {outage}")))
        }
    }

    fn result(&self, samples: &[Sample]) -> ObserverResult {
        let latencies = outage::latencies(samples);
        let at = |percent| outage::percentile(&latencies, percent).unwrap_or_default();
        ObserverResult {
            name: self.name.into(),
            node: self.node.into(),
            requests: samples.len(),
            failed: self.failures.len(),
            outage_ms: self.measured(self.outage_ms),
            slow: samples.iter().filter(|sample| outage::is_slow(sample)).count(),
            latency_ms: latencies.last().map(|&max| Latency { p50: at(50), p95: at(95), p99: at(99), max }),
        }
    }
}

#[cfg(test)]
mod tests;
