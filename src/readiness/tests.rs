use super::State::{Failed, Pending, Ready, Suspended};
use super::*;

/// An object at generation 2 with the given YAML body.
pub(super) fn object(api_version: &str, kind: &str, body: &str) -> Object {
    let head = format!(
        "apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: x, namespace: ns, generation: 2}}"
    );
    crate::manifest::parse(&format!("{head}\n{body}"), "test").unwrap().remove(0)
}

/// Conditions written as `Type=Status/Reason@generation`.
fn conditions(specs: &str) -> String {
    let entries = specs.split_whitespace().map(|spec| {
        let (spec, generation) = spec.split_once('@').unwrap_or((spec, "null"));
        let (spec, reason) = spec.split_once('/').unwrap_or((spec, ""));
        let (name, status) = spec.split_once('=').unwrap();
        format!("{{type: {name}, status: '{status}', reason: '{reason}', observedGeneration: {generation}}}")
    });
    format!("conditions: [{}]", entries.collect::<Vec<_>>().join(", "))
}

pub(super) fn status(specs: &str, more: &str) -> String {
    format!("status: {{{}, {more}}}", conditions(specs))
}

#[track_caller]
pub(super) fn assert_judged(api_version: &str, kind: &str, cases: &[(&str, State, &str)]) {
    for (body, state, reason) in cases {
        let judged = judge(&object(api_version, kind, body));
        assert!(judged.state == *state && judged.reason.contains(reason), "{kind} {body}: {judged:?}");
    }
}

#[test]
fn helm_release() {
    let suspended = format!("spec: {{suspend: true}}\n{}", status("Ready=True@2", ""));
    assert_judged(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        &[
            (&status("Ready=True@2", "observedGeneration: 1"), Ready, ""),
            (
                &status("Ready=True@1", "observedGeneration: 2"),
                Pending,
                "generation 2, but the status is of generation 1",
            ),
            (&status("Ready=True", "observedGeneration: 1"), Pending, "generation 1"),
            (&status("Ready=True@2 Reconciling=True@2", ""), Pending, "Reconciling"),
            (&status("Ready=False/DependencyNotReady@2", ""), Pending, "DependencyNotReady"),
            (&status("Ready=False@2 Stalled=True/RetriesExceeded@2", ""), Failed, "RetriesExceeded"),
            (&status("Ready=False@1 Stalled=True/RetriesExceeded@1", ""), Pending, "generation 1"),
            ("status: {observedGeneration: -1}", Pending, "no controller has reported yet"),
            (&suspended, Suspended, "spec.suspend"),
            ("spec: {suspend: true}", Suspended, "spec.suspend"),
        ],
    );
}

