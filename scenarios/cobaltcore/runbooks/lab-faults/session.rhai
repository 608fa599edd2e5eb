// One fault's section of the runbook: record its history, have it judged, and give it its row of the table.

import "../../lib/libvirt" as libvirt;
import "lib/table" as table;
import "gate" as gate;
import "guests" as guests;
import "judge" as judge;
import "probes" as probes;
import "row" as row;
import "rules" as rules;
import "state" as state;

const TASKS = ["f1", "f2", "f3", "f4", "f5"];

// `act` gets the run's time, injects, waits for the pod, and returns the history's `pod`.
// Returns the `row`, and whether the session `goes_on`.
fn run(fault, act) {
    let earlier = global::TASKS.filter(|name| name < fault.id.to_lower());
    if earlier.some(|name| result(name)?.goes_on == false) {
        undecided(`${fault.id}: it runs`, "an earlier fault ended the session");
        return #{ row: row::unjudged(fault.title, "not run"), goes_on: false };
    }
    let lab = result("baseline");
    let outcome = ();
    let options = #{ node: lab.host, landing_timeout: setting("CHAOS_INJECT_TIMEOUT") };
    let entry = conduct(fault.id, state::signals(lab), options, || {
        let history = record(lab, fault, act);
        write_file(`history/${fault.id}.json`, to_json(history));
        report_probes(lab, history);
        let judged = judge::fault(history);
        for check in judged.checks {
            expect(`${fault.id}: ${check.name}`, check.holds, check.detail);
        }
        outcome = #{ row: row::cells(history, judged), goes_on: judge::may_go_on(history) };
        #{
            verdict: judged.verdict,
            detail: judged.detail,
            findings: judged.findings,
            outage: millis(judged.outage_ms),
            recovery: if judged.recovery_ms != () { millis(judged.recovery_ms) },
        }
    });
    // A fault that did not land ends the session.
    outcome ?? #{ row: row::unjudged(fault.title, `${entry.verdict}: ${entry.detail}`), goes_on: false }
}

fn print_table() {
    let ran = global::TASKS.map(|name| result(name)).filter(|outcome| outcome != ());
    table::publish("faults", row::header(), ran.map(|outcome| outcome.row));
}

private fn record(lab, fault, act) {
    let history = #{
        version: 1,
        title: fault.title,
        pause_ms: setting("LAB_FAULTS_PROBE_PAUSE") * 1000,
        baseline: lab.baseline,
        pids: #{ before: state::pids(lab) },
        evidence: #{ shares_before: libvirt::shares(lab.host) },
    };
    let console = newest_lines(lab);
    let began = run_time();
    history.began_ms = began.millis;
    history.guest_clock = probes::parsed(console[-1]).clock;
    history.pod = act.call(began);

    let waited = gate::await_twice(lab, console, began, fault.get("gate") ?? setting("LAB_FAULTS_GATE"));
    history += #{ console: waited.console, gates: waited.looks, ended_ms: waited.looks[-1].ms };
    // Before a hard reboot, whose own effects are not the fault's.
    history.pids.after = state::pids(lab);
    history.state = state::snapshot(lab);
    history.timeline = timeline().map(|seen| {
        #{ ms: seen.at.millis - began.millis, field: seen.signal, value: seen.detail }
    });
    history.evidence += evidence(lab, fault);
    if "tries_console" in fault {
        history.console_silence = guests::console_silence(lab);
    }
    let has_held = history.pod.waits[-1] == "" && rules::obstacles(waited.looks[-1]).is_empty();
    history.reboot = if !has_held { gate::reboot_hard(lab, waited.console, began) };
    history
}

// The console's lines from the older of the two probes' newest.
private fn newest_lines(lab) {
    let console = probes::merged_with([], lab.cloud.console_log(lab.server, 120));
    let newest = ["net", "disk"].map(|probe| console.index_of(probes::newest(console, probe)));
    if -1 in newest {
        inconclusive("the console log lacks the lines of a probe, so the fault is not injected");
    }
    console.extract(min(newest[0], newest[1]))
}

// For whoever files the issue. What cannot be read is named in its place.
private fn evidence(lab, fault) {
    let pods = fault.pods;
    let log = lines_or_failure(|| pods.logs(#{ container: fault.container }).lines());
    let found = #{
        shares_after: lines_or_failure(|| libvirt::shares(lab.host)),
        pod_log: log.extract(0, 40),
        pod_events: lines_or_failure(|| {
            let about = #{ "involvedObject.uid": pods.get().metadata.uid };
            objects("Event", #{ namespace: "openstack", fields: about }).list().map(|event| event.at("message", ""))
        }),
    };
    if "counts_errors" in fault {
        found.errors = log.filter(|line| line.contains("ERROR") || line.contains("Traceback")).extract(0, 40);
    }
    found
}

private fn lines_or_failure(reader) {
    tolerate(reader, |error| [`ERROR: unreadable: ${error.message}`])
}

private fn report_probes(lab, history) {
    let console = history.console + (history.reboot?.console ?? []);
    for probe in ["net", "disk"] {
        let samples = probes::samples(console, probe, history.guest_clock).map(|sample| {
            #{ at: millis(max(0, history.began_ms + sample.ms)), ok: sample.result == "ok", detail: sample.result }
        });
        record_probe(`lab-chaos-0 ${probe}`, lab.host, samples);
    }
}
