//! The Gateway API and Envoy Gateway, whose conditions sit per listener and per parent.

use serde_json::Value;

use super::condition::{self, Condition};
use super::{Rule, Status, builtin};
use crate::manifest::Object;

const MUST_NOT_BE_FALSE: [&str; 3] = ["Accepted", "ResolvedRefs", "Programmed"];

pub(super) fn rule(object: &Object) -> Rule {
    match object.kind() {
        "ReferenceGrant" | "EnvoyProxy" | "HTTPRouteFilter" => builtin::exists(),
        "Gateway" | "ListenerSet" => gateway(object),
        kind if kind.ends_with("Route") => attached(object, "/status/parents", "parentRef"),
        kind if kind.ends_with("Policy") => attached(object, "/status/ancestors", "ancestorRef"),
        _ => condition::is_true(object, "Accepted"),
    }
}

fn gateway(object: &Object) -> Rule {
    nothing_false(object, &object["status"])?;
    let programmed = condition::is_true(object, "Programmed")?;
    for listener in object.items("/status/listeners") {
        nothing_false(object, listener).map_err(|status| part_of("listener", listener, status))?;
    }
    Ok(programmed)
}

/// Entries of an older generation linger for parents that the spec no longer names.
fn attached(object: &Object, entries: &str, reference: &str) -> Rule {
    let (mut accepted, mut latest) = (0, Status::pending(condition::NO_REPORT));
    for entry in object.items(entries) {
        let Some(condition) = Condition::find_in(object, entry, "Accepted") else { continue };
        let judged = condition.require(condition.is_true()).and_then(|_| nothing_false(object, entry));
        match judged.map_err(|status| part_of("parent", &entry[reference], status)) {
            Ok(()) => accepted += 1,
            Err(status) if condition.is_current() => return Err(status),
            Err(stale) => latest = stale,
        }
    }
    match (accepted, object.items("/spec/parentRefs").len()) {
        (0, _) => Err(latest),
        (_, wanted) if accepted < wanted => {
            Err(Status::pending(format!("accepted by {accepted} of {wanted} parents")))
        }
        _ => Ok(Status::ready("accepted")),
    }
}

fn nothing_false(object: &Object, holder: &Value) -> Result<(), Status> {
    Condition::all_in(object, holder)
        .filter(|condition| MUST_NOT_BE_FALSE.contains(&condition.name()))
        .try_for_each(|condition| condition.require(condition.is_true()).map(drop))
}

fn part_of(noun: &str, named: &Value, status: Status) -> Status {
    Status::pending(format!("{noun} {}: {}", named["name"].as_str().unwrap_or_default(), status.reason))
}
