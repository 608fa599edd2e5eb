//! What holds for every kind: a status must be current, and trouble outranks readiness.

use serde_json::json;

use super::State::{Failed, Pending, Ready};
use super::tests::{assert_judged, object, status};
use super::*;

#[track_caller]
fn assert_widget(body: &str, state: State, reason: &str) {
    assert_judged("example.com/v1", "Widget", &[(body, state, reason)]);
}

#[test]
fn an_older_generation_neither_passes_nor_fails_however_it_is_spelt() {
    let names = [
        "observedGeneration",
        "observed_generation",
        "ObservedGeneration",
        "lastObservedGeneration",
        "reconciledGeneration",
        "lastAppliedGeneration",
        "generation",
    ];
    for name in names {
        for (old, new) in [("1", "2"), ("'1'", "'2'"), ("1.0", "2.0")] {
            for (condition, decided) in [("Ready", Ready), ("Complete", Ready), ("Stalled", Failed)] {
                for (generation, state) in [(old, Pending), (new, decided)] {
                    let (holds, stamp) =
                        (format!("type: {condition}, status: 'True'"), format!("{name}: {generation}"));
                    assert_widget(&format!("status: {{{stamp}, conditions: [{{{holds}}}]}}"), state, "");
                    assert_widget(&format!("status: {{conditions: [{{{holds}, {stamp}}}]}}"), state, "");
                }
            }
        }
    }
}

#[test]
fn a_hash_or_the_count_of_something_else_is_no_generation() {
    for field in
        ["observedGeneration: 5c788f4484", "workloadObservedGeneration: 1", "installPlanGeneration: 1"]
    {
        assert_widget(&status("Ready=True", field), Ready, "");
    }
}

#[test]
fn a_status_and_its_conditions_date_each_other() {
    assert_widget(&status("Ready=True Synced=True@1", ""), Pending, "generation 1");
    assert_widget(&status("Ready=True Synced=True@2 Initialized=True@1", ""), Ready, "");
    assert_widget(&status("Ready=True@2", "observedGeneration: 1"), Pending, "generation 1");
    assert_widget(&status("Stalled=True@2", "observedGeneration: 1"), Failed, "Stalled");
}

#[test]
fn no_rule_of_a_kind_escapes_the_generation() {
    let over = "experiment: {desiredPhase: Stop, containerRecords: [{id: a, phase: Not Injected}]}";
    for (api_version, kind, conditions, fields, decided) in [
        ("v1", "Pod", "Ready=True", "phase: Running", Ready),
        ("v1", "Pod", "", "phase: Succeeded", Ready),
        ("v1", "Pod", "", "phase: Failed", Failed),
        ("batch/v1", "Job", "Failed=True", "failed: 1", Failed),
        ("networking.k8s.io/v1", "Ingress", "", "loadBalancer: {ingress: [{ip: 192.0.2.1}]}", Ready),
        ("apiextensions.k8s.io/v1", "CustomResourceDefinition", "NamesAccepted=False", "a: b", Failed),
        ("openbao.org/v1alpha1", "OpenBaoTenant", "", "provisioned: true", Ready),
        (
            "ceph.rook.io/v1",
            "CephCluster",
            "",
            "phase: Ready, state: Created, ceph: {health: HEALTH_OK}",
            Ready,
        ),
        ("chaos-mesh.org/v1alpha1", "PodChaos", "Selected=True", over, Failed),
    ] {
        let at =
            |generation: i64| status(conditions, &format!("{fields}, observedGeneration: '{generation}'"));
        assert_judged(api_version, kind, &[(&at(1), Pending, ""), (&at(2), decided, "")]);
    }
    assert_judged(
        "v1",
        "Pod",
        &[(&status("Ready=True@1", "observedGeneration: 2"), Pending, "generation 1")],
    );
    assert_judged(
        "policy/v1",
        "PodDisruptionBudget",
        &[("status: {observedGeneration: 1}", Pending, "generation 1"), ("", Ready, "it exists")],
    );
}

#[test]
fn a_pod_keeps_its_outcome_when_deleting_it_raises_the_generation() {
    let mut pod = object("v1", "Pod", "status: {phase: Succeeded, observedGeneration: 1}");
    assert_eq!(outcome(&pod), None);
    pod["metadata"]["deletionGracePeriodSeconds"] = 0.into();
    assert!(outcome(&pod).unwrap().is_ready());
}

