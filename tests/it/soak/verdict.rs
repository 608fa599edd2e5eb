//! Reading a soak's verdict.

use serde_json::Value;

pub const RECOVERY: &str = "every fault recovers within its budget";
pub const CONTAINMENT: &str = "no outage outside a fault's window or scope";
pub const RESTARTS: &str = "no restart or OOM kill of an untargeted pod";

#[track_caller]
pub fn assert_check(document: &Value, name: &str, verdict: &str, detail: &str) {
    let is_it = |check: &Value| {
        check["name"] == name
            && check["verdict"] == verdict
            && check["detail"].as_str().unwrap().contains(detail)
    };
    let checks = &document["checks"];
    assert!(
        checks.as_array().unwrap().iter().any(is_it),
        "no {verdict} of {name:?} with {detail:?} in {checks:#}"
    );
}
