//! A small lab's whole life on real kubelets, checked past the proxy after each step.

use std::sync::Mutex;

use serde_json::json;

use super::weather::Weather;
use crate::faults::toy;
use crate::support::cluster::{definition, manifest};
use crate::support::command::succeed;
use crate::support::{Cluster, Workspace, eventually, has_root, source};

const FAULTS: [&str; 5] = ["drop", "freeze", "scale", "hold-down", "kill"];
/// A cluster has one lock, and a seed mostly waits.
const CLUSTERS: usize = 3;

#[apply(full_case!)]
fn nothing_passes_falsely_hangs_or_stays_behind() {
    if !has_root("faults behind a flaky proxy") {
        return;
    }
    let (seeds, passed) = (super::seeds(100), Mutex::new(Vec::new()));
    let (count, queue) = (seeds.clone().count(), Mutex::new(seeds));
    let _load = crate::support::machine::shared_machine();
    std::thread::scope(|threads| {
        for _ in 0..CLUSTERS.min(count.div_ceil(3)) {
            threads.spawn(|| {
                let cluster = Cluster::own_with_nodes(());
                let direct = prepared(&cluster);
                let weather = Weather::over(&direct);
                weather.proxied.write("lab.yaml", toy::manifests());
                weather
                    .proxied
                    .write("lab.rhai", std::fs::read(source("tests/data/flaky/lab.rhai")).unwrap());
                while let Some(seed) = { queue.lock().unwrap().next() } {
                    weather.reseed(seed);
                    let code = live_through(seed, &direct, &weather.proxied);
                    eprintln!("seed {seed}: the fault run exited {code}");
                    passed.lock().unwrap().push(code == 0);
                }
                assert!(weather.troubles() > 10);
            });
        }
    });
    assert!(passed.into_inner().unwrap().contains(&true), "no fault was judged");
}

/// With an object whose Ready is stale, and one that cannot go.
fn prepared(cluster: &Cluster) -> Workspace {
    let direct = cluster.namespace("flaky");
    direct.write("crd.yaml", definition("Stale", "flaky.test")).run("apply -f crd.yaml --wait").exits(0);
    direct.create(&manifest("flaky.test/v1", "Stale", "old", "spec: {size: 1}"));
    let ready = json!([{"type": "Ready", "status": "True", "observedGeneration": 1}]);
    direct.set_status("stale/old", json!({"observedGeneration": 1, "conditions": ready}));
    direct.patch("stale/old", json!({"spec": {"size": 2}}));
    direct.create(&manifest("v1", "ConfigMap", "held, finalizers: [flaky.test/hold]", ""));
    direct
}

/// Returns the exit code of the fault's run.
fn live_through(seed: u64, direct: &Workspace, proxied: &Workspace) -> i32 {
    let names = |what: &str| succeed(direct.kubectl(&format!("get {what} --output name")));
    let hopeless = [
        proxied.start("wait stale/old --timeout 2s"),
        proxied.start_task(r#"object("ConfigMap", "held").delete(#{ timeout: 2 });"#),
    ];
    proxied.run("run lab.rhai deploy").exits(0);
    assert_eq!(succeed(direct.kubectl("get deployments --output jsonpath={..readyReplicas}")), "1 1");
    for run in hopeless {
        assert!(matches!(run.finish().code, Some(1 | 2)), "seed {seed}: {}", run.finish());
    }

    // A sandbox's nodes lack KVM.
    match seed % 2 {
        0 => proxied.run("probe ports --set NODE_PORTS_TCP=16514").exits(0).says(&["1/1 open"]),
        _ => proxied.run("probe nodes").exits(1).says(&["FAIL: 0 ERROR"]),
    };
    assert_eq!(names("jobs,pods --namespace default"), "", "seed {seed}");

    // A busy machine may starve the observer, which is inconclusive.
    let fault = FAULTS[seed as usize % FAULTS.len()];
    let (setting, codes) = match seed % 7 {
        2 if fault != "kill" => ("MAX_OUTAGE=10ms", [1, 3]),
        5 => ("INJECT=false", [3, 3]),
        _ => ("INJECT=true", [0, 3]),
    };
    let ran = proxied.run(&format!("run lab.rhai fault --set FAULT={fault} --set {setting}"));
    assert!(codes.map(Some).contains(&ran.code), "seed {seed}: {ran}");
    if ran.code != Some(codes[0]) {
        eprintln!("seed {seed}: {ran}");
    }
    assert_eq!(names("pods --namespace labrig-system"), "", "seed {seed}");
    assert_eq!(names("configmaps --namespace labrig-system --selector labrig.dev/undo"), "", "seed {seed}");
    assert_eq!(direct.get("deployment/web")["spec"]["replicas"], 1, "seed {seed}");
    eventually("an answer", || succeed(direct.kubectl("logs deployment/asker --tail 1")).ends_with(" ok"));

    proxied.run("run lab.rhai teardown").exits(0);
    assert_eq!(names("deployments,services,pods"), "", "seed {seed}");
    ran.code.unwrap()
}
