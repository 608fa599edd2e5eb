//! Kubernetes' own kinds, other than workloads.

use super::condition::{self, Condition};
use super::{Rule, Status};
use crate::manifest::Object;

const GROUPS: [&str; 21] = [
    "",
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "apps",
    "authentication.k8s.io",
    "authorization.k8s.io",
    "autoscaling",
    "batch",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "events.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "policy",
    "rbac.authorization.k8s.io",
    "resource.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
];

/// These are ready by existing. They are named, so that a misspelt `Deployment` is not among them.
const WITHOUT_READINESS: &str = "\
    ClusterRole ClusterRoleBinding ConfigMap ControllerRevision CronJob CSIDriver CSINode CSIStorageCapacity DeviceClass \
    Endpoints EndpointSlice Event FlowSchema IngressClass IPAddress Lease LimitRange MutatingAdmissionPolicy \
    MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace NetworkPolicy PodDisruptionBudget PodTemplate \
    PriorityClass PriorityLevelConfiguration ResourceClaimTemplate ResourceQuota ResourceSlice Role RoleBinding \
    RuntimeClass Secret Service ServiceAccount ServiceCIDR StorageClass ValidatingAdmissionPolicy \
    ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration VolumeAttributesClass";

pub fn is_builtin(group: &str) -> bool {
    GROUPS.contains(&group)
}

pub(super) fn rule(object: &Object) -> Rule {
    match object.kind() {
        "Node" => condition::is_true(object, "Ready"),
        "APIService" => condition::is_true(object, "Available"),
        "HorizontalPodAutoscaler" => autoscaler(object),
        "CertificateSigningRequest" => {
            condition::fails_on(object, "Denied")?;
            condition::fails_on(object, "Failed")?;
            condition::is_true(object, "Approved")
        }
        "CustomResourceDefinition" => match Condition::current(object, "NamesAccepted") {
            Some(names) if names.is_false() => Err(Status::failed(names.to_string())),
            _ => condition::is_true(object, "Established"),
        },
        "PersistentVolumeClaim" => phase(object, &["Bound"], &["Lost"]),
        "PersistentVolume" => phase(object, &["Available", "Bound"], &["Failed"]),
        "Service" if object.text("/spec/type") == "LoadBalancer" => load_balancer(object),
        "Ingress" => load_balancer(object),
        kind if WITHOUT_READINESS.split(' ').any(|known| known == kind) => exists(),
        kind => Err(Status::pending(format!(
            "labrig has no rule for the kind {kind:?} of {}",
            object.api_version()
        ))),
    }
}

pub(super) fn exists() -> Rule {
    Ok(Status::ready("it exists"))
}

fn autoscaler(object: &Object) -> Rule {
    let mut object = object.clone();
    // `autoscaling/v1` has no field for conditions.
    let annotated = object.text("/metadata/annotations/autoscaling.alpha.kubernetes.io~1conditions");
    if let Ok(conditions) = serde_json::from_str::<serde_json::Value>(annotated) {
        let observed = object["status"]["observedGeneration"].clone();
        object["status"] = serde_json::json!({"conditions": conditions, "observedGeneration": observed});
    }
    let able = condition::is_true(&object, "AbleToScale")?;
    // Scaling is disabled, on purpose, while the target has no replicas.
    match Condition::find(&object, "ScalingActive").filter(|active| active.reason() != "ScalingDisabled") {
        Some(active) => active.require(active.is_true()),
        None => Ok(able),
    }
}

pub(super) fn phase(object: &Object, ready: &[&str], failed: &[&str]) -> Rule {
    let phase = object.text("/status/phase");
    let reason = match object.text("/status/message") {
        "" => format!("phase {phase}"),
        message => format!("phase {phase}: {message}"),
    };
    condition::caught_up(object)?;
    match phase {
        "" => Err(Status::pending(condition::NO_REPORT)),
        _ if ready.contains(&phase) => Ok(Status::ready(reason)),
        _ if failed.contains(&phase) => Err(Status::failed(reason)),
        _ => Err(Status::pending(reason)),
    }
}

fn load_balancer(object: &Object) -> Rule {
    match object.items("/status/loadBalancer/ingress") {
        [] => Err(Status::pending("no load balancer address yet")),
        _ => Ok(Status::ready("it has a load balancer address")),
    }
}
