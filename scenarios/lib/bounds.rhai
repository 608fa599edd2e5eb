// A runbook's time bounds, as checks.

// Calls `work` with the options of a wait, whose timeout is the setting named `bound`, and returns its result.
// The steps of a runbook build on each other, so a wait that fails also ends the run.
fn holds(what, bound, work) {
    let detail = `${bound} is ${setting(bound)}`;
    let began = run_time();
    let outcome = attempt(|| work.call(#{ timeout: setting(bound) }), |error| {
        expect(what, false, `${error.message} (${detail})`);
        throw error;
    });
    if !is_plan() {
        expect(what, true, `after ${run_time() - began}; ${detail}`);
    }
    outcome
}
