//! The secret values that this process has seen, and their removal from anything it shows.

use std::collections::BTreeSet;
use std::sync::Mutex;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::{Kind, lock};

pub const MASK: &str = "[redacted]";

/// Masking anything shorter would garble ordinary words and numbers.
const SHORTEST_SECRET: usize = 6;
const SHORTEST_UNUSED: usize = 12;

/// A line of a longer secret, such as a key file, is hidden too when it shows up alone.
const SHORTEST_LINE: usize = 16;

/// Keys of a Secret that by convention hold plain names, which also occur in object names.
const PUBLIC_KEYS: [&str; 9] =
    ["username", "user", "host", "port", "database", "namespace", "provider", "region", "type"];

/// Fields of an event that hold one of a fixed set of words.
const FIXED_FIELDS: [&str; 5] = ["event", "outcome", "action", "verdict", "health"];

struct Known {
    values: BTreeSet<String>,
    matcher: Option<AhoCorasick>,
}

static KNOWN: Mutex<Known> = Mutex::new(Known { values: BTreeSet::new(), matcher: None });

/// From now on `secret` is masked: plain, in base64, JSON-escaped and URL-encoded.
pub fn register(secret: &str) {
    if secret.trim().len() < SHORTEST_SECRET {
        return;
    }
    let quoted = Value::from(secret.trim()).to_string();
    let forms = [secret.trim().into(), BASE64_STANDARD.encode(secret), quoted[1..quoted.len() - 1].into()];
    let lines = secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE).map(String::from);
    let in_url = (!secret.trim().contains('\n'))
        .then(|| utf8_percent_encode(secret.trim(), NON_ALPHANUMERIC).to_string());
    let mut known = lock(&KNOWN);
    for form in forms.into_iter().chain(in_url).chain(lines) {
        if known.values.insert(form) {
            known.matcher = None;
        }
    }
}

/// Registers the values of `object` if it is a Secret.
pub fn register_object(object: &Value) {
    values_of(object).iter().for_each(|value| register(value));
}

/// For a Secret that the run has no use for. Its short values are mostly names, which must stay readable.
pub fn register_long_values(object: &Value) {
    values_of(object).iter().filter(|value| value.len() >= SHORTEST_UNUSED).for_each(|value| register(value));
}

/// Registers the values of a map of plain secrets.
pub fn register_entries(entries: &Value) {
    secret_entries(entries).for_each(|value| register(&value));
}

fn values_of(object: &Value) -> Vec<String> {
    if object["kind"] != "Secret" {
        return Vec::new();
    }
    let decoded = |encoded: String| {
        BASE64_STANDARD
            .decode(&encoded)
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .unwrap_or(encoded)
    };
    secret_entries(&object["stringData"]).chain(secret_entries(&object["data"]).map(decoded)).collect()
}

/// A password of digits that lacks its quotes is a number, which the server refuses and repeats.
fn secret_entries(entries: &Value) -> impl Iterator<Item = String> {
    let entries = entries.as_object().into_iter().flatten();
    entries.filter(|(key, _)| !PUBLIC_KEYS.contains(&key.as_str())).filter_map(|(_, value)| match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    })
}

pub fn redact(text: &str) -> String {
    let mut known = lock(&KNOWN);
    let Known { values, matcher } = &mut *known;
    let matcher = matcher.get_or_insert_with(|| {
        let built = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(values.iter());
        built.expect("secrets are far below the automaton's size limit")
    });
    let mut redacted = String::with_capacity(text.len());
    matcher.replace_all_with(text, &mut redacted, |_, _, redacted| {
        redacted.push_str(MASK);
        true
    });
    redacted
}

/// Redacts every string in `value`, apart from the fields named in `keep`.
pub fn redact_value(value: &mut Value, keep: &[&str]) {
    match value {
        Value::String(text) => *text = redact(text),
        Value::Array(items) => items.iter_mut().for_each(|item| redact_value(item, keep)),
        Value::Object(fields) => fields
            .iter_mut()
            .filter(|(name, _)| !keep.contains(&name.as_str()))
            .for_each(|(_, field)| redact_value(field, keep)),
        _ => {}
    }
}

/// Goes through the stored form, so that a field added later is covered without a thought.
pub(super) fn redact_event(kind: Kind) -> Kind {
    if lock(&KNOWN).values.is_empty() {
        return kind;
    }
    let mut stored = serde_json::to_value(kind).expect("events are plain data");
    redact_value(&mut stored, &FIXED_FIELDS);
    serde_json::from_value(stored).expect("only free text was changed")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::event::Outcome;

    #[test]
    fn a_secret_is_masked_in_each_form_that_it_travels_in() {
        register_object(
            &json!({"kind": "Secret", "data": {"password": BASE64_STANDARD.encode("s3\"cr3t-a")}}),
        );
        for form in ["s3\"cr3t-a", "s3\\\"cr3t-a", &BASE64_STANDARD.encode("s3\"cr3t-a")] {
            assert_eq!(redact(&format!("got {form}!")), "got [redacted]!");
        }
    }

    #[test]
    fn a_user_name_stays_readable() {
        register_object(&json!({"kind": "Secret", "stringData": {"username": "keystone"}}));
        assert_eq!(redact("keystone-operator"), "keystone-operator");
    }

    #[test]
    fn a_secret_that_spells_an_outcome_does_not_break_the_event() {
        register("skipped");
        let event = |detail: &str| Kind::TaskFinished { outcome: Outcome::Skipped, detail: detail.into() };
        assert_eq!(redact_event(event("skipped")), event(MASK));
    }
}
