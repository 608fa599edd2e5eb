// The soak's Job: its state, its pod, and stopping it.

setting("DIZZY_SOAK_OVERLAY", "deploy/lab/metal-stack/dizzy-soak", "The soak's manifests, relative to the checkout");
setting("DIZZY_SOAK_RUNNER_IMAGE", "", "Replaces the runner's image, which needs bash, kubectl, jq and curl");
setting("DIZZY_SOAK_START_TIMEOUT", seconds(300), "Each wait for the identity and for a pod to run");
setting("DIZZY_SOAK_STOP_TIMEOUT", seconds(600), "How long dizzy may take to clean up");

export const RUN_ANNOTATION = "labrig.dev/dizzy-run";

fn soak_job() {
    object("Job", "dizzy/dizzy-soak")
}

fn runner_pods() {
    objects("Pod", #{ namespace: "dizzy", labels: "batch.kubernetes.io/job-name=dizzy-soak" })
}

fn reader_pod() {
    object("Pod", "dizzy/dizzy-soak-reader")
}

fn start_timeout() {
    #{ timeout: setting("DIZZY_SOAK_START_TIMEOUT") }
}

// `none`, `running`, `complete` or `failed`.
fn soak_state() {
    let found = soak_job().list();
    if found.is_empty() {
        return "none";
    }
    let holding = found[0].at("status.conditions", []).filter(|one| one.status == "True").map(|one| one.type);
    if "Complete" in holding { "complete" } else if "Failed" in holding { "failed" } else { "running" }
}

// The name of the Job's directory in /reports.
fn run_of_job() {
    soak_job().get().at(`metadata.annotations.${global::RUN_ANNOTATION}`, ())
        ?? refuse("labrig did not start this soak, and cannot judge its files")
}

// The phase of the Job's pod; empty if it has none.
fn runner_phase() {
    runner_pods().list().at("0.status.phase", "")
}

fn runner_log(lines) {
    runner_pods().logs(#{ container: "runner", tail: lines }).trimmed()
}

// Whether the runner's container has started, and so has a log.
fn runner_has_run() {
    let state = runner_pods().list().at("0.status.containerStatuses.0.state", #{});
    "running" in state || "terminated" in state
}

// The overlay's Job, with the runner's image.
fn job_template() {
    let template = overlay(checkout_path(`${setting("DIZZY_SOAK_OVERLAY")}/job.yaml`)).only("Job", "dizzy-soak")[0];
    if is_set("DIZZY_SOAK_RUNNER_IMAGE") {
        template.spec.template.spec.containers[0].image = setting("DIZZY_SOAK_RUNNER_IMAGE");
    }
    template
}

// Ends a running soak and waits for its Job. Returns false if its pod never ran; that Job is deleted.
fn end_soak() {
    if soak_state() != "running" {
        return true;
    }
    let within = #{ timeout: setting("DIZZY_SOAK_STOP_TIMEOUT") };
    if runner_phase() in ["", "Pending"] && soak_job().get().at("status.failed", 0) == 0 {
        [soak_job(), runner_pods()].delete(within);
        return false;
    }
    tolerate(|| runner_pods().exec(["bash", "-c", "kill -TERM 1"], #{ container: "runner" }), |error| {
        // It may have ended by itself meanwhile, which the wait shows.
        warn(`the runner took no signal: ${error}`);
    });
    soak_job().wait_finished(within);
    true
}
