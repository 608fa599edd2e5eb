//! The judge of the proving run, on recorded histories and with no cluster.

use serde_json::{Value, json};

use super::histories::{failed, judged, patched, proving_steps_of_the_run, requests};

/// Each case is a history, and the names of the checks that it must fail.
#[track_caller]
fn assert_fail(expression: &str, cases: &[(Value, &[&str])]) {
    let histories: Vec<_> = cases.iter().map(|case| case.0.clone()).collect();
    for (index, checks) in judged(expression, &histories).iter().enumerate() {
        assert_eq!(failed(checks), cases[index].1, "case {index}: {checks}");
    }
}

#[apply(case!)]
fn the_proving_run_of_2026_10_04_passes_and_each_of_its_checks_can_fail() {
    let steps = proving_steps_of_the_run();
    let step = |number: usize, patch| json!([number, patched(&steps[number - 1], patch)]);
    let node = |has_daemon, loader| json!({"nodes": [{"name": "n", "is_tainted": false, "has_daemon": has_daemon, "loader": [loader]}]});
    let [release, daemon, modules] = [
        "the release is Ready with a chart version",
        "chaos-daemon is rolled out on every worker",
        "the modules are loaded on every node",
    ];
    let [slows, releases] = ["the delay slows every request", "no request is slow after the release"];
    let [spared, unselected] =
        ["the pod keeps its UID and does not restart", "the PodChaos reports that no pod is selected"];
    let late = json!({"deletion": {"ms": 120_001}});
    let refused = json!(vec![json!({"ms": 1, "answer": "503"}); 5]);
    assert_fail(
        "proving::checks(it[0], it[1])",
        &[1, 2, 3, 4, 5, 6].map(|number| (step(number, json!({})), &[][..])),
    );
    assert_fail(
        "proving::checks(it[0], it[1])",
        &[
            (step(1, json!({"chart": ""})), &[release]),
            (step(1, json!({"is_rolled_out": false})), &[daemon]),
            (step(1, node(false, "m: a and b are loaded")), &[daemon]),
            (step(1, node(true, "m: cannot load sch_netem")), &[modules]),
            (step(1, json!({"nodes": []})), &[daemon, modules]),
            (step(2, json!({"requests": refused})), &["five requests are answered"]),
            (
                step(3, json!({"replacement": {"obstacle": "timed out"}})),
                &["a Keystone API pod with a new UID becomes Ready"],
            ),
            (step(3, late.clone()), &["the PodChaos is deleted in time"]),
            // With a slowest baseline of 306 ms the limits are 506 ms and 406 ms.
            (step(4, json!({"delayed": requests(&[506; 5]), "released": requests(&[405; 5])})), &[]),
            (step(4, json!({"delayed": requests(&[900, 900, 505, 900, 900])})), &[slows]),
            (step(4, json!({"released": requests(&[300, 300, 300, 300, 406])})), &[releases]),
            (step(4, json!({"released": refused})), &[releases]),
            (step(4, json!({"baseline": []})), &[slows, releases]),
            (step(4, late.clone()), &["the NetworkChaos is deleted in time"]),
            (step(5, json!({"uid_after": ""})), &[spared]),
            (step(5, json!({"restarts": 1})), &[spared]),
            (step(5, json!({"events": []})), &[unselected]),
            (step(5, late), &["the PodChaos is deleted in time"]),
            (step(6, json!({"code": 1})), &["the teardown exits 0"]),
            (step(6, json!({"output": ""})), &["it deletes the experiments", "it counts nothing left"]),
            (step(6, json!({"left": ["Namespace chaos-mesh"]})), &["nothing of Chaos Mesh is left"]),
        ],
    );
}
