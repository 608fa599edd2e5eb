// What makes a scenario a catalogue for `labrig soak`: its faults, and the tasks that watch and audit the lab.

// Ahead of the guards that the imports declare, which ask the user.
guard("plan", #{ about: "Only `labrig soak` has a plan to play" }, || { soak_plan(); });

import "breaking" as breaking;
import "lib/dizzy_soak" as dizzy;
import "lib/lab_soak/ending" as ending;
import "soak/platform" as platform;
import "soak/workloads" as workloads;

setting("SOAK_SEED", 0, "By default one is drawn", #{ min: 0 });
setting("SOAK_LOAD", "", "What runs under the faults", #{ one_of: ["dizzy"] });
setting("SOAK_PAIR_PERCENT", 33, "How many of a hundred steps have two faults that overlap", #{ min: 0, max: 100 });
setting("SOAK_SETTLE", seconds(5), "For how long requests must succeed to count as healthy");
setting("SOAK_PATIENCE", minutes(5), "For the lab to be healthy before a step, and at the end");

// Declares a fault. `options` has `recovery`, and may have `hold`, `group`, `needs`, `when`, `about`, and those of
// `observe` under `expected`. `body` injects. It gets what `planned()` returns.
fn fault(name, options, body) {
    let options = #{ hold: (), group: name, needs: [], when: true, about: "", expected: #{} } + options;
    let drawn = #{ recovery: options.recovery, hold: options.hold, group: options.group };
    task(name, #{ soak: drawn, needs: options.needs, when: options.when, about: options.about }, || {
        let plan = planned();
        observe(name, [], #{ helper_image: breaking::helper_image() } + options.expected, || body.call(plan));
    });
}

// Declares the soak. `watchers` returns its observers and signals. `lab` may have:
//   needs                     tasks that must run first
//   duration, warmup, tail    the defaults of those settings
//   seed, rest                likewise; `rest` is the least and the most
//   control_plane             `name` and `namespace`, where that is not openstack/controlplane
fn declare(lab, watchers) {
    let lab = #{
        needs: [],
        duration: minutes(30),
        warmup: seconds(0),
        tail: (),
        seed: (),
        rest: [seconds(5), seconds(20)],
        control_plane: #{ name: "controlplane", namespace: "openstack" },
    } + lab;
    declare_rules(lab);
    let with_load = is_set("SOAK_LOAD");
    let control_plane = lab.control_plane;

    task("baseline", #{ needs: lab.needs, about: "Wait until all is ready, and note what exists" }, || {
        workloads::await_baseline();
        if with_load {
            dizzy::preflight();
        }
        ending::prepare(control_plane)
    });
    task("load", #{ needs: ["baseline"], when: with_load, about: "Start the dizzy soak" }, || {
        // dizzy needs time to delete its servers.
        defer(|| dizzy::abandon(), #{ timeout: minutes(11) });
        // Until it is stopped, so that it also covers a tail that comes late.
        dizzy::start(seconds(0), soak_plan().seed);
    });
    task("faults", #{ needs: ["load"], about: "Play the plan" }, || {
        play_plan(watchers.call(), #{ settle: setting("SOAK_SETTLE"), baseline_timeout: setting("SOAK_PATIENCE") });
    });
    // With a load, its runner samples the memory and the operators from inside the cluster.
    task("platform", #{ needs: ["load"], about: "Meanwhile, watch restarts, memory and the operators" }, || {
        platform::watch(!with_load);
    });
    task("soak", #{ needs: ["faults", "platform"], about: "Check what the soak has left" }, || {
        if with_load {
            let progress = soak_progress();
            let ended = now();
            dizzy::finish(progress.targeted.values());
            dizzy::expect_quiet_tail(progress.quiet_from ?? ended, ended);
        }
        workloads::expect_ready();
        ending::audit(control_plane, result("baseline"));
    });
}

// A catalogue's warm-up and tail are cut to fit a duration that the user names.
private fn declare_rules(lab) {
    let duration = setting("SOAK_DURATION", lab.duration, "The whole soak, with its warm-up and its tail");
    let part = |time, parts| if is_set("SOAK_DURATION") { min(time, millis(duration.millis / parts)) } else { time };
    let tail = setting("SOAK_TAIL", part.call(lab.tail ?? min(minutes(10), millis(duration.millis / 6)), 4), "The quiet time at the end");
    let warmup = if is_set("SOAK_LOAD") { max(lab.warmup, minutes(2)) } else { lab.warmup };
    soak_rules(#{
        seed: if is_set("SOAK_SEED") { setting("SOAK_SEED") } else { lab.seed },
        duration: duration,
        tail: tail,
        warmup: setting("SOAK_WARMUP", part.call(warmup, 10), "The time before the first fault"),
        rest: [
            setting("SOAK_MIN_REST", lab.rest[0], "A pause is its step's recovery budget and at least this"),
            setting("SOAK_MAX_REST", lab.rest[1], "And at most this"),
        ],
        pair_percent: setting("SOAK_PAIR_PERCENT"),
    });
}
