//! The checks in a `verdict.json`, or in what a run with `--format json` prints.

use serde_json::Value;

pub fn checks_with<'a>(document: &'a Value, verdict: &'a str) -> impl Iterator<Item = &'a Value> {
    document["checks"].as_array().unwrap().iter().filter(move |check| check["verdict"] == verdict)
}

/// In the order of the run.
pub fn names_with(document: &Value, verdict: &str) -> Vec<String> {
    checks_with(document, verdict).map(|check| check["name"].as_str().unwrap().into()).collect()
}

#[track_caller]
pub fn assert_check(document: &Value, name: &str, verdict: &str, detail: &str) {
    let is_it = |check: &Value| check["name"] == name && check["detail"].as_str().unwrap().contains(detail);
    assert!(
        checks_with(document, verdict).any(is_it),
        "no {verdict} of {name:?} with {detail:?} in {:#}",
        document["checks"]
    );
}
