//! Pods. A crash loop or a failed pull is pending, not failed: both heal during a bring-up.

use serde_json::Value;

use super::condition::{self, Condition};
use super::{Rule, Status};
use crate::manifest::Object;

pub(super) fn rule(pod: &Object) -> Rule {
    if let Some(outcome) = outcome(pod) {
        return Ok(outcome);
    }
    condition::caught_up(pod)?;
    if let Some(ready) = Condition::find(pod, "Ready").filter(Condition::is_true) {
        ready.require(true)?;
        return Ok(Status::ready("running and ready"));
    }
    let unscheduled = Condition::find(pod, "PodScheduled").filter(Condition::is_false);
    let reason = match (troubled_container(pod), unscheduled, Condition::find(pod, "Ready")) {
        (Some(container), ..) => describe(container),
        (None, Some(condition), _) | (None, None, Some(condition)) => condition.to_string(),
        (None, None, None) => "not started yet".into(),
    };
    Err(Status::pending(reason))
}

/// Whether a Service would send it traffic.
pub fn is_serving(pod: &Object) -> bool {
    !pod.is_deleting() && Condition::find(pod, "Ready").is_some_and(|ready| ready.is_true())
}

pub(super) fn outcome(pod: &Object) -> Option<Status> {
    // Deleting a pod raises its generation, and the kubelet does not report on one that has ended.
    let was_deleted = pod.is_deleting() || pod.int("/metadata/deletionGracePeriodSeconds").is_some();
    if !was_deleted && super::stale(pod).is_some() {
        return None;
    }
    match pod.text("/status/phase") {
        "Succeeded" => Some(Status::ready("finished with exit code 0")),
        "Failed" => Some(Status::failed(match (pod.text("/status/reason"), troubled_container(pod)) {
            ("", Some(container)) => describe(container),
            ("", None) => "phase Failed".into(),
            (reason, _) => format!("{reason}: {}", pod.text("/status/message")),
        })),
        _ => None,
    }
}

/// The status of the container that holds the pod back, init containers first.
pub fn troubled_container(pod: &Object) -> Option<&Value> {
    container_statuses(pod)
        .find(|status| status["ready"] != true && status["state"]["terminated"]["exitCode"] != 0)
}

pub fn container_statuses(pod: &Object) -> impl Iterator<Item = &Value> {
    pod.items("/status/initContainerStatuses").iter().chain(pod.items("/status/containerStatuses"))
}

/// When the container ended before its last restart.
pub fn last_ended(status: &Value) -> Option<jiff::Timestamp> {
    status["lastState"]["terminated"]["finishedAt"].as_str()?.parse().ok()
}

pub fn exit_code(pod: &Object) -> Option<i64> {
    match pod.text("/status/phase") {
        "Succeeded" => Some(0),
        _ => troubled_container(pod)?["state"]["terminated"]["exitCode"].as_i64(),
    }
}

fn describe(container: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
    let ended = |state: &Value| format!("exit code {} ({})", state["exitCode"], text(&state["reason"]));
    let state = &container["state"];
    let mut description = format!("container {} ", text(&container["name"]));
    description += &match (state.get("waiting"), state.get("terminated")) {
        (Some(waiting), _) if waiting.get("message").is_some() => {
            format!("is waiting: {}: {}", text(&waiting["reason"]), text(&waiting["message"]))
        }
        (Some(waiting), _) => format!("is waiting: {}", text(&waiting["reason"])),
        (_, Some(terminated)) => format!("ended with {}", ended(terminated)),
        _ => "is running but not ready".into(),
    };
    if let Some(last) = container["lastState"].get("terminated") {
        description += &format!("; it last ended with {}", ended(last));
    }
    description
}
