// A soak of a CobaltCore lab: `lib/soak`, with dizzy as its load and the audits of OpenStack at its end.

import "lib/soak" as plain_soak;
import "lib/soak/workloads" as workloads;
import "consent";
import "control_plane" as control_plane;
import "dizzy_soak" as dizzy;
import "lab_soak/ending" as ending;

setting("SOAK_LOAD", "", "What runs under the faults", #{ one_of: ["dizzy"] });

const WATCHED = #{ kinds: ["ControlPlane.c5c3.io"], ignored: ["dizzy"] };

// As `soak::declare`. `lab` may also have the `name` and `namespace` of its `control_plane`.
fn declare_soak(lab, watchers) {
    let plane = lab.remove("control_plane") ?? #{ name: control_plane::name(), namespace: "openstack" };
    let with_load = is_set("SOAK_LOAD");
    let own = #{
        groups: ["c5c3.io"],
        operators: control_plane::operators().map(|operator| operator.name),
        limits: "DIZZY_SOAK_",
        prepare: || {
            if with_load {
                dizzy::preflight();
            }
            ending::prepare(plane)
        },
        load: if with_load { || start_load() },
        finish: |before| {
            if with_load {
                judge_load();
            }
            // The audits need the APIs.
            workloads::await_health(global::WATCHED);
            ending::audit(plane, before);
        },
    };
    plain_soak::declare(lab + global::WATCHED + own, watchers);
}

// Green while every workload is ready.
fn all_workloads() {
    workloads::as_signal(global::WATCHED)
}

private fn start_load() {
    // dizzy needs time to delete its servers.
    defer(|| dizzy::abandon(), #{ timeout: minutes(11) });
    // Until it is stopped, so that it also covers a tail that comes late.
    dizzy::start(seconds(0), soak_plan().seed);
}

private fn judge_load() {
    let progress = soak_progress();
    let ended = now();
    dizzy::finish(progress.targeted.values());
    dizzy::expect_quiet_tail(progress.quiet_from ?? ended, ended);
}
