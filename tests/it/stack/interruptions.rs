//! Runs that are killed at seeded points, and run again.

use nix::sys::signal::Signal;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use super::cycle::NOTHING_LEFT;
use super::lab::{AS_EXTERNAL, Lab};
use super::snapshot::{Snapshot, assert_kept};
use super::vault;
use crate::support::{Running, eventually};

const SEED: u64 = 20_261_005;
const KILLS: usize = 6;

#[apply(full_case!)]
fn killed_runs_reach_the_state_of_an_undisturbed_one() {
    let Some(lab) = Lab::start("the killed deploy", "") else { return };
    let mut random = ChaCha8Rng::seed_from_u64(SEED);
    lab.run("up").exits(0);
    let (undisturbed, length) = (Snapshot::take(&lab), progress(&lab));

    // Each of these has less to do than the one before.
    for _ in 0..3 {
        assert!(kill_after(&lab, &format!("down {AS_EXTERNAL}"), random.random_range(20..50)));
    }
    lab.run(&format!("down {AS_EXTERNAL}")).exits(0).says(&[NOTHING_LEFT]);

    // One point in each sixth of the run, so that the late steps are hit too.
    let mut secrets = Vec::new();
    for part in 0..KILLS {
        let point = random.random_range(part * length / KILLS..(part + 1) * length / KILLS);
        let was_killed = kill_after(&lab, "up", point);
        assert!(was_killed || part >= KILLS / 2, "the deploy ended before its event {point}");
        secrets.push(Snapshot::of(&lab, "secrets").secrets());
    }
    lab.run("up").exits(0);

    let resumed = Snapshot::take(&lab);
    assert!(undisturbed.applied().len() > 100);
    assert_kept("missing or different", &undisturbed.applied(), &resumed.applied());
    assert_kept("added", &resumed.applied(), &undisturbed.applied());
    assert!(undisturbed.secrets().keys().eq(resumed.secrets().keys()));
    for earlier in &secrets {
        assert_kept("a later run changed a Secret", earlier, &resumed.secrets());
    }
    assert_eq!(vault::read(&lab, "infrastructure/mariadb")["metadata"]["version"], 1);
    lab.finish();
}

/// Counts the events whose number does not depend on the machine's speed.
fn progress(lab: &Lab) -> usize {
    let counts = |event: &&Value| event["event"] == "changed" || event["event"] == "task_finished";
    lab.events(&lab.last_run()).iter().filter(counts).count()
}

/// Returns false if the run had passed before the point came.
fn kill_after(lab: &Lab, arguments: &str, point: usize) -> bool {
    let running = Running::start(lab.labrig(arguments));
    eventually("the point to kill at", || {
        if running.has_ended() || progress(lab) < point {
            return running.has_ended();
        }
        // No program survives the loss of the server's one reply to init. `openbao.rs` kills right after it.
        running.signal(Signal::SIGSTOP);
        let is_safe = !is_initialising(lab);
        running.signal(if is_safe { Signal::SIGKILL } else { Signal::SIGCONT });
        is_safe
    });
    let ran = running.finish();
    assert!(matches!(ran.code, None | Some(0)), "{ran}");
    ran.code.is_none()
}

fn is_initialising(lab: &Lab) -> bool {
    let events = lab.events(&lab.last_run());
    let has =
        |name: &str| events.iter().any(|event| event["task"] == "openbao-init" && event["event"] == name);
    has("task_started") && !has("task_finished")
}
