//! CobaltCore's own kinds. Their `Ready` only says that some sub-condition is not, so that one is named.

use super::condition::{self, Condition};
use super::{Rule, Status};
use crate::manifest::Object;

/// The operator does not look again after these. Only an edit, or deleting the object, mends them.
const FINAL_REASONS: [&str; 3] =
    ["ChassisOnAnotherCluster", "CentralNotExternallyReachable", "CentralOnAnotherCluster"];

/// Reported beside the others, and no part of `Ready`.
const INFORMATIONAL: [&str; 2] = ["Ready", "ExtraConfigHealthy"];

pub fn is_cobaltcore(group: &str) -> bool {
    group == "c5c3.io" || group.ends_with(".openstack.c5c3.io")
}

pub(super) fn rule(object: &Object) -> Rule {
    condition::is_true(object, "Ready").map_err(|pending| {
        let is_unmet = |condition: &Condition| {
            condition.is_current() && !condition.is_true() && !INFORMATIONAL.contains(&condition.name())
        };
        let unmet: Vec<_> = Condition::all_in(object, &object["status"]).filter(is_unmet).collect();
        match unmet.iter().find(|condition| FINAL_REASONS.contains(&condition.reason())) {
            Some(terminal) => Status::failed(terminal.to_string()),
            None if unmet.is_empty() => pending,
            None => Status::pending(unmet.iter().map(Condition::to_string).collect::<Vec<_>>().join("; ")),
        }
    })
}

/// What it means that this container of a metadata agent's pod is in trouble.
pub(super) fn advice(container: &serde_json::Value) -> Option<&'static str> {
    let is_oom_killed =
        ["state", "lastState"].iter().any(|state| container[state]["terminated"]["reason"] == "OOMKilled");
    match container["name"].as_str()? {
        "wait-for-chassis" if container["state"]["running"].is_object() => Some(
            "the pod is held by wait-for-chassis until this node's chassis is registered in the Southbound database",
        ),
        "metadata-agent" if is_oom_killed => Some(
            "the agent has outgrown its memory limit, and a restart will not help: raise it in spec.resources",
        ),
        _ => None,
    }
}
