//! What observers and signals say while no fault is open. It reads the history as it comes.

use std::collections::BTreeMap;

use crate::base::text;
use crate::event::{Expectation, Health, Kind, Sample};
use crate::judge::history::{History, Series};
use crate::judge::outage::LONGEST_SILENCE_MS;

#[derive(Default)]
pub struct Lookout {
    /// The latest sample that was read, for each observer.
    latest: Vec<Option<Sample>>,
    /// How many changes of signals were read.
    changes: usize,
    unreadable: BTreeMap<String, (u64, String)>,
    /// A step's window lasts until its budget is spent, even if the lab seemed well before.
    excuse: Option<(Expectation, u64)>,
    strays: BTreeMap<String, Stray>,
    /// Requests of an observer, or readings of a signal where there is no observer.
    pub looks: usize,
    pub blind_ms: u64,
}

struct Stray {
    first_ms: u64,
    requests: usize,
    detail: String,
}

impl Lookout {
    /// Reads what is new and came before `until_ms`, and returns the gaps that have ended.
    pub fn scan(&mut self, history: &mut History, until_ms: u64, now_ms: u64) -> Vec<Kind> {
        let mut gaps = self.scan_requests(history, until_ms);
        gaps.extend(self.scan_signals(history, until_ms, now_ms));
        self.pass_over(history);
        gaps
    }

    /// Takes all that the history holds as read.
    pub fn pass_over(&mut self, history: &mut History) {
        self.latest = history.series.iter().map(|series| series.samples.last().cloned()).collect();
        self.changes = history.forgotten_changes + history.timeline.len();
        history.forget_the_past();
    }

    pub fn excuse(&mut self, expected: Expectation, until_ms: u64) {
        self.excuse = Some((expected, until_ms));
    }

    /// Whether something that the window excuses has failed since its faults were judged.
    pub fn sees_relapse(&self, history: &History) -> bool {
        let Some((expected, until_ms)) = &self.excuse else { return false };
        let has_failed = |series: &Series| {
            series
                .since(history.ended_ms)
                .iter()
                .any(|sample| !sample.ok && series.start_of(sample) <= *until_ms)
        };
        let mut changes =
            history.timeline.iter().filter(|it| (history.ended_ms..=*until_ms).contains(&it.at_ms));
        match history.series.is_empty() {
            true => changes.any(|change| change.reading.health == Health::Red),
            false => history.series.iter().filter(|series| expected.reaches(&series.node)).any(has_failed),
        }
    }

    pub fn excuse_nothing(&mut self) {
        self.excuse = None;
    }

    /// The outages outside any window since the last call.
    pub fn take_outages(&mut self) -> Vec<String> {
        let describe = |(name, Stray { first_ms, requests, detail })| match requests {
            0 => format!("{name} was red at {}: {detail}", text::millis(first_ms)),
            _ => {
                let lost = text::count(requests, "request");
                format!("{name} lost {lost} from {} on ({detail})", text::millis(first_ms)).replace(" ()", "")
            }
        };
        std::mem::take(&mut self.strays).into_iter().map(describe).collect()
    }

    fn scan_requests(&mut self, history: &History, until_ms: u64) -> Vec<Kind> {
        let mut gaps = Vec::new();
        for (series, latest) in history.series.iter().zip(self.latest.clone()) {
            let end = |sample: &Sample| series.end_of(sample);
            let order = |sample: &Sample| (sample.started_ms, sample.sequence);
            let mut previous = latest.as_ref();
            let new =
                series.samples.iter().skip_while(|sample| Some(order(sample)) <= latest.as_ref().map(order));
            for sample in new.take_while(|sample| end(sample) < until_ms) {
                let at_ms = series.start_of(sample);
                if let Some(previous) = previous.replace(sample) {
                    let silence_ms = at_ms.saturating_sub(end(previous));
                    if sample.sequence != previous.sequence + 1 || silence_ms > LONGEST_SILENCE_MS {
                        self.blind_ms += silence_ms / history.series.len() as u64;
                        let what = format!("no line of {} for {}", series.name, text::millis(silence_ms));
                        gaps.push(Kind::Gap { what, since_ms: end(previous) });
                    }
                }
                self.looks += 1;
                if !sample.ok {
                    self.outage(&series.name, Some(&series.node), at_ms, &sample.detail);
                }
            }
        }
        gaps
    }

