//! `prometheus` against a real Prometheus on a real kubelet, through labrig's tunnels.

use serde_json::{Value, json};

use super::shoot::{Shoot, data};
use super::{assert_checks, checks};
use crate::support::command::succeed;
use crate::support::{Ran, source};

const OPERATORS: [&str; 9] =
    ["keystone", "horizon", "glance", "placement", "barbican", "ovn", "neutron", "cinder", "nova"];
const HYPERVISOR_JOB: &str = "hypervisor-operator-controller-manager-metrics-service";
const METRICS: &str = "controller_runtime_reconcile_total{controller=\"hypervisor\"} 7\nworkqueue_depth{name=\"hypervisor\"} 0\n";
const RELEASE: &str = "helmrelease/kube-prometheus-stack -n monitoring";

fn config_map(name: &str, data: Value) -> String {
    let metadata = json!({"name": name, "namespace": "monitoring"});
    format!("\n---\n{}", json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}))
}

/// Every job scrapes the one exporter, at `port`. The tenth alert has the expression `last`.
fn configuration(port: u16, last: &str) -> String {
    let job = |job: &str, namespace: &str| {
        let targets = json!([{"targets": [format!("127.0.0.1:{port}")], "labels": {"namespace": namespace}}]);
        json!({"job_name": job, "static_configs": targets})
    };
    let mut jobs =
        Vec::from(OPERATORS.map(|name| job(&format!("{name}-operator"), &format!("{name}-system"))));
    jobs.extend([
        job(HYPERVISOR_JOB, "openstack"),
        job("apiserver", "default"),
        job("kubelet", "kube-system"),
    ]);
    let global = json!({"scrape_interval": "500ms", "evaluation_interval": "500ms"});
    let main = json!({"global": global, "scrape_configs": jobs, "rule_files": ["*-alerts.yaml"]});
    let alerts = |expressions: &[&str]| {
        let rules =
            expressions.iter().enumerate().map(|(n, expr)| json!({"alert": format!("A{n}"), "expr": expr}));
        json!({"groups": [{"name": "alerts", "rules": rules.collect::<Vec<_>>()}]}).to_string()
    };
    let files = json!({
        "prometheus.json": main.to_string(),
        "metrics": METRICS,
        "openstack-openstack-hypervisor-operator-operator-alerts.yaml": alerts(&["up == 0"; 8]),
        "openstack-openstack-hypervisor-operator-eviction-alerts.yaml": alerts(&["up == 0", last]),
        "monitoring-other-alerts.yaml": alerts(&["up == 0"]),
    });
    config_map("prometheus", files)
}

fn deploy(shoot: &Shoot, manifests: String, edit_dashboard: impl Fn(String) -> String) {
    let dashboard = |directory: &str, name: &str| {
        let text = std::fs::read_to_string(source(&format!("{directory}/prometheus/{name}.json"))).unwrap();
        config_map(&format!("{name}-dashboard"), json!({format!("{name}.json"): edit_dashboard(text)}))
    };
    let release = "\n---\n{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, \
        metadata: {name: kube-prometheus-stack, namespace: monitoring}, spec: {values: {coreDns: {enabled: false}}}}";
    let dashboards = dashboard("lab/metal-stack", "hypervisor-operator")
        + &dashboard("overlays/kind", "keystone-operator");
    shoot.write("stack.yaml", manifests + release + &dashboards).run("apply -f stack.yaml").exits(0);
    let workloads =
        "statefulset/prometheus-kube-prometheus-stack-prometheus deployment/kube-prometheus-stack-grafana";
    shoot.run(&format!("wait {workloads} -n monitoring")).exits(0);
}

