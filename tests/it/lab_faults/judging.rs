//! The judges of both runbooks, on recorded histories and with no cluster.

use serde_json::{Value, json};

use super::histories::{
    Console, NOON, failed, faults_of_the_run, healthy_state, judged, patched, proving_steps_of_the_run,
    requests, undisturbed, with_readings,
};

const FAULT: &str =
    "{ let seen = judge::fault(it); seen + #{ row: row::cells(it, seen), goes_on: judge::may_go_on(it) } }";

#[track_caller]
fn assert_has(text: &Value, parts: &[&str]) {
    for part in parts {
        assert!(text.to_string().contains(part), "no {part:?} in {text}");
    }
}

/// Each case is a history, and the names of the checks that it must fail.
#[track_caller]
fn assert_fail(expression: &str, cases: &[(Value, &[&str])]) {
    let histories: Vec<_> = cases.iter().map(|case| case.0.clone()).collect();
    for (index, checks) in judged(expression, &histories).iter().enumerate() {
        assert_eq!(failed(checks), cases[index].1, "case {index}: {checks}");
    }
}

#[apply(case!)]
fn the_faults_of_2026_10_04_are_judged_as_the_runbook_judged_them_also_across_midnight() {
    let seen = judged(FAULT, &faults_of_the_run(NOON));
    let verdicts: Vec<_> = seen.iter().map(|fault| &fault["verdict"]).collect();
    assert_eq!(verdicts, ["pass", "pass", "pass", "fail", "fail"]);

    for fault in &seen[..3] {
        assert_eq!(fault["outage_ms"], 0);
        assert_has(&fault["row"], &["no gap, no lost line", "no gap, no error line", "\"none\""]);
    }
    assert_has(&seen[0]["row"], &["QEMU PID 202830 kept", "196513 replaced by 214332", "held at 68 s"]);
    assert_eq!(seen[1]["findings"], json!(["no status moved during the fault"]));
    assert_has(&seen[2]["row"], &["OVNChassis:False", "at 10 s; ready back at 24 s"]);
    assert_eq!(seen[2]["findings"], json!([]));

    for fault in &seen[3..] {
        assert_eq!(failed(&fault["checks"]), ["the gate holds"]);
        assert_has(&fault["detail"], &["the gate failed twice: the guest's disk probe wrote", "error"]);
        assert_eq!(fault["findings"], json!(["the guest's disk failed, and no API showed it"]));
        assert_eq!((&fault["goes_on"], &fault["recovery_ms"]), (&json!(true), &Value::Null));
    }
    assert_has(&seen[3]["row"][1], &["24 s, moved from rt6kn to hmw67"]);
    assert_has(&seen[3]["row"][3], &["no lost line, the reboot cut it for 91 s"]);
    assert_has(
        &seen[3]["row"][4],
        &["no line for 107 s, 875 error lines from 106 s on", "next ok at 1957 s"],
    );
    assert_has(&seen[4]["row"][1], &["gone after 9 s; Ready 7 s after the scale-up at 303 s"]);
    assert_has(
        &seen[4]["row"][4],
        &["no line for 414 s, 889 error lines from 413 s on", "next ok at 2269 s"],
    );

    // Midnight falls before the first line's successor, and in the middle of the disk's silence.
    for (clock, index) in [(0, 0), (24 * 3600 - 50, 3)] {
        let late = judged(FAULT, &faults_of_the_run(clock)[index..=index]).remove(0);
        for field in ["verdict", "outage_ms", "net", "disk", "findings"] {
            assert_eq!(late[field], seen[index][field]);
        }
    }
}

#[apply(case!)]
fn each_defect_rule_fails_a_fault() {
    let calm = undisturbed(NOON);
    let good = calm.history("F", 5, &[60]);
    let with = |patch| patched(&good, patch);
    let gate = |patch| with(json!({"gates": [patched(&calm.look(60), patch), calm.look(90)]}));
    let state = |field: &str, value| with(json!({"state": {field: value}}));
    let silent = Console::new(NOON).with("net", "ok", 0, 60).with("disk", "ok", -1, 9);
    let lossy = Console::new(NOON).with("net", "lost", 0, 60).with("disk", "ok", -1, 60);
    let (gate_holds, baseline) = (&["the gate holds"][..], &["the state is the baseline's"][..]);
    let reboot =
        |failure| json!({"reboot": {"ms": 1, "failure": failure, "console": [], "gate": lossy.look(60)}});
    assert_fail(
        "judge::fault(it).checks",
        &[
            (state("domain", "running (unpaused)"), &[]),
            (state("agents", "True"), &[]),
            (with(json!({"pod": {"waits": ["timed out", ""]}})), &["the pod is back in time"]),
            (with(json!({"pod": {"stays": "timed out"}})), &["the pod goes in time"]),
            (gate(json!({"server": "SHUTOFF"})), gate_holds),
            (gate(json!({"compute": "down"})), gate_holds),
            (gate(json!({"agents": ""})), gate_holds),
            (gate(json!({"agents": "True,False"})), gate_holds),
            (gate(json!({"unread": "503"})), gate_holds),
            (silent.history("F", 5, &[60]), gate_holds),
            (lossy.history("F", 5, &[60]), gate_holds),
            (with(json!({"gates": []})), gate_holds),
            (with(json!({"pids": {"after": {"qemu": "9"}}})), &["QEMU keeps its PID"]),
            (
                with(json!({"pids": {"before": {"qemu": "none"}, "after": {"qemu": "none"}}})),
                &["QEMU keeps its PID"],
            ),
            (state("domain", "paused (I/O error)"), baseline),
            (state("agents", ""), baseline),
            (state("volume", "error"), baseline),
            (state("ready", "NovaCompute:True"), baseline),
            (state("nfs-server", "rt6kn/Running/false"), baseline),
            (with(json!({"console_silence": "timed out"})), &["the console answers"]),
            (with(reboot("")), &["the gate holds after a hard reboot"]),
            (with(reboot("it is ERROR")), &["the gate holds after a hard reboot"]),
        ],
    );
    assert_eq!(judged("judge::may_go_on(it)", &[with(reboot(""))]), [false]);
}