    fn scan_signals(&mut self, history: &History, until_ms: u64, now_ms: u64) -> Vec<Kind> {
        // Where guests ask, they say what an outage is.
        let (decides, mut gaps) = (history.series.is_empty(), Vec::new());
        for change in history.timeline.iter().skip(self.changes - history.forgotten_changes) {
            let is_quiet = change.at_ms < until_ms;
            if change.reading.health == Health::Unreadable {
                if is_quiet {
                    let began = (change.at_ms, change.reading.detail.clone());
                    self.unreadable.entry(change.signal.clone()).or_insert(began);
                }
            } else if let Some((since_ms, why)) = self.unreadable.remove(&change.signal) {
                self.blind_ms += if decides { change.at_ms - since_ms } else { 0 };
                gaps.push(Kind::Gap {
                    what: format!("{} could not be read: {why}", change.signal),
                    since_ms,
                });
            }
            if decides && is_quiet && change.reading.health == Health::Red {
                self.outage(&change.signal, None, change.at_ms, &change.reading.detail);
            }
        }
        for signal in history.signals.iter().filter(|_| decides && now_ms < until_ms) {
            match signal.readings.last() {
                Some(last) if last.health == Health::Red => {
                    self.outage(&signal.name, None, now_ms, &last.detail)
                }
                Some(last) if last.health == Health::Green => self.looks += 1,
                _ => {}
            }
        }
        gaps
    }

    fn outage(&mut self, name: &str, node: Option<&str>, at_ms: u64, detail: &str) {
        let is_excused = self.excuse.as_ref().is_some_and(|(expected, until_ms)| {
            at_ms <= *until_ms && node.is_none_or(|node| expected.reaches(node))
        });
        if !is_excused {
            let first = Stray { first_ms: at_ms, requests: 0, detail: detail.into() };
            self.strays.entry(name.into()).or_insert(first).requests += usize::from(node.is_some());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{Reading, SignalResult};
    use crate::judge::history::SignalChange;

    /// A request a second on each node: `.` answered, `x` failed, `_` its line was lost.
    fn scanned(lookout: &mut Lookout, nodes: &[(&str, &str)], injected_ms: Option<u64>) -> Vec<Kind> {
        let series = nodes.iter().map(|(node, _)| Series::new(&format!("guest-{node}"), node)).collect();
        let mut history = History { series, ..History::default() };
        lookout.pass_over(&mut history);
        for (series, (_, marks)) in history.series.iter_mut().zip(nodes) {
            for (second, mark) in (0..).zip(marks.chars()).filter(|(_, mark)| *mark != '_') {
                let (started_ms, ok, detail) = (second * 1000, mark == '.', "timeout".into());
                series.record(Sample { sequence: second, started_ms, latency_ms: 0, ok, detail }, started_ms);
            }
        }
        let gaps = lookout.scan(&mut history, injected_ms.unwrap_or(u64::MAX), 0);
        assert_eq!(lookout.scan(&mut history, u64::MAX, 0), [], "nothing is read twice");
        assert!(history.series.iter().all(|series| series.samples.len() <= 61));
        gaps
    }

    #[test]
    fn a_request_that_fails_before_the_injection_is_a_stray_and_one_after_it_is_the_faults() {
        let mut lookout = Lookout::default();
        scanned(&mut lookout, &[("a", "..xx..xxx.")], Some(5500));
        assert_eq!(lookout.take_outages(), ["guest-a lost 2 requests from 2s on (timeout)"]);
    }

    #[test]
    fn a_window_excuses_only_its_own_node_and_only_until_the_budget_is_spent() {
        let mut lookout = Lookout::default();
        lookout.excuse(Expectation { node: "a".into(), ..Expectation::default() }, 3000);
        scanned(&mut lookout, &[("a", ".x...x"), ("b", "..x...")], None);
        let strays = lookout.take_outages();
        assert_eq!(
            strays,
            ["guest-a lost 1 request from 5s on (timeout)", "guest-b lost 1 request from 2s on (timeout)"]
        );
    }

    #[test]
    fn lost_lines_are_a_gap_and_no_outage() {
        let mut lookout = Lookout::default();
        let gaps = scanned(&mut lookout, &[("a", &format!("..___{}", ".".repeat(500)))], None);
        assert_eq!(gaps, [Kind::Gap { what: "no line of guest-a for 4s".into(), since_ms: 1000 }]);
        assert_eq!((lookout.blind_ms, lookout.looks), (4000, 502));
        assert!(lookout.take_outages().is_empty());
    }

    #[test]
    fn without_guests_a_red_signal_is_an_outage_and_an_unreadable_one_a_gap() {
        let change = |at_ms, health| SignalChange {
            signal: "pods".into(),
            at_ms,
            reading: Reading { health, detail: "why".into() },
        };
        let timeline =
            vec![change(1000, Health::Unreadable), change(3000, Health::Red), change(4000, Health::Green)];
        let signals = vec![SignalResult { name: "pods".into(), readings: vec![timeline[2].reading.clone()] }];
        let mut lookout = Lookout::default();
        let gaps = lookout.scan(&mut History { timeline, signals, ..History::default() }, u64::MAX, 5000);
        assert_eq!(gaps, [Kind::Gap { what: "pods could not be read: why".into(), since_ms: 1000 }]);
        assert_eq!(lookout.take_outages(), ["pods was red at 3s: why"]);
    }
}
