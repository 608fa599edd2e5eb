//! Histories with the values of the runbook's run of 2026-10-04, and a way to have them judged.

use serde_json::{Value, json};

use crate::support::Workspace;

/// Evaluates a Rhai expression for each item, which it sees as `it`.
pub fn judged(expression: &str, items: &[Value]) -> Vec<Value> {
    let here = Workspace::new();
    let script = format!(
        r#"import "lib/chaos_mesh_proof" as proving;
           task("judge", || print(to_json(parse_json(read_file("items.json")).map(|it| {expression}))));"#
    );
    here.write("items.json", json!(items).to_string()).write("judge.rhai", script);
    let ran = here.run("run judge.rhai").exits(0);
    serde_json::from_str(ran.stdout.lines().next().unwrap())
        .unwrap_or_else(|error| panic!("{error} in {ran}"))
}

/// The names of those that do not hold.
pub fn failed(checks: &Value) -> Vec<&str> {
    let checks = checks.as_array().unwrap().iter();
    checks.filter(|check| check["holds"] == false).map(|check| check["name"].as_str().unwrap()).collect()
}

pub fn patched(history: &Value, patch: Value) -> Value {
    let mut history = history.clone();
    json_patch::merge(&mut history, &patch);
    history
}

pub fn requests(times: &[i64]) -> Value {
    times.iter().map(|ms| json!({"ms": ms, "answer": "200"})).collect()
}

/// Steps 1 to 6.
pub fn proving_steps_of_the_run() -> [Value; 6] {
    let loaded = "chaos-mesh-modules: ip_set, ip_set_hash_ip, ip_set_hash_net, xt_set, sch_netem and sch_tbf are loaded";
    let node = |name| json!({"name": name, "is_tainted": false, "has_daemon": true, "loader": [loaded]});
    let nodes = ["7znw9", "hmw67", "rt6kn"].map(node);
    let baseline = requests(&[252, 261, 278, 303, 306]);
    // The run says only that its deletes kept their bounds.
    let deletion = |bound_ms| json!({"ms": bound_ms, "bound_ms": bound_ms});
    let output = "Deleting the Chaos Mesh experiments...\n\
                  Stack CRDs left: 0; stack namespaces left: 0; cluster-scoped chart objects left: 0";
    [
        json!({"chart": "2.8.4", "is_ready": true, "is_rolled_out": true, "nodes": nodes}),
        json!({"requests": baseline}),
        json!({"replacement": {"obstacle": "", "detail": ""}, "deletion": deletion(60_000)}),
        json!({
            "baseline": baseline,
            "delayed": requests(&[812, 779, 984, 1084, 905]),
            "deletion": deletion(120_000),
            "released": requests(&[325, 299, 317, 328, 307]),
            "min_slowdown_ms": 200,
            "max_residue_ms": 100,
        }),
        json!({
            "uid_before": "a",
            "uid_after": "a",
            "restarts": 0,
            "selected": [],
            "events": ["Failed to select targets: no pod is selected"],
            "deletion": deletion(60_000),
        }),
        json!({"code": 0, "output": output, "left": []}),
    ]
}
