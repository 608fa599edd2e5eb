//! All that the reports show, folded from the events in one pass: during the run, or from its log.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::cause;
use super::guest::Guest;
use super::summary::Summary;
use super::track::{Span, State, Track};
use super::verdict::VerdictFile;
use crate::event::{Event, Gravity, Happening, Health, Kind, Reading, Sink, Verdict};
use crate::report::render::links::Links;
use crate::report::render::wording::clip;

/// For each of the two verdicts, so that doubts leave room for the failures.
const MOST_CLOSE_UPS: usize = 5;
const CLOSE_UP_BEFORE_MS: u64 = 15_000;
pub const CLOSE_UP_AFTER_MS: u64 = 60_000;
const LONGEST_CLOSE_UP_MS: u64 = 20 * 60_000;
const RECENT_CHANGES: usize = 1000;
const RECENT_HAPPENINGS: usize = 1000;
const MOST_GAPS: usize = 1000;
const MOST_WARNINGS: usize = 100;

#[derive(Default)]
pub struct Story {
    pub summary: Summary,
    verdict_file: Option<VerdictFile>,
    pub links: Links,
    pub started: jiff::Timestamp,
    pub cluster: String,
    pub guests: BTreeMap<String, Guest>,
    pub signals: BTreeMap<String, Signal>,
    /// The latest, and earlier ones that lie in a close-up.
    pub changes: Vec<StateChange>,
    pub change_count: usize,
    /// Likewise, each with its time.
    pub happenings: Vec<(u64, Happening)>,
    pub happening_count: usize,
    pub gaps: Vec<Gap>,
    pub gap_count: usize,
    pub gap_ms: u64,
    pub warnings: Vec<Remark>,
    pub warning_count: usize,
    /// The waits that have not ended.
    pub waits: BTreeMap<u64, Remark>,
    /// The times around the first failures, which are kept in detail.
    pub close_ups: Vec<Range<u64>>,
    /// From the first fault or sample to the last.
    pub watched: Option<Range<u64>>,
    close_up_counts: BTreeMap<Verdict, usize>,
    recent_changes: VecDeque<StateChange>,
}

#[derive(Default)]
pub struct Signal {
    pub track: Track,
    last: Option<Reading>,
    /// Since when the last reading holds, and the task that watches it.
    watch: Option<(u64, String)>,
    watched_until_ms: u64,
}

pub struct StateChange {
    pub at_ms: u64,
    pub signal: String,
    pub reading: Reading,
}

pub struct Gap {
    pub time: Range<u64>,
    pub what: String,
}

pub struct Remark {
    pub at_ms: u64,
    pub task: String,
    pub text: String,
}

impl Signal {
    fn end_watch(&mut self, now: u64, close_ups: &[Range<u64>]) {
        let (Some((since_ms, _)), Some(last)) = (self.watch.take(), &self.last) else { return };
        self.watched_until_ms = now;
        let state = match last.health {
            Health::Green => State::Good,
            Health::Red => State::Bad,
            Health::Unreadable => State::Unknown,
            Health::NotObserved => return,
        };
        self.track.add(Span { time: since_ms..now, state, latency_ms: None }, close_ups);
    }
}

impl Story {
    pub fn new(verdict_file: Option<VerdictFile>) -> Self {
        Self { verdict_file, ..Self::default() }
    }

    /// Folds in what was held back. Call it once, after the last event.
    pub fn close(&mut self) {
        self.summary.close();
        if self.summary.cut_short().is_some() && self.summary.signal.is_none() {
            self.look_closer(Verdict::Inconclusive);
        }
        self.guests.values_mut().for_each(|guest| guest.close(&self.close_ups));
        for signal in self.signals.values_mut() {
            signal.end_watch(self.summary.elapsed_ms, &self.close_ups);
            signal.track.close(&self.close_ups);
            // A signal speaks only when it changes, so its last state lasts beyond its last event.
            self.watched
                .iter_mut()
                .for_each(|watched| watched.end = watched.end.max(signal.watched_until_ms));
        }
        self.changes.extend(self.recent_changes.drain(..));
        self.happenings.sort_by_key(|(at_ms, _)| *at_ms);
        // A late batch reaches back before its arrival.
        let firsts = self.guests.values().filter_map(|guest| Some(guest.track.whole.cells().next()?.0.start));
        if let (Some(watched), Some(first_ms)) = (&mut self.watched, firsts.min()) {
            watched.start = watched.start.min(first_ms);
        }
    }

    /// Keeps the detail from the faults that are near now until a little later.
    fn look_closer(&mut self, verdict: Verdict) {
        let (now, count) = (self.summary.elapsed_ms, self.close_up_counts.entry(verdict).or_default());
        if *count == MOST_CLOSE_UPS || self.close_ups.last().is_some_and(|window| window.contains(&now)) {
            return;
        }
        *count += 1;
        let begun_ms =
            cause::suspects(&self.summary, now).iter().map(|suspect| suspect.fault.begun_ms()).min();
        let from_ms =
            begun_ms.unwrap_or(now.saturating_sub(60_000)).max(now.saturating_sub(LONGEST_CLOSE_UP_MS));
        self.close_ups
            .push(from_ms.saturating_sub(CLOSE_UP_BEFORE_MS)..now.saturating_add(CLOSE_UP_AFTER_MS));
    }

