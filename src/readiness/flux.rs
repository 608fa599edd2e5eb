//! Flux and the Flux operator, and what their objects wait for.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use serde_json::Value;

use super::condition::{self, Condition};
use super::{Rule, State, Status, builtin, judge};
use crate::manifest::{Object, ObjectId};

const SOURCE_GROUP: &str = "source.toolkit.fluxcd.io";

pub fn is_flux(group: &str) -> bool {
    group.ends_with(".toolkit.fluxcd.io") || group == "fluxcd.controlplane.io"
}

pub(super) fn rule(object: &Object) -> Rule {
    if is_static(object) {
        return builtin::exists();
    }
    condition::fails_on(object, "Stalled")?;
    let ready = condition::is_true(object, "Ready")?;
    match Condition::find(object, "Reconciling").filter(Condition::is_true) {
        Some(reconciling) => Err(Status::pending(reconciling.to_string())),
        None => Ok(ready),
    }
}

fn is_static(object: &Object) -> bool {
    match object.kind() {
        "HelmRepository" => object.text("/spec/type") == "oci",
        kind => ["Alert", "Provider"].contains(&kind),
    }
}

/// Looks up an object that another one waits for.
pub trait Find: FnMut(&ObjectId) -> Option<Arc<Object>> {}
impl<F: FnMut(&ObjectId) -> Option<Arc<Object>>> Find for F {}

/// The object's `own` status, unless that is of what its source held before. An edit to a source leaves
/// the generation of a release as it was, and with it a Ready or a Stalled that no longer counts.
pub fn beside_source(object: &Object, own: Status, find: &mut impl Find) -> Status {
    let at = match (object.group(), object.kind()) {
        _ if !matches!(own.state, State::Ready | State::Failed) => return own,
        ("helm.toolkit.fluxcd.io", "HelmRelease") => "/spec/chartRef",
        ("kustomize.toolkit.fluxcd.io", "Kustomization") => "/spec/sourceRef",
        _ => return own,
    };
    let Some(source) = source_at(object, at).and_then(|id| find(&id)) else { return own };
    let of_source = judge(&source);
    // Not by its Ready: that comes a moment before a new artifact, and a failed refresh leaves the old one good.
    let lack = match of_source.state {
        State::Suspended => None,
        State::Ready => condition::caught_up(&source).err(),
        State::Pending => condition::caught_up(&source).is_err().then_some(of_source),
        State::Failed => Some(of_source),
    };
    if let Some(lack) = lack {
        return Status::pending(format!("its source {} is not ready: {}", source.id(), lack.reason));
    }
    let stored = source.text("/status/artifact/revision");
    let attempted = match (object.kind(), source.kind()) {
        ("HelmRelease", "OCIRepository") => object.text("/status/lastAttemptedRevisionDigest"),
        ("HelmRelease", "HelmChart") | ("Kustomization", _) => object.text("/status/lastAttemptedRevision"),
        _ => return own,
    };
    if stored.is_empty() || stored.ends_with(attempted) {
        return own;
    }
    Status::pending(format!("its source has moved on to {stored}, and its status is of {attempted}"))
}

/// The failure of a pending object that waits, perhaps through others, for one that will never be ready.
pub fn hopeless(object: &Object, find: &mut impl Find) -> Option<Status> {
    let mut queue = VecDeque::from(blockers(object));
    let mut visited = HashSet::new();
    while let Some(id) = queue.pop_front() {
        let Some(blocker) = find(&id) else { continue };
        let status = beside_source(&blocker, judge(&blocker), find);
        let verb = match status.state {
            State::Failed => "failed",
            State::Suspended if blocks_while_suspended(&blocker) => "is suspended",
            State::Pending if visited.insert(id.clone()) => {
                queue.extend(blockers(&blocker));
                continue;
            }
            _ => continue,
        };
        return Some(Status::failed(format!("it depends on {id}, which {verb}: {}", status.reason)));
    }
    None
}

/// Whether a suspended blocker holds up its dependants. Flux goes by the status that was left in it, and work that had begun may end well.
pub fn blocks_while_suspended(blocker: &Object) -> bool {
    let is_unready = Condition::find(blocker, "Ready").is_none_or(|ready| ready.is_false());
    is_unready && !is_static(blocker) && blocker.pointer("/status/artifact").is_none()
}

/// The objects that must be ready before this one can be: its `dependsOn`, then its source.
/// Flux never passes a stall on to dependants, so a wait has to follow these itself.
pub fn blockers(object: &Object) -> Vec<ObjectId> {
    // Ready=Unknown means that the work has begun, and nothing is in its way any more.
    let is_at_work = Condition::current(object, "Ready").is_some_and(|ready| ready.status() == "Unknown");
    if !is_flux(object.group()) || is_at_work {
        return Vec::new();
    }
    let dependencies = object.items("/spec/dependsOn").iter();
    let sources = ["/spec/chart/spec/sourceRef", "/spec/chartRef", "/spec/sourceRef"].into_iter();
    let chart = object.text("/status/helmChart").split_once('/');
    dependencies
        .filter_map(|dependency| reference(object, dependency, object.group(), object.kind()))
        .chain(sources.filter_map(|at| source_at(object, at)))
        .chain(
            // A chart made for an older spec is about to be rewritten.
            chart
                .filter(|_| Condition::current(object, "Ready").is_some())
                .map(|(namespace, name)| ObjectId::new(SOURCE_GROUP, "HelmChart", namespace, name)),
        )
        .collect()
}

fn source_at(object: &Object, pointer: &str) -> Option<ObjectId> {
    reference(object, object.pointer(pointer)?, SOURCE_GROUP, "HelmRepository")
}

/// `group`, `kind` and the object's namespace fill in what `fields` leaves out.
fn reference(object: &Object, fields: &Value, group: &str, kind: &str) -> Option<ObjectId> {
    let text = |field: &str| fields[field].as_str().filter(|text| !text.is_empty());
    let group = text("apiVersion").map_or(group, |version| version.rsplit_once('/').unwrap_or_default().0);
    let namespace = text("namespace").unwrap_or(object.namespace());
    Some(ObjectId::new(group, text("kind").unwrap_or(kind), namespace, text("name")?))
}
