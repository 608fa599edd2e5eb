//! Pieces of text that the reports share.

use crate::base::text;
use crate::event::Verdict;

/// Without the characters that a terminal obeys or XML forbids.
pub fn clean(text: &str) -> String {
    text::printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// At most `most` characters, and a mark where there were more.
pub fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// A time since the start of the run: `4:07`, `11:04:07`.
pub fn clock(millis: u64) -> String {
    match millis / 1000 {
        seconds @ ..3600 => format!("{}:{:02}", seconds / 60, seconds % 60),
        seconds => format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
    }
}

pub fn measured(millis: Option<u64>) -> String {
    millis.map_or("–".into(), text::millis)
}

/// `1 failed, 12 passed`.
pub fn tally(verdicts: impl Iterator<Item = Verdict> + Clone) -> String {
    let words =
        [(Verdict::Fail, "failed"), (Verdict::Inconclusive, "inconclusive"), (Verdict::Pass, "passed")];
    let counts =
        words.map(|(wanted, word)| (verdicts.clone().filter(|verdict| *verdict == wanted).count(), word));
    let parts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}"));
    parts.collect::<Vec<_>>().join(", ")
}

/// The upper one of an even number, so that it is a time that was measured.
pub fn median(mut times: Vec<u64>) -> Option<u64> {
    times.sort_unstable();
    times.get(times.len() / 2).copied()
}

/// A time has changed if the longer one exceeds the shorter by a fifth and by a second.
pub fn is_beyond_noise(one_ms: u64, other_ms: u64) -> bool {
    one_ms.abs_diff(other_ms) >= 1000.max(one_ms.min(other_ms) / 5)
}

/// A check goes by its name alone.
pub fn title(kind: &str, name: &str) -> String {
    if matches!(kind, "check" | "run") { name.into() } else { format!("{kind} {name}") }
}
