//! What changed from one run to another: what was tested, and verdicts and times, matched by name.

use serde::Serialize;

use super::fold::differences::Differences;
use super::fold::results::{Key, times, verdicts};
use super::fold::summary::Summary;
use super::render::wording::is_beyond_noise;
use crate::base::text;
use crate::event::{FORMAT_VERSION, Verdict};

#[derive(Serialize)]
pub struct Comparison {
    version: u32,
    before: Side,
    after: Side,
    #[serde(flatten)]
    differences: Differences,
    newly_failing: Vec<VerdictChange>,
    fixed: Vec<VerdictChange>,
    /// Judged in the first run only.
    missing: Vec<VerdictChange>,
    slower: Vec<TimeChange>,
    faster: Vec<TimeChange>,
}

#[derive(Serialize)]
struct Side {
    scenario: String,
    verdict: Verdict,
    duration_ms: u64,
}

#[derive(Serialize)]
struct VerdictChange {
    kind: &'static str,
    name: String,
    before: Option<Verdict>,
    after: Option<Verdict>,
    detail: String,
}

#[derive(Serialize)]
struct TimeChange {
    kind: &'static str,
    name: String,
    before_ms: u64,
    after_ms: u64,
}

impl Comparison {
    pub fn new(before: &Summary, after: &Summary) -> Self {
        let (old, new) = (verdicts(before), verdicts(after));
        let change = |key: &Key| VerdictChange {
            kind: key.0,
            name: key.1.into(),
            before: old.get(key).map(|(verdict, _)| *verdict),
            after: new.get(key).map(|(verdict, _)| *verdict),
            detail: new.get(key).map(|(_, detail)| detail.clone()).unwrap_or_default(),
        };
        let changes = || new.keys().map(change);
        let (old_times, new_times) = (times(before), times(after));
        let moved = new_times.into_iter().filter_map(|(key, after_ms)| {
            let before_ms = *old_times.get(&key)?;
            is_beyond_noise(before_ms, after_ms).then(|| TimeChange {
                kind: key.0,
                name: key.1.into(),
                before_ms,
                after_ms,
            })
        });
        let mut moved: Vec<_> = moved.collect();
        moved.sort_by_key(|time| std::cmp::Reverse(time.before_ms.abs_diff(time.after_ms)));
        let (slower, faster) = moved.into_iter().partition(|time| time.after_ms > time.before_ms);
        let pass = Some(Verdict::Pass);
        Self {
            version: FORMAT_VERSION,
            before: Side::of(before),
            after: Side::of(after),
            differences: Differences::between(before, after),
            newly_failing: changes().filter(|change| change.after > change.before.max(pass)).collect(),
            fixed: changes().filter(|change| change.after == pass && change.before > pass).collect(),
            missing: old.keys().filter(|key| !new.contains_key(key)).map(change).collect(),
            slower,
            faster,
        }
    }

    /// What is no longer judged may be failing unseen.
    pub fn exit_code(&self, allows_missing: bool) -> u8 {
        match self.newly_failing.iter().filter_map(|change| change.after).max() {
            Some(Verdict::Fail) => 1,
            Some(_) => 3,
            None if self.missing.is_empty() || allows_missing => 0,
            None => 3,
        }
    }

    pub fn render(&self) -> String {
        let sides = [("before", &self.before), ("after", &self.after)].map(|(label, side)| {
            let verdict = side.verdict.to_string().to_uppercase();
            [label.into(), format!("{verdict} {} in {}", side.scenario, text::millis(side.duration_ms))]
        });
        let sections = [
            ("Newly failing", self.newly_failing.iter().map(VerdictChange::row).collect::<Vec<_>>()),
            ("Slower", self.slower.iter().map(TimeChange::row).collect()),
            ("Fixed", self.fixed.iter().map(VerdictChange::row).collect()),
            ("Faster", self.faster.iter().map(TimeChange::row).collect()),
            ("No longer judged", self.missing.iter().map(VerdictChange::row).collect()),
        ];
        let mut parts = vec![text::table(&sides), format!("Changed\n{}", self.differences.render())];
        for (title, rows) in sections.iter().filter(|(_, rows)| !rows.is_empty()) {
            parts.push(format!(
                "{title}\n{}",
                text::listing(text::table(rows).lines().map(Into::into).collect())
            ));
        }
        if self.newly_failing.is_empty() && self.slower.is_empty() && self.missing.is_empty() {
            parts.push("Nothing newly fails, and nothing got slower.".into());
        }
        parts.join("\n\n")
    }
}

impl Side {
    fn of(run: &Summary) -> Self {
        Self { scenario: run.info.scenario.clone(), verdict: run.verdict(), duration_ms: run.elapsed_ms }
    }
}

impl VerdictChange {
    fn row(&self) -> [String; 3] {
        let word = |verdict: Option<Verdict>| verdict.map_or("absent".into(), |verdict| verdict.to_string());
        let course = format!("{} > {}", word(self.before), word(self.after));
        [format!("{} {}", self.kind, self.name), course, text::first_line(&self.detail).into()]
    }
}

impl TimeChange {
    fn row(&self) -> [String; 3] {
        let course = format!("{} > {}", text::millis(self.before_ms), text::millis(self.after_ms));
        let percent = (self.after_ms as f64 / self.before_ms as f64 - 1.0) * 100.0;
        let share = if percent.is_finite() { format!("{percent:+.0}%") } else { String::new() };
        [format!("{} {}", self.kind, self.name), course, share]
    }
}
