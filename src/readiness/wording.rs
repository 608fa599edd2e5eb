//! What the names of conditions, reasons and phases say, by the words that controllers share.

/// A name that ends in one of these reports trouble.
const TROUBLE: [&str; 28] = [
    "aborted",
    "broken",
    "deadline exceeded",
    "degraded",
    "drifted",
    "error",
    "error occurred",
    "errored",
    "errors",
    "failed",
    "failing",
    "failure",
    "failures",
    "fallback",
    "hibernated",
    "hibernation",
    "invalid",
    "misconfigured",
    "out of date",
    "out of sync",
    "paused",
    "stalled",
    "stuck",
    "suspended",
    "terminal",
    "timed out",
    "unavailable",
    "unhealthy",
];

/// And so does one that begins with one of these, as `InvalidSpec`.
const LEADING_TROUBLE: [&str; 2] = ["failed", "invalid"];

/// A name that ends in one of these says that the spec has taken effect.
const IN_SYNC: [&str; 5] = ["in sync", "reconciled", "synced", "synchronized", "up to date"];

/// Whole names only: `BackupReady` or `CronJobAvailable` is about a part that may not be in use.
const WELL: [&str; 8] = [
    "available",
    "healthy",
    "ready",
    "reconcile complete",
    "reconcile succeeded",
    "reconcile success",
    "succeeded",
    "valid",
];

const NEGATIONS: [&str; 3] = ["no", "not", "without"];

const UNDER_WAY: [&str; 6] = ["created", "progress", "progressing", "rolling", "updated", "updating"];

/// Whether it is bad news that `name` holds, or that it does not: `Degraded` and true, `NoErrors` and false.
pub(super) fn is_bad_news(name: &str, holds: bool) -> bool {
    let unprefixed = name.rsplit(['/', '.']).next().unwrap_or(name);
    let (negations, words): (Vec<_>, Vec<_>) =
        words(unprefixed).into_iter().partition(|word| NEGATIONS.contains(&word.as_str()));
    let holds = holds == negations.is_empty();
    let phrase = words.join(" ");
    let ends_in =
        |end: &&str| phrase.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with(' '));
    if TROUBLE.iter().any(ends_in)
        || words.first().is_some_and(|first| LEADING_TROUBLE.contains(&first.as_str()))
    {
        return holds;
    }
    !holds && (IN_SYNC.iter().any(ends_in) || WELL.contains(&phrase.as_str()))
}

/// Whether the reason of `Progressing=True` is one of work under way. Some kinds keep it true when done.
pub(super) fn is_under_way(reason: &str) -> bool {
    words(reason).last().is_some_and(|last| UNDER_WAY.contains(&last.as_str()))
}

/// `OutOfSync`, `out_of_sync` and `OUT-OF-SYNC` all give `out`, `of`, `sync`.
pub(super) fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut spaced = String::new();
    for (index, letter) in letters.iter().enumerate() {
        // Before a lower-case letter too, so that `DNSFailed` ends in `failed`.
        let neighbours = [index.wrapping_sub(1), index + 1].map(|at| letters.get(at));
        if letter.is_uppercase() && neighbours.into_iter().flatten().any(|next| next.is_lowercase()) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(String::from).collect()
}
