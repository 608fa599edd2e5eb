//! Deployments, StatefulSets, DaemonSets, ReplicaSets and Jobs.

use jiff::Timestamp;

use super::condition::{self, Condition};
use super::{Rule, Status, generation};
use crate::base::text::count;
use crate::manifest::Object;

pub(super) fn deployment(object: &Object) -> Rule {
    observed(object)?;
    let progress = Condition::find(object, "Progressing");
    let stuck = progress.filter(|progress| progress.reason() == "ProgressDeadlineExceeded");
    let wanted = wanted_replicas(object);
    let counted = all(object, "updatedReplicas", wanted, "updated")
        .and_then(|_| none_beyond(object, wanted))
        .and_then(|()| all(object, "availableReplicas", wanted, "available"));
    counted.map_err(|pending| match stuck {
        Some(stuck) if is_of_earlier_rollout(object, &stuck) => with_replica_failure(
            object,
            Status::pending(format!("{}; an earlier rollout ran past its deadline", pending.reason)),
        ),
        Some(stuck) => Status::failed(format!("{}; {stuck}", pending.reason)),
        None => with_replica_failure(object, pending),
    })
}

/// The controller carries a missed deadline over into the status of a new spec, until that makes progress.
fn is_of_earlier_rollout(object: &Object, stuck: &Condition) -> bool {
    let time = |text: &str| text.parse::<Timestamp>().ok();
    let writers = object.items("/metadata/managedFields").iter();
    let spec_written = writers
        .filter(|writer| writer["fieldsV1"].get("f:spec").is_some())
        .filter_map(|writer| time(writer["time"].as_str()?))
        .max();
    let is_older =
        time(stuck.text("lastUpdateTime")).zip(spec_written).is_some_and(|(missed, spec)| missed <= spec);
    // Recreate makes the new ReplicaSet only once the old pods are gone, so one that is named is the old one.
    let names_old_set = object.text("/spec/strategy/type") == "Recreate"
        && stuck.text("message").starts_with("ReplicaSet")
        && counter(object, "updatedReplicas") == 0
        && Condition::find(object, "ReplicaFailure").is_none();
    is_older || names_old_set || !stuck.is_current()
}

pub(super) fn replica_set(object: &Object) -> Rule {
    observed(object)?;
    let wanted = wanted_replicas(object);
    none_beyond(object, wanted)?;
    all(object, "availableReplicas", wanted, "available")
        .map_err(|pending| with_replica_failure(object, pending))
}

pub(super) fn stateful_set(object: &Object) -> Rule {
    observed(object)?;
    let wanted = wanted_replicas(object);
    let ready = all(object, "readyReplicas", wanted, "ready")?;
    if object.int("/spec/minReadySeconds").unwrap_or(0) > 0
        || object.int("/status/availableReplicas").is_some()
    {
        all(object, "availableReplicas", wanted, "available")?;
    }
    none_beyond(object, wanted)?;
    let held_back = object.int("/spec/updateStrategy/rollingUpdate/partition").unwrap_or(0);
    updated(object, "updatedReplicas", wanted - held_back, ready)
}

pub(super) fn daemon_set(object: &Object) -> Rule {
    observed(object)?;
    let wanted = counter(object, "desiredNumberScheduled");
    if wanted == 0 {
        return Err(Status::pending("it selects no node, so it runs no pod"));
    }
    let available = all(object, "numberAvailable", wanted, "available")?;
    updated(object, "updatedNumberScheduled", wanted, available)
}

pub(super) fn job(object: &Object) -> Rule {
    job_outcome(object).ok_or_else(|| {
        let [active, succeeded, failed] = ["active", "succeeded", "failed"].map(|name| counter(object, name));
        Status::pending(format!("not finished: {active} active, {succeeded} succeeded, {failed} failed"))
    })
}

pub(super) fn job_outcome(object: &Object) -> Option<Status> {
    let holds = |name| Condition::current(object, name).filter(Condition::is_true);
    let failed = holds("Failed").map(|failed| Status::failed(failed.to_string()));
    failed.or_else(|| holds("Complete").map(|_| Status::ready("complete")))
}

/// Readiness, and on top of it no pod left on an old template, whatever the update strategy.
pub fn rollout(object: &Object) -> Status {
    let (field, wanted) = match object.kind() {
        "DaemonSet" => ("updatedNumberScheduled", counter(object, "desiredNumberScheduled")),
        "Deployment" | "StatefulSet" => ("updatedReplicas", wanted_replicas(object)),
        kind => return Status::failed(format!("a {kind} has no rollout")),
    };
    match super::judge(object) {
        status if status.is_ready() => {
            all(object, field, wanted, "updated").unwrap_or_else(|pending| pending)
        }
        status => status,
    }
}

/// With `OnDelete` nothing rolls by itself, so old pods are worth a note and no wait.
fn updated(object: &Object, field: &str, wanted: i64, ready: Status) -> Rule {
    let old = wanted - counter(object, field);
    if old > 0 && object.text("/spec/updateStrategy/type") == "OnDelete" {
        let note = format!("{} still on the old template (OnDelete)", count(old as usize, "pod"));
        return Ok(Status::ready(format!("{}; {note}", ready.reason)));
    }
    all(object, field, wanted, "updated").map(|_| ready)
}

fn observed(object: &Object) -> Result<(), Status> {
    generation::named_in(&object["status"]).ok_or_else(|| Status::pending(condition::NO_REPORT))?;
    condition::caught_up(object)
}

fn all(object: &Object, field: &str, wanted: i64, adjective: &str) -> Rule {
    let have = counter(object, field);
    let reason = format!("{have} of {wanted} pods {adjective}");
    if have >= wanted { Ok(Status::ready(reason)) } else { Err(Status::pending(reason)) }
}

fn none_beyond(object: &Object, wanted: i64) -> Result<(), Status> {
    let extra = counter(object, "replicas") - wanted;
    if extra <= 0 {
        return Ok(());
    }
    let old = format!("{} still to stop", count(extra as usize, "old pod"));
    // An old pod stays until a new one is available, so that is the cause.
    Err(Status::pending(match counter(object, "unavailableReplicas") {
        ..=0 => old,
        lacking => format!("{} not available yet; {old}", count(lacking as usize, "pod")),
    }))
}

fn with_replica_failure(object: &Object, pending: Status) -> Status {
    match Condition::find(object, "ReplicaFailure").filter(Condition::is_true) {
        Some(failure) => Status::pending(format!("{}; {failure}", pending.reason)),
        None => pending,
    }
}

fn wanted_replicas(object: &Object) -> i64 {
    object.int("/spec/replicas").unwrap_or(1)
}

/// Controllers leave out a counter that is zero.
fn counter(object: &Object, field: &str) -> i64 {
    object["status"][field].as_i64().unwrap_or(0)
}