/// The panels' rates need two scrapes, which on a lab the ten minutes give.
fn await_rates(shoot: &Shoot) {
    let task = r#"
        let address = object("Service", "monitoring/kube-prometheus-stack-prometheus").tunnel(9090).address;
        let url = `http://${address}/api/v1/query?query=${url_encode(`count_over_time(up{job=~"hyper.*"}[5m]) > 1`)}`;
        eventually("two scrapes", || parse_json(http(url).body).data.result.len() > 0, #{ pause: "300ms" });"#;
    shoot.task(task).exits(0);
}

#[track_caller]
fn run(shoot: &Shoot, arguments: &str, settings: &str, code: i32) -> Ran {
    shoot.runbook("prometheus", arguments, &format!("PROMETHEUS_SETTLE=0 {settings}")).finish().exits(code)
}

#[apply(full_case!)]
fn the_run_passes_from_a_bare_lab_to_the_teardown() {
    let Some(shoot) = Shoot::start("the Prometheus runbook") else { return };
    run(&shoot, "before-deploy --out before", "", 0).says(&["--set KUBE_SYSTEM_BEFORE="]);

    deploy(&shoot, data("prometheus.yaml") + &configuration(8080, "up == 0"), |dashboard| dashboard);
    let conditions = json!([{"type": "Ready", "status": "True"}]);
    let history = json!([{"chartVersion": "69.0.0"}]);
    shoot.set_status(RELEASE, json!({"observedGeneration": 1, "conditions": conditions, "history": history}));
    await_rates(&shoot);
    shoot.run("plan prometheus").exits(0);
    run(&shoot, "", "", 2).says(&["--yes"]);
    let ran =
        run(&shoot, "--yes --out run", "", 0).says(&["chart 69.0.0", "the job coredns is switched off"]);
    assert_eq!(checks(&ran, "pass").len(), 32, "{ran}");
    assert!(shoot.read("run/targets.tsv").contains(&format!("{HYPERVISOR_JOB}\topenstack\tup\t\n")));
    assert!(shoot.read("run/queries.txt").contains("1 sum by (name) (workqueue_depth"));
    assert!(!shoot.all_text("run").contains("prom-operator"));
    shoot.runbook("prometheus", "settle", "").until("the newest ServiceMonitor is younger than 10m");

    assert_checks(&run(&shoot, "before-deploy", "", 1), "fail", &["it has openstack, monitoring"]);
    run(&shoot, "after-teardown", "", 2).says(&["set KUBE_SYSTEM_BEFORE"]);
    run(&shoot, "after-teardown", "KUBE_SYSTEM_BEFORE=stack.yaml", 2).says(&["not written by before-deploy"]);
    let before = "KUBE_SYSTEM_BEFORE=before/kube-system-before.txt PROMETHEUS_VOLUME_TIMEOUT=1s";
    let left =
        ["added: [Service/kube-prometheus-stack-kubelet]", "monitoring is gone", "no PersistentVolume"];
    assert_checks(&run(&shoot, "after-teardown", before, 1), "fail", &left);

    succeed(shoot.kubectl("delete --wait=false -f stack.yaml --ignore-not-found"));
    shoot.run("wait namespace/monitoring namespace/openstack pv/metrics --for delete").exits(0);
    assert_eq!(checks(&run(&shoot, "after-teardown", before, 0), "pass").len(), 3);
    assert_eq!(
        checks(&shoot.runbook("autoscaling", "after-teardown", "").finish().exits(0), "pass").len(),
        2
    );
}

#[apply(full_case!)]
fn a_broken_stack_fails_each_check() {
    let Some(shoot) = Shoot::start("a broken Prometheus stack") else { return };
    succeed(shoot.kubectl("delete storageclass standard"));
    let manifests = [
        ("inject: disable", "inject: enable"),
        ("chaos-mesh.org/inject", "other"),
        ("is-default-class: \"true\"", "is-default-class: \"false\""),
        ("kube-prometheus-stack-kubelet", "kube-prometheus-stack-kube-etcd"),
        ("name: hypervisor-operator,", "name: other,"),
        ("operator-eviction-alerts", "other"),
        ("tsdb.path=/data", "tsdb.path=/tmp/data"),
    ];
    let manifests = manifests.iter().fold(data("prometheus.yaml"), |text, (old, new)| text.replace(old, new));
    // Many series on both sides of a match are an error at evaluation.
    deploy(&shoot, manifests + &configuration(8081, "up + on() up"), |dashboard| {
        dashboard
            .replace("histogram_quantile", "no_such_function")
            .replace("\"keystone-operator\"", "\"other\"")
    });
    await_rates(&shoot);

    let ran = run(shoot.quirks("hungry"), "--yes", "", 1);
    let operators = OPERATORS.map(|name| format!("a target in {name}-system is up"));
    let mut failed = vec![
        "the release monitoring/kube-prometheus-stack is Ready",
        "inject: disable: it is enable",
        "chaos-mesh.org/inject: enabled: it is not set",
        "default classes: []",
        "it has [kube-prometheus-stack-kube-etcd]",
        "has its ServiceMonitor",
        "has both PrometheusRules",
    ];
    failed.extend(operators.iter().map(String::as_str));
    failed.extend([
        "the hypervisor operator's target is up",
        "no target is down: 12 of 12",
        "connection refused]; set kubeApiServer.enabled to false",
        "set kubelet.enabled and prometheusOperator.kubeletService.enabled to false",
        "no_such_function",
        "the reconciliation rate has series",
        "the workqueue depth has series",
        "A1 err",
        "it lists [hypervisor-operator, other]",
        "the new pod has `up` at the noted time: 0 series",
        "it uses 1300Mi, and the request is 1Gi; raise it to 1536Mi",
    ]);
    assert_checks(&ran, "fail", &failed);

    let claim = json!({"claimName": "data-prometheus-kube-prometheus-stack-prometheus-0"});
    let config = json!({"name": "config", "configMap": {"name": "prometheus"}});
    let pod = json!({"spec": {"volumes": [config, {"name": "more", "persistentVolumeClaim": claim}]}});
    let spec = json!({"updateStrategy": {"type": "OnDelete", "rollingUpdate": null}, "template": pod});
    shoot.patch(
        "statefulset/prometheus-kube-prometheus-stack-prometheus -n monitoring",
        json!({"spec": spec}),
    );
    let failed = ["the new pod mounts the same claim", "`up` at the noted time"];
    assert_checks(&run(shoot.quirks(""), "storage --yes", "", 1), "fail", &failed);

    succeed(shoot.kubectl("cordon n1"));
    let ran = run(&shoot, "storage --yes", "PROMETHEUS_ROLLOUT_TIMEOUT=2s", 1);
    assert_checks(&ran, "fail", &["the rollout of prometheus-kube-prometheus-stack-prometheus completes"]);
}
