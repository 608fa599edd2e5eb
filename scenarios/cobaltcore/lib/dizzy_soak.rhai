// The dizzy soak, for its own scenario and as the load of another. It declares no task and asks nothing.

import "dizzy_soak/fetch" as fetch;
import "dizzy_soak/job" as job;
import "dizzy_soak/judge" as judge;
import "dizzy_soak/launch" as launch;
import "dizzy_soak/quiet_tail" as quiet_tail;
import "dizzy_soak/summary" as summary;

// Ends the run unless a soak could start. It changes nothing.
fn preflight() {
    launch::check_and_render();
}

// Returns the run's name once dizzy has started.
// A `duration` of 0 runs until it is stopped; a `seed` of `()` is the scenario's.
fn start(duration, seed) {
    launch::launch_soak(launch::check_and_render(), duration, seed)
}

// Stops the soak if it still runs, copies its files and records its checks.
// `spared` are the pods that faults hit, as `namespace/name`.
fn finish(spared) {
    if job::soak_state() == "none" {
        fail("there is no soak to stop");
    }
    if !job::end_soak() {
        fail("the soak's pod never ran, so there is no report; its Job is deleted");
    }
    let state = job::soak_state();
    expect("soak-job", state == "complete", `the Job is ${state}`);
    judge_copy(fetch::copy_run(job::run_of_job()), spared);
}

// Copies a run, the newest if `run` is `()`, and records its checks.
fn report(run) {
    judge_copy(fetch::copy_run(run), []);
}

// For a `defer`: stops a soak that still runs, so that dizzy removes what it made, and copies its files.
// It judges nothing.
fn abandon() {
    if job::soak_state() == "running" && job::end_soak() {
        fetch::copy_run(job::run_of_job());
    }
}

// The check `quiet-tail`: no operation of dizzy's failed between two times in RFC 3339.
fn expect_quiet_tail(from, to) {
    quiet_tail::judge_tail(from, to)
}

private fn judge_copy(copy, spared) {
    if copy.is_live && !parse_json(copy.files["meta.json"]).has("finishedAt") {
        return undecided(
            "soak-finished",
            `the run ${copy.run} is still going: its files so far are copied, and not judged`,
        );
    }
    let files = summary::summary_files(copy.files, judge::judge_run(copy.files, spared));
    for name in files.keys() {
        let path = fetch::save_beside(copy.run, name, files[name]);
        if name == "report.md" {
            print(`report: ${path}`);
        }
    }
}
