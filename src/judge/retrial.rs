//! Judging a stored run again: its events pass through, with each fault's verdict made anew.

use std::collections::BTreeMap;

use super::checkers::{judge, too_late, too_long_out};
use super::history::History;
use crate::event::{Event, FaultResult, Kind, Mark, Sink, Verdict};

/// Bounds that take the place of each fault's own.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Bounds {
    pub max_outage_ms: Option<u64>,
    pub max_recovery_ms: Option<u64>,
}

pub struct Retrial<S> {
    pub sink: S,
    bounds: Bounds,
    histories: BTreeMap<u64, History>,
    /// By watch and fault, from the end of its history to its stored verdict.
    verdicts: BTreeMap<(u64, String), FaultResult>,
}

impl<S> Retrial<S> {
    pub fn new(sink: S, bounds: Bounds) -> Self {
        Self { sink, bounds, histories: BTreeMap::new(), verdicts: BTreeMap::new() }
    }

    fn record(&mut self, watch: u64, event: &Event) {
        let history = self.histories.entry(watch).or_default();
        history.accept(&event.kind, event.elapsed_ms);
        history.forget_the_past();
        if let Kind::Marked(Mark::Judging { case, .. }) = &event.kind {
            let (mut case, bounds) = (case.clone(), self.bounds);
            case.expected.max_outage_ms = bounds.max_outage_ms.or(case.expected.max_outage_ms);
            case.expected.max_recovery_ms = bounds.max_recovery_ms.or(case.expected.max_recovery_ms);
            self.verdicts.insert((watch, case.name.clone()), judge(history, &case));
        }
    }

    fn verdict(&mut self, watch: Option<u64>, stored: &FaultResult) -> FaultResult {
        let anew = watch.and_then(|watch| self.verdicts.remove(&(watch, stored.name.clone())));
        anew.unwrap_or_else(|| by_stored_times(stored.clone(), self.bounds))
    }
}

impl<S: Sink> Sink for Retrial<S> {
    fn accept(&mut self, event: &Event) {
        event.watch.into_iter().for_each(|watch| self.record(watch, event));
        let kind = match &event.kind {
            Kind::FaultJudged(stored) => Kind::FaultJudged(self.verdict(event.watch, stored)),
            Kind::FaultRejudged(stored) => Kind::FaultRejudged(self.verdict(event.watch, stored)),
            _ => return self.sink.accept(event),
        };
        self.sink.accept(&Event { kind, ..event.clone() });
    }
}

/// For a fault without a history, such as one that its script judged. Its verdict can only get worse.
fn by_stored_times(stored: FaultResult, bounds: Bounds) -> FaultResult {
    let unmeasured = |what| (Verdict::Inconclusive, format!("its {what} was not measured"));
    let objections = [
        bounds.max_outage_ms.and_then(|limit| match stored.outage_ms {
            Some(outage_ms) => too_long_out("the lab", outage_ms, Some(limit)),
            None => Some(unmeasured("outage")),
        }),
        bounds.max_recovery_ms.and_then(|limit| match stored.recovery_ms {
            Some(recovery_ms) => too_late("the lab", recovery_ms, Some(limit)),
            None => Some(unmeasured("recovery")),
        }),
    ];
    match objections.into_iter().flatten().max().filter(|(verdict, _)| *verdict > stored.verdict) {
        Some((verdict, detail)) => FaultResult { verdict, detail, ..stored },
        None => stored,
    }
}
