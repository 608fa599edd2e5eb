//! A deploy that fails, and a teardown that cannot say that all has gone.

use super::cycle::tear_down_twice;
use super::lab::{AS_EXTERNAL, Lab};
use super::ownership::{deploy, namespaces};
use super::snapshot::Snapshot;
use crate::support::cluster::{definition, manifest};
use crate::support::command::succeed;
use crate::support::{Cluster, Workspace, eventually, is_full};

const RECOUNT: &str = r#"
    import "lib/stack";
    import "teardown/leftovers" as leftovers;
    guard("survey", || ());
    guard("inventory", || ());
    task("leftovers", || ());
    task("recount", || leftovers::recount());
"#;

#[apply(case!)]
fn a_stalled_release_fails_the_deploy_by_name() {
    let Some(lab) = Lab::start("the stalled release", "--stall mariadb-operator") else { return };
    let bare = Snapshot::take(&lab);
    an_operator_that_cannot_start_is_named(&lab);
    lab.run("up")
        .exits(1)
        .says(&["HelmRelease mariadb-system/mariadb-operator", "Failed to install"])
        .never_says(&["timed out"]);
    let diagnostics = format!("{}/diagnostics", lab.last_run());
    assert!(lab.read(&format!("{diagnostics}/not-ready.txt")).contains("mariadb-system/mariadb-operator"));
    assert!(lab.read(&format!("{diagnostics}/objects.yaml")).contains("the release was made to stall"));
    assert_eq!(lab.json(&format!("{}/verdict.json", lab.last_run()))["verdict"], "fail");
    (*lab).run("status").exits(0).says(&["1 failed", "mariadb-system/mariadb-operator"]);

    if is_full() {
        tear_down_twice(&lab, AS_EXTERNAL, &bare);
    }
    lab.finish();
}

fn an_operator_that_cannot_start_is_named(lab: &Lab) {
    let pod =
        "{metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: unpullable.invalid/busybox}]}}";
    let spec = format!("spec: {{selector: {{matchLabels: {{app: a}}}}, template: {pod}}}");
    lab.write("operator.yaml", manifest("apps/v1", "Deployment", "broken, namespace: flux-system", &spec));
    let operator = lab.path("operator.yaml");
    let settings = format!("--set FLUX_OPERATOR_URL={} --set HELMRELEASE_TIMEOUT=2", operator.display());
    lab.run(&format!("up flux {settings}")).exits(1).says(&["Deployment flux-system/broken"]);
}

#[apply(case!)]
fn a_teardown_fails_on_what_is_left_or_cannot_be_known() {
    let cluster = Cluster::own();
    let workspace = cluster.workspace();
    workspace.write("recount.rhai", RECOUNT);
    leftovers_are_counted(&workspace);
    missing_ceph_jobs_are_awaited(&workspace);

    a_failed_ceph_job_names_its_node(&workspace);
    assert!(!workspace.exists("namespace/rook-ceph") && !workspace.exists("clusterrole/hook"));
    an_unreadable_group_is_not_empty(&workspace);
}

fn leftovers_are_counted(workspace: &Workspace) {
    let role = manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "hook", "");
    deploy(workspace, &[definition("Widget", "a.c5c3.io"), role, namespaces(&["rook-ceph"])].concat());
    workspace.run("run recount.rhai --target external").exits(1).says(&[
        "Stack CRDs left: 1; stack namespaces left: 1; cluster-scoped chart objects left: 1",
        "Still present: ClusterRole hook",
    ]);
}

fn missing_ceph_jobs_are_awaited(workspace: &Workspace) {
    let annotate = |change: &str| {
        succeed(workspace.kubectl(&format!(
            "annotate --overwrite namespace rook-ceph teardown.c5c3.io/ceph-nodes{change}"
        )))
    };
    let teardown = "down ceph --target external --yes --set TEARDOWN_TIMEOUT=1";
    annotate("=2");
    workspace.run(teardown).exits(1).says(&["at least 2", "empty /var/lib/rook by hand"]);
    annotate("=two");
    workspace.run(teardown).exits(1).says(&["\"two\", which is no count"]);
    annotate("-");
}

fn a_failed_ceph_job_names_its_node(workspace: &Workspace) {
    let pod = "nodeSelector: {kubernetes.io/hostname: worker-7}, restartPolicy: Never, containers: [{name: main, image: none}]";
    let name = "cleanup, namespace: rook-ceph, labels: {rook-ceph-cleanup: 'true'}";
    let spec = format!("spec: {{activeDeadlineSeconds: 1, template: {{spec: {{{pod}}}}}}}");
    workspace.create(&manifest("batch/v1", "Job", name, &spec));
    workspace
        .run("down --target external --yes")
        .exits(1)
        .says(&["FAIL /var/lib/rook is emptied on worker-7"]);
}

fn an_unreadable_group_is_not_empty(workspace: &Workspace) {
    let nowhere = "spec: {group: b.c5c3.io, version: v1, groupPriorityMinimum: 100, versionPriority: 1, service: {namespace: default, name: absent}}";
    workspace.create(&manifest("apiregistration.k8s.io/v1", "APIService", "v1.b.c5c3.io", nowhere));
    eventually("the group", || workspace.run("status").stdout.contains("unreadable: b.c5c3.io"));
    workspace
        .run("run recount.rhai --target external --set TEARDOWN_POLL_SECONDS=1")
        .exits(1)
        .says(&["do not answer: b.c5c3.io"]);
    workspace
        .run("down --target external --yes --set TEARDOWN_POLL_SECONDS=1")
        .exits(1)
        .says(&["do not answer: b.c5c3.io"]);
}
