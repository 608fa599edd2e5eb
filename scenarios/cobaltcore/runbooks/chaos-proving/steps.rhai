// From a step's history to its checks in the verdict, its file in the run directory and its row of the table.

import "lib/table" as table;
import "../../lib/chaos_mesh_proof" as judge;

const TASKS = ["state", "baseline", "pod-kill", "delay", "scope", "teardown-check"];

// Returns the step's `verdict` and `detail`, with its `history`.
fn record(step, history) {
    write_file(`history/step-${step}.json`, to_json(#{ version: 1 } + history));
    let checks = judge::checks(step, history);
    for check in checks {
        expect(`step ${step}: ${check.name}`, check.holds, check.detail);
    }
    let failed = checks.filter(|check| !check.holds).map(|check| `not so: ${check.name} (${check.detail})`);
    let details = if failed.is_empty() {
        checks.map(|check| check.detail).filter(|detail| detail != "")
    } else {
        failed
    };
    #{ verdict: if failed.is_empty() { "pass" } else { "fail" }, detail: details.join("; "), history: history }
}

// A step with an experiment, under the lab's lock. `act` injects, and returns the step's history.
fn conduct_step(name, step, signals, act) {
    conduct(name, signals, #{ landing_timeout: setting("CHAOS_INJECT_TIMEOUT") }, || {
        let judged = record(step, act.call());
        #{ verdict: judged.verdict, detail: judged.detail }
    })
}

fn print_table() {
    let rows = [];
    for (name, index) in global::TASKS {
        let step = result(name);
        if step != () {
            rows.push([`${index + 1}`, if step.verdict == "fail" { "FAIL" } else { step.verdict }, step.detail]);
        }
    }
    table::publish("proving", ["Step", "Result", "Detail"], rows);
}
