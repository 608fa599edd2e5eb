// Starts, shows, stops and judges a soak that runs in the cluster: hours of dizzy's churn, with the platform sampled
// beside it. Needs a Ready ControlPlane, a deploy with WITH_DIZZY, and the hypervisors' fixtures.

import "lib/dizzy_soak/job" as job;
import "lib/consent" as consent;
import "lib/dizzy_soak" as dizzy_soak;

setting("DIZZY_SOAK_DURATION", duration("6h"), "How long dizzy churns; 0 is until it is stopped");
setting("DIZZY_SOAK_RUN", "", "The run that report copies; the newest if empty", #{ pattern: "[0-9]{8}T[0-9]{6}Z" });

task("start", #{ on_request: true, about: "Create the soak's user and Job, and return once dizzy runs" }, || {
    dizzy_soak::preflight();
    consent::ask("Start a dizzy soak");
    let run = dizzy_soak::start(setting("DIZZY_SOAK_DURATION"), ());
    if !is_plan() {
        print(`started: ${run}`);
    }
});

task("status", #{
    after: ["start"],
    about: "Print the soak's state and its last log lines; fails if there is none",
}, || {
    let state = job::soak_state();
    print(`soak: ${state}`);
    if state == "none" {
        fail("there is no soak: `labrig run dizzy-soak start` starts one");
    }
    for pod in job::runner_pods().list() {
        print(`pod: ${pod.metadata.name} (${pod.status.phase})`);
    }
    print(`start: ${job::soak_job().get().at("status.startTime", "not yet")}`);
    if job::runner_has_run() {
        print(job::runner_log(10));
    }
});

task("stop", #{
    after: ["start", "status"],
    on_request: true,
    about: "Let dizzy clean up, then copy the run and judge it",
}, || {
    dizzy_soak::finish([]);
});

task("report", #{
    after: ["start", "status", "stop"],
    on_request: true,
    about: "Copy a run into the run directory and judge it",
}, || {
    dizzy_soak::report(if is_set("DIZZY_SOAK_RUN") { setting("DIZZY_SOAK_RUN") });
});
