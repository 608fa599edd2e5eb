// What the entries of the catalogue have in common.

import "signals" as signals;

// Declares an entry. `scope` is `node` or `lab`. `run` gets what the task `lab` found, with the entry's name.
fn entry(name, scope, effect, run) {
    // An entry that needs a sandbox is left out of a run of all.
    let options = #{ needs: ["lab"], alone: true, on_request: effect.starts_with("Sandbox only"), about: `${scope}: ${effect}` };
    task(name, options, || {
        let it = result("lab");
        it.name = name;
        it.scope = scope;
        run.call(it);
    });
}

// Runs `body` under all observers, and judges it by `expected`, which holds options of `observe`.
fn judge(it, expected, body) {
    let options = #{
        node: if it.scope == "node" { it.node } else { "" },
        helper_image: it.helper_image,
        inject: setting("FAULT_INJECT"),
        expires: it.hold + minutes(10),
        recovery_timeout: minutes(3),
        // A guest that has just been created has to boot first.
        baseline_timeout: minutes(if it.has_sandbox_guests { 1 } else { 5 }),
        landing_timeout: seconds(if setting("FAULT_INJECT") { 60 } else { 3 }),
    };
    observe(it.name, it.guests + signals::all(it), options + expected, body)
}

// The fault that kills pods, by the injector that was chosen.
fn kill(pods) {
    if setting("FAULT_INJECTOR") == "chaos-mesh" {
        chaos_mesh(pods, "PodChaos", #{ action: "pod-kill" })
    } else {
        kill_pods(pods)
    }
}

// Injects a fault that keeps pods away, holds it, and waits until they are back.
fn keep_down(it, pods) {
    let held = inject(hold_down(pods));
    hold(it.hold);
    held.lift();
    held.wait_replaced();
}
