//! The stages of a nightly leg, with a script that records its arguments in place of labrig.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::command::run;
use crate::support::{Ran, Workspace, source};

/// Every command but a teardown fails.
const RECORDER: &str = "#!/bin/sh\nprintf '%s|' \"$@\"; echo; [ \"$1\" = down ]\n";

fn kind_leg(here: &Workspace, stage: &str) -> Ran {
    set_permissions(here.write("bin/labrig", RECORDER).path("bin/labrig"), Permissions::from_mode(0o755))
        .unwrap();
    let path = format!("{}:/usr/bin:/bin", here.path("bin").display());
    let script = duct::cmd!(source(".github/leg.sh"), "kind", stage).env("PATH", path);
    run(script.env("RUNS_DIR", here.path("runs")).env("SEED", "7 $(id)"))
}

#[apply(case!)]
fn a_leg_stops_at_a_failed_deploy_and_cleans_up_past_a_failed_recover() {
    let here = Workspace::new();
    kind_leg(&here, "other").exits(2).says(&["usage"]);
    kind_leg(&here, "deploy").exits(1).says(&["up|--target|kind|"]).never_says(&["chaos-lab"]);
    kind_leg(&here, "clean").exits(0).says(&["down|"]).never_says(&["recover"]);

    kind_leg(&here, "soak").exits(1).says(&["--catalogue|control-plane|", "--seed|7 $(id)|"]);
    assert!(here.read("runs/kind/replay.txt").ends_with("--replay kind/soak/plan.json\n"));
    here.write("runs/kind/soak/events.jsonl", "");
    let cleaned = kind_leg(&here, "clean").exits(1).stdout;
    let commands: Vec<_> = cleaned.lines().map(|line| line.split("|/").next().unwrap()).collect();
    assert_eq!(commands, ["--target|kind|recover|", "down|--target|kind|--out", "report"]);
}
