// The gate before the next fault, and what the runbook orders when it fails.
// `console` is the probe lines so far; `began` is the run's time at the fault.

import "../../lib/cloud" as clouds;
import "guests" as guests;
import "probes" as probes;
import "rules" as rules;
import "state" as state;

setting(
    "LAB_FAULTS_GATE",
    seconds(600),
    "For the gate to hold at the baseline, after F1 to F3 and after a hard reboot",
);
setting("LAB_FAULTS_NFS_GATE", seconds(900), "For the gate to hold after F4 and F5");
setting("LAB_FAULTS_WINDOW", seconds(20), "Both probes must write a new line in this time, and end it with ok");

// Returns `lab` with its `baseline`. A lab that is not healthy gets no fault.
fn baseline(lab) {
    let look = await_gate(lab, [], run_time(), setting("LAB_FAULTS_GATE")).look;
    let seen = #{ version: 1, look: look, state: state::snapshot(lab), pids: state::pids(lab) };
    write_file("history/baseline.json", to_json(seen));
    let obstacles = rules::baseline_obstacles(seen);
    if !obstacles.is_empty() {
        undecided("the baseline is healthy", obstacles.join("; "));
        inconclusive("there is no healthy baseline, so no fault runs");
    }
    expect("the baseline is healthy", true, keys(seen.state).map(|field| `${field}=${seen.state[field]}`).join(" "));
    lab + #{ baseline: seen.state }
}

// Waits for the gate, and once more if it fails. Returns `console`, and `looks`, the last look of each wait.
fn await_twice(lab, console, began, bound) {
    let looks = [];
    let was_cut_off = false;
    while looks.len() < 2 {
        let waited = await_gate(lab, console, began, bound);
        console = waited.console;
        let obstacles = rules::obstacles(waited.look);
        if obstacles.is_empty() {
            return #{ console: console, looks: looks + [waited.look] };
        }
        warn(`GATE FAILED after ${bound}: ${obstacles.join(", ")}`);
        // A wait during which OpenStack was out of reach says nothing about the guest.
        if can_log_in() {
            looks.push(waited.look);
        } else if was_cut_off {
            inconclusive("Keystone cannot be reached, so the gate cannot be judged");
        } else {
            was_cut_off = true;
        }
    }
    #{ console: console, looks: looks }
}

// Returns the reboot's `ms` and `console`, and either a `failure` or the last look of its `gate`.
fn reboot_hard(lab, console, began) {
    warn("a gate has failed twice: hard-rebooting lab-chaos-0");
    let reboot = #{ ms: (run_time() - began).millis, failure: "", console: [] };
    let failure = tolerate(|| {
        lab.cloud.reboot(lab.server, "hard");
        lab.cloud.wait_status("server", lab.server, "ACTIVE", #{ timeout: setting("SERVER_TIMEOUT") });
        console = probes::merged_with(console, lab.cloud.console_log(lab.server));
        guests::start_probes(lab);
        ""
    }, |error| error.message.lines()[0]);
    if failure != "" {
        return reboot + #{ failure: failure };
    }
    let waited = await_gate(lab, console, began, setting("LAB_FAULTS_GATE"));
    reboot + #{ gate: waited.look, console: waited.console.extract(console.len()) }
}

private fn await_gate(lab, console, began, bound) {
    let deadline = run_time() + bound;
    loop {
        let seen = look_once(lab, console, began);
        if rules::obstacles(seen.look).is_empty() || run_time() >= deadline {
            return seen;
        }
        console = seen.console;
    }
}

private fn look_once(lab, console, began) {
    let first = read_on(lab, console);
    sleep(setting("LAB_FAULTS_WINDOW"));
    let look = #{ ms: (run_time() - began).millis };
    let second = read_on(lab, first.console);
    look.unread = if first.unread != "" { first.unread } else { second.unread };
    for probe in ["net", "disk"] {
        look[probe] = #{ earlier: probes::newest(first.console, probe), later: probes::newest(second.console, probe) };
    }
    for field in ["server", "compute", "agents"] {
        look[field] = state::field(lab, field);
    }
    #{ console: second.console, look: look }
}

private fn read_on(lab, console) {
    tolerate(|| {
        #{ console: probes::merged_with(console, lab.cloud.console_log(lab.server)), unread: "" }
    }, |error| #{ console: console, unread: error.message.lines()[0] })
}

private fn can_log_in() {
    tolerate(|| {
        clouds::admin();
        true
    }, |error| {
        warn(error.message);
        false
    })
}
