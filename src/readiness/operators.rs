//! The custom resources of other operators.

use super::builtin::{exists, phase};
use super::condition::{self, Condition};
use super::{Rule, Status, generation};
use crate::manifest::Object;

pub(super) fn rule_for(object: &Object) -> Option<fn(&Object) -> Rule> {
    Some(match (object.group(), object.kind()) {
        ("cert-manager.io", "Certificate") => certificate,
        ("external-secrets.io", "ExternalSecret") => |object| synced(object, "SecretSynced"),
        ("external-secrets.io", "PushSecret") => |object| synced(object, "Synced"),
        ("rabbitmq.com", "RabbitmqCluster") => rabbitmq,
        ("ceph.rook.io", "CephCluster") => ceph_cluster,
        ("ceph.rook.io", _) => |object| phase(object, &["Ready", "Connected"], &[]),
        ("openstack.k-orc.cloud", _) => k_orc,
        ("chaos-mesh.org", kind) if kind.ends_with("Chaos") => chaos,
        ("garage.rajsingh.info", "GarageCluster") => |object| phase(object, &["Running"], &[]),
        ("openbao.org", "OpenBaoCluster") => |object| condition::is_true(object, "Available"),
        ("openbao.org", "OpenBaoTenant") => openbao_tenant,
        ("generators.external-secrets.io", _)
        | ("monitoring.coreos.com", "ServiceMonitor" | "PodMonitor" | "PrometheusRule" | "Probe") => {
            |_| exists()
        }
        _ => return None,
    })
}

/// cert-manager retries a failed issuance only after an hour, which no lab run waits for.
fn certificate(object: &Object) -> Rule {
    condition::is_true(object, "Ready").map_err(|pending| match Condition::current(object, "Issuing") {
        Some(issuing) if issuing.is_false() && !object.text("/status/lastFailureTime").is_empty() => {
            Status::failed(issuing.to_string())
        }
        _ => pending,
    })
}

/// External Secrets has no `observedGeneration`; the generation leads `syncedResourceVersion`.
fn synced(object: &Object, reason: &str) -> Rule {
    let ready = condition::reported(object, "Ready")?;
    let status = ready.require(ready.is_true() && ready.reason() == reason)?;
    let synced = object.text("/status/syncedResourceVersion").split('-').next().and_then(|n| n.parse().ok());
    generation::behind(object, synced).map_or(Ok(status), Err)
}

fn rabbitmq(object: &Object) -> Rule {
    condition::is_true(object, "ReconcileSuccess")?;
    condition::is_true(object, "ClusterAvailable")?;
    condition::is_true(object, "AllReplicasReady")
}

/// Rook keeps `Ready=True` beside a failing reconcile, so phase, state and health decide.
fn ceph_cluster(object: &Object) -> Rule {
    let [phase, state, health] =
        ["/status/phase", "/status/state", "/status/ceph/health"].map(|at| object.text(at));
    let settled = matches!((phase, state), ("Ready", "Created") | ("Connected", "Connected"));
    if settled && health == "HEALTH_OK" {
        return Ok(Status::ready(health));
    }
    let details = object["status"]["ceph"]["details"].as_object().into_iter().flatten();
    let reasons: Vec<&str> = [phase, state, health, object.text("/status/message")]
        .into_iter()
        .chain(details.filter_map(|(_, detail)| detail["message"].as_str()))
        .filter(|reason| !reason.is_empty())
        .collect();
    Err(Status::pending(if reasons.is_empty() { condition::NO_REPORT.into() } else { reasons.join("; ") }))
}

/// `Progressing=False` is either success or a terminal error, and `Available=True` can sit beside both.
fn k_orc(object: &Object) -> Rule {
    let progressing = condition::reported(object, "Progressing")?;
    let is_terminal = matches!(progressing.reason(), "InvalidConfiguration" | "UnrecoverableError");
    if progressing.is_current() && progressing.is_false() && is_terminal {
        return Err(Status::failed(progressing.to_string()));
    }
    progressing.require(progressing.is_false() && progressing.reason() == "Success")?;
    condition::is_true(object, "Available")
}

/// Ready means injected. The records decide: some releases say `AllInjected` when nothing was selected.
fn chaos(object: &Object) -> Rule {
    if Condition::find(object, "Paused").is_some_and(|paused| paused.is_true()) {
        return Err(Status::new(super::State::Suspended, "the experiment is paused"));
    }
    let records = object.items("/status/experiment/containerRecords");
    let selected = condition::reported(object, "Selected")?;
    if !selected.is_true() || records.is_empty() {
        return Err(Status::pending("it has selected no target"));
    }
    let Some(record) = records.iter().find(|record| record["phase"] != "Injected") else {
        return Ok(Status::ready(format!(
            "injected into {}",
            crate::base::text::count(records.len(), "target")
        )));
    };
    let last_event = record["events"].as_array().and_then(|events| events.last());
    let reason = [&record["id"], &record["phase"]]
        .into_iter()
        .chain(last_event.map(|event| &event["message"]))
        .filter_map(|part| part.as_str())
        .collect::<Vec<_>>()
        .join(": ");
    match object.text("/status/experiment/desiredPhase") {
        "Stop" => Err(Status::failed(format!("the experiment is over: {reason}"))),
        _ => Err(Status::pending(reason)),
    }
}

fn openbao_tenant(object: &Object) -> Rule {
    match (object.flag("/status/provisioned"), object.text("/status/lastError")) {
        (true, _) => Ok(Status::ready("provisioned")),
        (false, "") => Err(Status::pending("not provisioned yet")),
        (false, error) => Err(Status::pending(format!("not provisioned: {error}"))),
    }
}
