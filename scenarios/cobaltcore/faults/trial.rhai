// What the entries of the catalogue have in common.

import "signals" as signals;

setting("SOAK_MAX_HOLD", seconds(30), "In a soak a held fault lasts from a sixth of this to all of it");

// Declares an entry. `run` gets what the task `lab` found, with the entry's name. `traits` has:
//   scope      `node` or `lab`
//   recovery   its budget in a soak; without one a soak never draws it
//   needs      the checks of `preflight` that it must pass
//   is_held    whether it lasts for a hold
//   group      in a soak it may overlap with an entry of another group, and without one with none
fn entry(name, traits, effect, run) {
    let traits = #{ recovery: (), needs: [], is_held: false, group: () } + traits;
    let longest = setting("SOAK_MAX_HOLD");
    let hold = if traits.is_held { [millis(longest.millis / 6), longest] };
    let options = #{
        needs: ["lab"] + traits.needs,
        alone: true,
        // An entry that needs a sandbox is left out of a run of all.
        on_request: effect.starts_with("Sandbox only"),
        about: `${traits.scope}: ${effect}`,
        soak: if traits.recovery != () { #{ recovery: traits.recovery, hold: hold, group: traits.group } },
    };
    task(name, options, || {
        let it = result("lab");
        it.name = name;
        it.scope = traits.scope;
        let plan = planned();
        if plan != () {
            it.hold = plan.hold;
            it.node = if is_set("FAULT_NODE") { it.node } else { it.nodes[plan.target % it.nodes.len()] };
        }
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