#[apply(case!)]
fn a_stall_that_ends_by_itself_is_a_finding_and_no_defect() {
    let console =
        Console::new(NOON).with("net", "ok", 0, 200).with("disk", "ok", -1, -1).with("disk", "ok", 95, 200);
    let stalled = console.history("F4", 9, &[130]);
    let shown = with_readings(stalled.clone(), &[(30, "cinder-volume", "down"), (99, "cinder-volume", "up")]);
    let unwatched = patched(&stalled, json!({"timeline": [], "evidence": {"shares_after": []}}));
    let seen = judged(FAULT, &[stalled, shown, unwatched]);
    let stall = "the guest's disk stalled for 96 s and came back by itself";
    assert!(seen.iter().all(|fault| fault["verdict"] == "pass" && fault["outage_ms"] == 96_000));
    assert_eq!(seen[0]["findings"], json!([stall, "the guest's disk stalled, and no API showed it"]));
    assert_eq!(seen[1]["findings"], json!([stall]));
    assert_eq!(seen[2]["findings"], json!([stall, "the node's NFS mounts changed"]));
}

#[apply(case!)]
fn a_baseline_needs_every_field_both_pids_and_both_probes() {
    let good = json!({"state": healthy_state(), "pids": {"qemu": "1", "libvirtd": "2"}, "look": undisturbed(NOON).look(60)});
    let mut broken =
        vec![json!({"pids": {"qemu": "1 7"}}), json!({"look": {"net": {"earlier": "", "later": ""}}})];
    broken.extend(healthy_state().as_object().unwrap().keys().map(|field| json!({"state": {field: ""}})));
    let baselines: Vec<_> =
        [json!({})].into_iter().chain(broken).map(|patch| patched(&good, patch)).collect();
    let counts = judged("rules::baseline_obstacles(it).len()", &baselines);
    assert!(counts[0] == 0 && counts[1..].iter().all(|count| count == 1), "{counts:?}");
}

#[apply(case!)]
fn console_reads_are_joined_without_a_repeated_or_a_cut_line() {
    let [first, second] = ["lab-probe disk 10:00:00 ok 8", "lab-probe net 10:00:01 ok"];
    let logs = [
        format!("lab-probe net 09:59:59 ok\r\n{first}\r\n$ {second}\r\nlab-probe disk 10:00:02 ok 1"),
        format!("a log that has lost its start\r\necho lab-probe net $(date -u +%T) $r\r\n{second}\r\n"),
    ];
    let joined = judged(&format!("probes::merged_with([{first:?}], it)"), &logs.map(Value::from));
    assert_eq!(joined, [json!([first, second]), json!([first, second])]);
}

#[apply(case!)]
fn the_volume_must_hold_the_last_counter_or_the_next_and_its_marker() {
    let good = json!({"last_ok": "lab-probe disk 10:00:00 ok 82", "counter": "probe-82", "marker": "nfs-volume-marker"});
    let counter = &["the volume has the disk probe's last counter"][..];
    assert_fail(
        "judge::ending(it)",
        &[
            (good.clone(), &[]),
            (patched(&good, json!({"counter": "probe-83"})), &[]),
            (patched(&good, json!({"counter": "probe-81"})), counter),
            (patched(&good, json!({"counter": "probe-84"})), counter),
            (patched(&good, json!({"last_ok": "", "counter": ""})), counter),
            (patched(&good, json!({"marker": ""})), &["the volume still has its marker"]),
        ],
    );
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

#[apply(case!)]
fn a_gate_without_keystone_says_nothing_about_the_guest() {
    let here = crate::support::Cluster::shared().namespace("no-keystone");
    let auth =
        "{auth_url: 'http://keystone.no-keystone.svc:5000', username: u, password: p, project_name: p}";
    let clouds = format!("stringData: {{clouds.yaml: \"clouds: {{lab: {{auth: {auth}}}}}\"}}");
    here.create(&crate::support::cluster::manifest("v1", "Secret", "cloud", &clouds));
    // The session that the run began with, whose cloud now has nothing to show.
    let earlier = crate::support::cloud::serve(|_, _| None);
    let auth = auth.replace("keystone.no-keystone.svc:5000", &format!("{earlier}/identity/v3"));
    here.write("clouds.yaml", format!("clouds: {{lab: {{auth: {auth}}}}}"));
    let script = r#"import "runbooks/lab-faults/gate" as gate;
        task("t", || gate::await_twice(#{ cloud: openstack(), server: "a", host: "n1" }, [], run_time(), seconds(0)));"#;
    let ran = here
        .write("t.rhai", script)
        .run("run t.rhai --set LAB_FAULTS_WINDOW=0 --set CLOUD_SECRET=no-keystone/cloud");
    ran.exits(3).says(&["Keystone cannot be reached, so the gate cannot be judged"]);
}
