//! Flux and the Flux operator, and what their objects wait for.

use serde_json::Value;

use super::condition::{self, Condition};
use super::{Rule, Status, builtin};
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
    let reference = |fields: &Value, group: &str, kind: &str| {
        let text = |field: &str| fields[field].as_str().filter(|text| !text.is_empty());
        let group =
            text("apiVersion").map_or(group, |version| version.rsplit_once('/').unwrap_or_default().0);
        let namespace = text("namespace").unwrap_or(object.namespace());
        Some(ObjectId::new(group, text("kind").unwrap_or(kind), namespace, text("name")?))
    };
    let dependencies = object.items("/spec/dependsOn").iter();
    let sources = ["/spec/chart/spec/sourceRef", "/spec/chartRef", "/spec/sourceRef"].into_iter();
    let chart = object.text("/status/helmChart").split_once('/');
    dependencies
        .filter_map(|dependency| reference(dependency, object.group(), object.kind()))
        .chain(sources.filter_map(|at| reference(object.pointer(at)?, SOURCE_GROUP, "HelmRepository")))
        .chain(
            // A chart made for an older spec is about to be rewritten.
            chart
                .filter(|_| Condition::current(object, "Ready").is_some())
                .map(|(namespace, name)| ObjectId::new(SOURCE_GROUP, "HelmChart", namespace, name)),
        )
        .collect()
}
