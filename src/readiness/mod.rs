//! Whether an object is ready: a pure function of the object, with one rule per kind.

mod builtin;
pub mod condition;
mod convention;
pub mod flux;
mod gateway;
mod generation;
mod operators;
pub mod pod;
mod wording;
mod workload;

#[cfg(test)]
mod general_tests;
#[cfg(test)]
mod recorded;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use crate::base::error::Error;
use crate::manifest::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Ready,
    /// Not ready, but it may get there by itself.
    Pending,
    /// Its controller has been told to leave it alone.
    Suspended,
    /// It will not get there without a change.
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Status {
    pub state: State,
    pub reason: String,
}

impl Status {
    pub fn new(state: State, reason: impl Into<String>) -> Self {
        // Controllers write messages of several lines; a status is shown on one.
        Self { state, reason: reason.into().split_whitespace().collect::<Vec<_>>().join(" ") }
    }

    pub fn ready(reason: impl Into<String>) -> Self {
        Self::new(State::Ready, reason)
    }

    pub fn pending(reason: impl Into<String>) -> Self {
        Self::new(State::Pending, reason)
    }

    pub fn failed(reason: impl Into<String>) -> Self {
        Self::new(State::Failed, reason)
    }

    /// `ready Pod default/web: running and ready`.
    pub fn line(&self, object: &Object) -> String {
        format!("{} {}: {}", self.state, object.id(), self.reason)
    }

    pub fn is_ready(&self) -> bool {
        self.state == State::Ready
    }
}

impl Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A rule returns early, with `?`, at the first thing that is not ready.
type Rule = Result<Status, Status>;

/// What a project says of its own kinds.
pub trait Declared: Send + Sync {
    fn has_rule(&self, object: &Object) -> bool;

    fn judge(&self, object: &Object) -> Option<Result<Status, Error>>;

    /// What to add to the reason why an object is not ready.
    fn advice(&self, object: &Object) -> Result<Vec<String>, Error>;
}

static DECLARED: OnceLock<Arc<dyn Declared>> = OnceLock::new();

/// A process works in one project.
pub fn declare(rules: Arc<dyn Declared>) {
    DECLARED.get_or_init(|| rules);
}

/// For a diagnosis. Whatever decides a verdict calls [`try_judge`].
pub fn judge(object: &Object) -> Status {
    try_judge(object).unwrap_or_else(|error| Status::pending(format!("its rule fails: {}", error.message)))
}

/// The error is a mistake in the project's rule.
pub fn try_judge(object: &Object) -> Result<Status, Error> {
    if let Some(status) = deleting(object).or_else(|| suspended(object)) {
        return Ok(status);
    }
    let declared = DECLARED.get();
    let status = match declared.and_then(|declared| declared.judge(object)) {
        Some(status) => status?,
        None => own_rule(object).unwrap_or(convention::rule)(object).unwrap_or_else(|not_ready| not_ready),
    };
    let status = overruled(object, &status).unwrap_or(status);
    let Some(declared) = declared.filter(|_| !status.is_ready()) else { return Ok(status) };
    Ok(Status::new(status.state, [vec![status.reason], declared.advice(object)?].concat().join("; ")))
}

fn own_rule(object: &Object) -> Option<fn(&Object) -> Rule> {
    Some(match (object.group(), object.kind()) {
        ("", "Pod") => pod::rule,
        ("apps", "Deployment") => workload::deployment,
        ("apps", "StatefulSet") => workload::stateful_set,
        ("apps", "DaemonSet") => workload::daemon_set,
        ("apps", "ReplicaSet") | ("", "ReplicationController") => workload::replica_set,
        ("batch", "Job") => workload::job,
        (group, _) if builtin::is_builtin(group) => builtin::rule,
        (group, _) if flux::is_flux(group) => flux::rule,
        ("gateway.networking.k8s.io" | "gateway.envoyproxy.io", _) => gateway::rule,
        _ => return operators::rule_for(object),
    })
}

/// What holds for every kind, whatever its rule made of the status.
fn overruled(object: &Object, status: &Status) -> Option<Status> {
    match status.state {
        State::Pending | State::Suspended => None,
        // Flux sums up its other conditions in Ready, and writes the status's generation after it.
        State::Ready if flux::is_flux(object.group()) => None,
        State::Ready => stale(object).or_else(|| convention::objection(object)),
        // A controller may hold back the status's generation until it succeeds, and date only the failure.
        State::Failed => generation::behind(
            object,
            generation::of_status(object).max(generation::of_newest_condition(object)),
        ),
    }
}

/// Whether this is a custom kind without a rule of its own.
pub fn judged_by_convention(object: &Object) -> bool {
    own_rule(object).is_none() && !DECLARED.get().is_some_and(|declared| declared.has_rule(object))
}

/// Whether such a kind has a current status, but no condition in it that says whether it is ready.
pub fn lacks_verdict(object: &Object) -> bool {
    let has_status = object["status"].as_object().is_some_and(|status| !status.is_empty());
    judged_by_convention(object)
        && has_status
        && stale(object).is_none()
        && convention::verdict(object).is_none()
}

pub use builtin::is_builtin;
pub use generation::stale;
pub use workload::rollout;

pub fn deleting(object: &Object) -> Option<Status> {
    object.is_deleting().then(|| match object.finalizers().as_slice() {
        [] => Status::pending("being deleted"),
        finalizers => Status::pending(format!("being deleted, held by {}", finalizers.join(", "))),
    })
}

/// Read from the spec: the status of a suspended object is whatever was left in it.
pub fn suspended(object: &Object) -> Option<Status> {
    let reason = if object.flag("/spec/suspend") {
        "spec.suspend is true"
    } else if object.flag("/spec/paused") {
        "spec.paused is true"
    } else if object.text("/metadata/annotations/fluxcd.controlplane.io~1reconcile") == "disabled" {
        "the annotation fluxcd.controlplane.io/reconcile is disabled"
    } else {
        return None;
    };
    Some(Status::new(State::Suspended, reason))
}

/// How a Job or a Pod ended, if it has. Unlike readiness this holds while it is being deleted.
pub fn outcome(object: &Object) -> Option<Status> {
    match (object.group(), object.kind()) {
        ("", "Pod") => pod::outcome(object),
        ("batch", "Job") => workload::job_outcome(object),
        _ => None,
    }
}