    fn record_reading(&mut self, name: &str, reading: &Reading, task: String) {
        let (now, signal) = (self.summary.elapsed_ms, self.signals.entry(name.into()).or_default());
        signal.end_watch(now, &self.close_ups);
        signal.watch = Some((now, task));
        if signal.last.replace(reading.clone()).as_ref() == Some(reading) {
            return;
        }
        let reading = Reading { health: reading.health, detail: clip(&reading.detail, 300) };
        self.change_count += 1;
        self.recent_changes.push_back(StateChange { at_ms: now, signal: name.into(), reading });
        if self.recent_changes.len() > RECENT_CHANGES {
            let is_kept = |change: &StateChange| {
                self.changes.len() < RECENT_CHANGES
                    && self.close_ups.iter().any(|window| window.contains(&change.at_ms))
            };
            let kept = self.recent_changes.pop_front().filter(is_kept);
            self.changes.extend(kept);
        }
    }

    /// When there are too many, the normal ones go first.
    fn record_happening(&mut self, happening: &Happening) {
        let at_ms =
            happening.when.duration_since(self.started).as_millis().clamp(0, self.summary.elapsed_ms.into());
        let [object, reason] = [&happening.object, &happening.reason].map(|text| clip(text, 300));
        self.happening_count += 1;
        self.happenings.push((at_ms as u64, Happening { object, reason, ..*happening }));
        if self.happenings.len() == 2 * RECENT_HAPPENINGS {
            self.happenings.sort_by_key(|(at_ms, happening)| {
                let is_near = self.close_ups.iter().any(|window| window.contains(at_ms));
                std::cmp::Reverse((is_near, happening.gravity != Gravity::Normal, *at_ms))
            });
            self.happenings.truncate(RECENT_HAPPENINGS);
        }
    }

    fn record_gap(&mut self, what: &str, time: Range<u64>) {
        self.gap_count += 1;
        self.gap_ms = self.gap_ms.saturating_add(time.end - time.start);
        if self.gaps.len() < MOST_GAPS {
            self.gaps.push(Gap { time, what: clip(what, 300) });
        }
    }
}

impl Sink for Story {
    fn accept(&mut self, event: &Event) {
        self.summary.accept(event);
        self.verdict_file.iter_mut().for_each(|file| file.keep_current(&self.summary, &event.kind));
        let (now, task) = (self.summary.elapsed_ms, || event.task.clone().unwrap_or_default());
        let remark = |text: &str| Remark { at_ms: now, task: task(), text: clip(text, 1000) };
        match &event.kind {
            Kind::RunStarted(info) => (self.started, self.cluster) = (event.at, info.cluster.clone()),
            Kind::Connected { cluster } => self.cluster = cluster.clone(),
            Kind::Observing { observer, node } => {
                self.guests.entry(observer.clone()).or_default().node = node.clone();
            }
            Kind::Sampled { observer, sample } => {
                let guest = self.guests.entry(observer.clone()).or_default();
                guest.record(sample, event.elapsed_ms, &self.close_ups);
            }
            Kind::FaultJudged(result) => {
                for seen in result.observers.iter().filter(|seen| !seen.node.is_empty()) {
                    self.guests.entry(seen.name.clone()).or_default().node = seen.node.clone();
                }
            }
            Kind::Signalled { signal, reading } => self.record_reading(signal, reading, task()),
            Kind::TaskFinished { .. } => {
                let is_its =
                    |signal: &&mut Signal| signal.watch.as_ref().is_some_and(|(_, by)| *by == task());
                self.signals
                    .values_mut()
                    .filter(is_its)
                    .for_each(|signal| signal.end_watch(now, &self.close_ups));
            }
            Kind::Happened(happening) => self.record_happening(happening),
            Kind::Gap { what, since_ms } => self.record_gap(what, now.min(*since_ms)..now),
            Kind::Warning { text } => {
                self.warning_count += 1;
                if self.warnings.len() < MOST_WARNINGS {
                    self.warnings.push(remark(text));
                }
            }
            Kind::Waiting { wait, text } => _ = self.waits.insert(*wait, remark(text)),
            Kind::WaitEnded { wait } => _ = self.waits.remove(wait),
            _ => {}
        }
        let is_watched = matches!(
            event.kind,
            Kind::Sampled { .. }
                | Kind::Signalled { .. }
                | Kind::Gap { .. }
                | Kind::FaultStarted { .. }
                | Kind::FaultInjected { .. }
                | Kind::FaultJudged(_)
        );
        if is_watched {
            self.watched.get_or_insert(now..now).end = now;
        }
        if let Some(verdict) = cause::objection(&event.kind) {
            self.look_closer(verdict);
        }
    }
}
