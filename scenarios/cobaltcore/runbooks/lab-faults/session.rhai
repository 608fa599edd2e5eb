// One fault's section of the runbook: observe it, reboot a server that stays broken, and give it its row of the table.

import "../../lib/guest" as guest;
import "../../lib/libvirt" as libvirt;
import "../../lib/watched_server" as watched;
import "lib/table" as table;
import "row" as row;
import "state" as state;

setting("LAB_FAULTS_GATE", seconds(600), "For the gate to hold at the baseline, after F1 to F3 and after a reboot");
setting("LAB_FAULTS_WINDOW", seconds(20), "For how long both probes must succeed to pass the gate");

const TASKS = ["f1", "f2", "f3", "f4", "f5"];

// A lab that is not healthy gets no fault.
fn baseline(lab) {
    attempt(|| await_gate(lab), |error| {
        undecided("the baseline is healthy", error.message);
        inconclusive("there is no healthy baseline, so no fault runs");
    });
    expect("the baseline is healthy", true);
    lab
}

// `act` injects, waits for the pod, and returns its cell of the table.
// Returns the `row`, and whether the session `goes_on`.
fn run(fault, act) {
    let earlier = global::TASKS.filter(|name| name < fault.id.to_lower());
    if earlier.some(|name| result(name)?.goes_on == false) {
        undecided(`${fault.id}: it runs`, "an earlier fault ended the session");
        return #{ row: row::unjudged(fault.title, "not run"), goes_on: false };
    }
    let lab = result("baseline");
    let gate = fault.get("gate") ?? setting("LAB_FAULTS_GATE");
    let window = setting("LAB_FAULTS_WINDOW");
    let options = #{
        node: lab.host,
        promise: fault.promise,
        max_outage: fault.get("max_outage"),
        max_recovery: gate,
        settle: window,
        baseline_timeout: setting("LAB_FAULTS_GATE"),
        landing_timeout: setting("CHAOS_INJECT_TIMEOUT"),
        // The runbook tries a gate that has failed once more.
        recovery_timeout: (gate + window) * 2,
    };
    let noted = #{ pids: state::pids(lab), shares: libvirt::shares(lab.host) };
    let pod = ();
    let seen = observe(fault.id, watched::observers(lab) + state::signals(lab), options, || {
        pod = act.call();
        let now = state::pids(lab).QEMU;
        let is_kept = now == noted.pids.QEMU && now.matches(#"^\d+$"#);
        expect(`${fault.id}: QEMU keeps its PID`, is_kept, `it was ${noted.pids.QEMU} and is ${now}`);
    });
    // A fault that did not land ends the session.
    if pod == () {
        return #{ row: row::unjudged(fault.title, `${seen.verdict}: ${seen.detail}`), goes_on: false };
    }
    let after = #{ pod: pod, pids: state::pids(lab), notes: notes(lab, fault, noted) };
    if "tries_console" in fault {
        let server = lab.cloud.resource("server", lab.server);
        after.console = check(`${fault.id}: the console answers`, || guest::run(server, []));
    }
    after.rebooted = seen.verdict != "pass" && (seen.recovery == () || state::is_healthy(lab).state != "ready");
    let goes_on = !after.rebooted || check(`${fault.id}: the gate holds after a hard reboot`, || reboot_hard(lab));
    #{ row: row::cells(fault.title, seen, noted, after), goes_on: goes_on }
}

fn print_table() {
    let ran = global::TASKS.map(|name| result(name)).filter(|outcome| outcome != ());
    table::publish("faults", row::header(), ran.map(|outcome| outcome.row));
}

private fn await_gate(lab) {
    eventually("the gate", || {
        let probes = watched::probes_answer(lab, setting("LAB_FAULTS_WINDOW"));
        if probes.state == "ready" { state::is_healthy(lab) } else { probes }
    }, #{ timeout: setting("LAB_FAULTS_GATE") })
}

private fn reboot_hard(lab) {
    warn("the gate has failed: hard-rebooting lab-chaos-0");
    lab.cloud.reboot(lab.server, "hard");
    lab.cloud.wait_status("server", lab.server, "ACTIVE", #{ timeout: setting("SERVER_TIMEOUT") });
    tolerate(|| watched::start_probes(lab), |error| warn(error.message));
    await_gate(lab)
}

// For whoever files the issue.
private fn notes(lab, fault, noted) {
    let log = tolerate(|| fault.pods.logs(#{ container: fault.container }), |error| `ERROR: ${error.message}`);
    write_file(`${fault.id}.log`, log);
    let errors = log.lines().filter(|line| "ERROR" in line || "Traceback" in line).len();
    [
        if "counts_errors" in fault { `the new pod logged ${errors} lines with ERROR or Traceback` },
        if tolerate(|| libvirt::shares(lab.host)) != noted.shares { "the node's NFS mounts changed" },
    ].filter(|note| note != ())
}