#[test]
fn an_object_that_is_being_deleted_is_not_ready() {
    let mut object = object("v1", "ConfigMap", "");
    assert!(judge(&object).is_ready());
    object["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    object["metadata"]["finalizers"] = vec!["example.com/hold"].into();
    assert_eq!(judge(&object), Status::pending("being deleted, held by example.com/hold"));
}

#[test]
fn flux_instance_is_paused_by_an_annotation() {
    let mut instance = object("fluxcd.controlplane.io/v1", "FluxInstance", &status("Ready=True@2", ""));
    assert!(judge(&instance).is_ready());
    instance["metadata"]["annotations"]["fluxcd.controlplane.io/reconcile"] = "disabled".into();
    assert_eq!(judge(&instance).state, Suspended);
}

#[test]
fn trap_9_on_delete_workloads() {
    let on_delete = "spec: {replicas: 3, updateStrategy: {type: OnDelete}}";
    let counters = "status: {observedGeneration: 2, desiredNumberScheduled: 3, numberAvailable: 3}";
    assert_judged(
        "apps/v1",
        "DaemonSet",
        &[
            (&format!("{on_delete}\n{counters}"), Ready, "3 pods still on the old template"),
            (counters, Pending, "0 of 3 pods updated"),
            ("status: {observedGeneration: 2, desiredNumberScheduled: 0}", Pending, "selects no node"),
        ],
    );
    assert_eq!(rollout(&object("apps/v1", "DaemonSet", &format!("{on_delete}\n{counters}"))).state, Pending);
    assert_judged(
        "apps/v1",
        "StatefulSet",
        &[
            (
                &format!("{on_delete}\nstatus: {{observedGeneration: 2, replicas: 3}}"),
                Pending,
                "0 of 3 pods ready",
            ),
            ("status: {observedGeneration: 2, replicas: 1, readyReplicas: 1, updatedReplicas: 1}", Ready, ""),
        ],
    );
}

#[test]
fn deployment() {
    let done = "replicas: 1, updatedReplicas: 1, availableReplicas: 1";
    assert_judged(
        "apps/v1",
        "Deployment",
        &[
            (&format!("status: {{observedGeneration: 2, {done}}}"), Ready, "1 of 1"),
            (&format!("status: {{observedGeneration: 1, {done}}}"), Pending, "generation 1"),
            (
                "status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, availableReplicas: 1}",
                Pending,
                "old pod",
            ),
            (
                &status("Progressing=False/ProgressDeadlineExceeded", "observedGeneration: 2"),
                Failed,
                "Deadline",
            ),
            (
                "status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, unavailableReplicas: 1}",
                Pending,
                "1 pod not available yet; 1 old pod",
            ),
            (
                &status("ReplicaFailure=True", &format!("observedGeneration: 2, {done}")),
                Pending,
                "ReplicaFailure",
            ),
            ("spec: {replicas: 0}\nstatus: {observedGeneration: 2}", Ready, "0 of 0"),
            ("spec: {replicas: 0}", Pending, "no controller"),
        ],
    );
}

#[test]
fn jobs_and_pods() {
    assert_judged(
        "batch/v1",
        "Job",
        &[
            ("status: {active: 1}", Pending, "1 active"),
            (&status("Complete=True", ""), Ready, ""),
            (&status("Failed=True/BackoffLimitExceeded", ""), Failed, "BackoffLimitExceeded"),
        ],
    );
    let container = |phase: &str, state: &str| {
        format!(
            "status: {{phase: {phase}, containerStatuses: [{{name: c, ready: false, state: {{{state}}}}}]}}"
        )
    };
    assert_judged(
        "v1",
        "Pod",
        &[
            (&container("Running", "waiting: {reason: CrashLoopBackOff}"), Pending, "CrashLoopBackOff"),
            (&container("Failed", "terminated: {exitCode: 3, reason: Error}"), Failed, "exit code 3"),
            (&container("Succeeded", "terminated: {exitCode: 0}"), Ready, "finished"),
            (&status("PodScheduled=False/Unschedulable", ""), Pending, "Unschedulable"),
            (&status("Ready=True", ""), Ready, ""),
        ],
    );
}

#[test]
fn external_secrets() {
    assert_judged(
        "external-secrets.io/v1",
        "ExternalSecret",
        &[
            (&status("Ready=True/SecretSynced", "syncedResourceVersion: 2-ab"), Ready, ""),
            (&status("Ready=True/SecretSynced", "syncedResourceVersion: 1-ab"), Pending, "generation 1"),
            (&status("Ready=True/SecretMissing", "syncedResourceVersion: 2-ab"), Pending, "SecretMissing"),
            (&status("Ready=False/SecretSyncedError", ""), Pending, "SecretSyncedError"),
        ],
    );
    assert_judged(
        "external-secrets.io/v1alpha1",
        "PushSecret",
        &[
            (&status("Ready=True/Synced", "syncedResourceVersion: 2-ab"), Ready, ""),
            (&status("Ready=True/Synced", "syncedResourceVersion: 1-ab"), Pending, "generation 1"),
        ],
    );
}

#[test]
fn rabbitmq_cluster() {
    let healthy = "AllReplicasReady=True ClusterAvailable=True NoWarnings=False";
    assert_judged(
        "rabbitmq.com/v1beta1",
        "RabbitmqCluster",
        &[
            (&status(&format!("{healthy} ReconcileSuccess=True"), "observedGeneration: 2"), Ready, ""),
            (
                &status(&format!("{healthy} ReconcileSuccess=True"), "observedGeneration: 1"),
                Pending,
                "generation 1",
            ),
            (
                &status(&format!("{healthy} ReconcileSuccess=False"), "observedGeneration: 2"),
                Pending,
                "Reconcile",
            ),
        ],
    );
}

#[test]
fn ceph_cluster() {
    let warning = "ceph: {health: HEALTH_WARN, details: {A: {message: 1 osds down}}}";
    assert_judged(
        "ceph.rook.io/v1",
        "CephCluster",
        &[
            ("status: {phase: Ready, state: Created, ceph: {health: HEALTH_OK}}", Ready, ""),
            (
                &status("Ready=True", &format!("phase: Ready, state: Created, {warning}")),
                Pending,
                "1 osds down",
            ),
            (
                &status("Ready=True", "phase: Progressing, state: Error, ceph: {health: HEALTH_OK}"),
                Pending,
                "Error",
            ),
        ],
    );
}

#[test]
fn certificate() {
    let failure = "lastFailureTime: '2026-01-01T00:00:00Z'";
    assert_judged(
        "cert-manager.io/v1",
        "Certificate",
        &[
            (&status("Ready=True@2", ""), Ready, ""),
            (&status("Ready=False@2 Issuing=True@2", ""), Pending, ""),
            (&status("Ready=False@2 Issuing=False/Failed@2", failure), Failed, "Issuing=False"),
            (&status("Ready=False@2 Issuing=False/Failed@1", failure), Pending, ""),
        ],
    );
}

#[test]
fn k_orc() {
    assert_judged(
        "openstack.k-orc.cloud/v1alpha1",
        "Image",
        &[
            (&status("Available=True@2 Progressing=False/Success@2", ""), Ready, ""),
            (&status("Available=True@1 Progressing=False/Success@1", ""), Pending, "generation 1"),
            (&status("Available=True@2 Progressing=False/InvalidConfiguration@2", ""), Failed, "Invalid"),
            (&status("Available=True@2 Progressing=True/TransientError@2", ""), Pending, "TransientError"),
        ],
    );
}

#[test]
fn chaos_mesh() {
    let experiment = |desired: &str, phase: &str| {
        let records = format!("containerRecords: [{{id: ns/pod, phase: {phase}}}]");
        status("Selected=True", &format!("experiment: {{desiredPhase: {desired}, {records}}}"))
    };
    assert_judged(
        "chaos-mesh.org/v1alpha1",
        "PodChaos",
        &[
            (&experiment("Run", "Injected"), Ready, "1 target"),
            (&experiment("Run", "Not Injected/Wait"), Pending, "ns/pod: Not Injected/Wait"),
            (&experiment("Stop", "Not Injected"), Failed, "over"),
            (&status("Selected=False AllInjected=True AllRecovered=True", ""), Pending, "selected no target"),
        ],
    );
}

#[test]
fn a_release_is_blocked_by_its_dependencies_and_its_source() {
    let spec = "spec: {dependsOn: [{name: a}, {name: b, namespace: other}], chartRef: {kind: OCIRepository, name: c}}";
    let blockers = |status: &str| {
        let release = object("helm.toolkit.fluxcd.io/v2", "HelmRelease", &format!("{spec}\n{status}"));
        flux::blockers(&release).iter().map(ToString::to_string).collect::<Vec<_>>()
    };
    assert_eq!(blockers(""), ["HelmRelease ns/a", "HelmRelease other/b", "OCIRepository ns/c"]);
    assert!(blockers(&status("Ready=Unknown/Progressing@2", "")).is_empty());
}

#[test]
fn a_suspended_source_blocks_only_while_it_has_nothing_to_give() {
    let blocks = |body: &str| {
        flux::blocks_while_suspended(&object("source.toolkit.fluxcd.io/v1", "HelmRepository", body))
    };
    assert!(blocks("") && blocks(&status("Ready=False@2", "")));
    assert!(!blocks(&status("Ready=False@2", "artifact: {revision: r}")));
    assert!(!blocks("spec: {type: oci}"));
}

#[test]
fn a_misspelt_kind_is_not_ready_by_existing() {
    assert_judged("apps/v1", "deployment", &[("", Pending, "no rule for the kind \"deployment\"")]);
    assert_judged(
        "v1",
        "Service",
        &[("", Ready, ""), ("spec: {type: LoadBalancer}", Pending, "no load balancer")],
    );
}
