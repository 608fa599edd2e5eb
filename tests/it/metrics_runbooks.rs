//! The autoscaling and Prometheus runbooks.

mod autoscaling;
mod judging;
mod prometheus;
mod shoot;

use serde_json::Value;

use crate::support::Ran;
use crate::support::verdict::checks_with;

/// The checks of a run under `--format json` that have this verdict, as `name: detail`.
fn checks(ran: &Ran, verdict: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let line = |check: &Value| format!("{}: {}", text(&check["name"]), text(&check["detail"]));
    checks_with(&ran.json(), verdict).map(line).collect()
}

/// Exactly these checks have the verdict, in this order. Each is given by a part of its `name: detail`.
#[track_caller]
fn assert_checks(ran: &Ran, verdict: &str, expected: &[&str]) {
    let found = checks(ran, verdict);
    let is_each_there = found.iter().zip(expected).all(|(found, expected)| found.contains(expected));
    assert!(is_each_there && found.len() == expected.len(), "{verdict}: {found:#?}\n{}", ran.stderr);
}