#[test]
fn current_trouble_outranks_ready_and_older_trouble_does_not() {
    let troubles = "Degraded=True Failed=True Paused=True Suspended=True Synced=False OutOfSync=True InvalidSpec=True \
        ReconcileError=True DNSFailure=True ACK.ResourceSynced=False example.in-sync=False NoErrors=False \
        NotReady=True Healthy=False Reconciled=False Reconciling=True Progressing=False/ProgressDeadlineExceeded \
        Progressing=True/ReplicaSetUpdated";
    for trouble in troubles.split(' ') {
        let named = trouble.split('=').next().unwrap();
        for good in ["Ready", "Available", "Complete"] {
            assert_widget(&status(&format!("{good}=True {trouble}"), ""), Pending, named);
            assert_widget(&status(&format!("{good}=True@2 {trouble}@2"), ""), Pending, named);
            assert_widget(&status(&format!("{good}=True@2 {trouble}@1"), ""), Ready, good);
        }
    }
    assert_widget(&status("Available=True", "phase: Degraded"), Pending, "phase Degraded");
    assert_widget(&status("Ready=True/ReconcileFailed", ""), Pending, "ReconcileFailed");
    assert_widget(
        "status: {conditions: [{type: Ready, status: true}, {type: Synced, status: false}]}",
        Pending,
        "Synced",
    );
    assert_judged(
        "openbao.org/v1alpha1",
        "OpenBaoCluster",
        &[(&status("Available=True Degraded=True", ""), Pending, "Degraded")],
    );
}

#[test]
fn what_healthy_objects_also_say_is_no_trouble() {
    let harmless = "Degraded=False Paused=Unknown NotDegraded=True NoErrors=True Synced=True FailureDomainsReady=True \
        ErrorBudgetMet=True CronJobAvailable=False Active=False NoWarnings=False Progressing=False/Completed \
        Progressing=True/NewReplicaSetAvailable Reconciling=False Terror=True";
    assert_widget(&status(&format!("Ready=True/NoErrors {harmless}"), "phase: Running"), Ready, "Ready=True");
}

#[test]
fn a_kind_that_runs_once_is_ready_when_it_has_ended_well() {
    assert_widget(&status("Complete=True/JobComplete", ""), Ready, "");
    assert_widget(&status("Succeeded=True", ""), Ready, "");
    assert_widget(&status("Complete=True/JobFailed", ""), Failed, "JobFailed");
    assert_widget(&status("Complete=False/JobRunning", ""), Pending, "JobRunning");
    assert_widget(&status("Ready=False Completed=True", ""), Pending, "Ready=False");
    assert_widget(&status("Failed=True/NoSpace", ""), Pending, "NoSpace");
}

#[test]
fn a_status_without_a_verdict_is_told_from_one_that_is_still_to_come() {
    let lacks = |body: &str| lacks_verdict(&object("example.com/v1", "Widget", body));
    assert!(lacks("status: {phase: Up}") && lacks(&status("Deployed=True@2", "")));
    assert!(!lacks("") && !lacks(&status("Deployed=True@1", "")) && !lacks(&status("Ready=False", "")));
    assert!(!lacks_verdict(&object("v1", "Pod", "status: {phase: Pending}")));
}

#[test]
fn a_missed_deadline_fails_only_the_rollout_that_missed_it() {
    let judged = |strategy: &str, updated: i64, spec_written: &str| {
        let mut deployment =
            object("apps/v1", "Deployment", &format!("spec: {{strategy: {{type: {strategy}}}}}"));
        deployment["metadata"]["managedFields"] = json!([
            {"time": spec_written, "fieldsV1": {"f:spec": {}}},
            {"time": "2026-01-01T12:00:00Z", "fieldsV1": {"f:status": {}}},
        ]);
        deployment["status"] = json!({"observedGeneration": 2, "updatedReplicas": updated, "conditions": [{
            "type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded",
            "message": "ReplicaSet \"x-1\" has timed out progressing.", "lastUpdateTime": "2026-01-01T10:00:00Z",
        }]});
        judge(&deployment).state
    };
    let (before, after) = ("2026-01-01T09:50:00Z", "2026-01-01T10:00:00Z");
    assert_eq!([judged("Recreate", 1, before), judged("RollingUpdate", 0, before)], [Failed; 2]);
    assert_eq!([judged("Recreate", 0, before), judged("RollingUpdate", 1, after)], [Pending; 2]);
}

#[test]
fn a_stateful_set_needs_its_pods_available() {
    let body = |available: &str| {
        let counters = "observedGeneration: 2, replicas: 1, readyReplicas: 1, updatedReplicas: 1";
        format!("spec: {{minReadySeconds: 30}}\nstatus: {{{counters}, {available}}}")
    };
    assert_judged(
        "apps/v1",
        "StatefulSet",
        &[(&body(""), Pending, "0 of 1 pods available"), (&body("availableReplicas: 1"), Ready, "")],
    );
}

#[test]
fn an_autoscaler_must_read_its_metrics_in_either_version() {
    for (active, reason, state) in [
        ("True", "ValidMetricFound", Ready),
        ("False", "FailedGetPodsMetric", Pending),
        ("False", "ScalingDisabled", Ready),
    ] {
        let conditions = status(&format!("AbleToScale=True ScalingActive={active}/{reason}"), "");
        let new = object("autoscaling/v2", "HorizontalPodAutoscaler", &conditions);
        let mut old = object("autoscaling/v1", "HorizontalPodAutoscaler", "");
        old["metadata"]["annotations"]["autoscaling.alpha.kubernetes.io/conditions"] =
            new["status"]["conditions"].to_string().into();
        assert_eq!([judge(&new).state, judge(&old).state], [state; 2], "{reason}");
    }
}
