//! `labrig shrink`, against the defect that is planted in `tests/data/soak/lab.rhai`.

use super::checks::RECOVERY;
use super::shop::{Shop, step};
use crate::support::command::run;
use crate::support::verdict::assert_check;

pub fn a_lab_that_does_not_recover_ends_the_search(shop: &Shop) {
    let passed = shop.last_run();
    shop.run(&format!("shrink {passed}")).exits(2).says(&["no check failed"]);
    shop.run("shrink runs").exits(2).says(&["not the run of a soak"]);

    let steps = [step(&[("left-kill", 0, 2), ("right-kill", 0, 2)]), step(&[("up-kill", 0, 2)])];
    let verdict = shop.replay(&steps, "--set SOAK_PATIENCE=5s").finish().exits(1).json();
    assert_check(&verdict, RECOVERY, "fail", "s01-left-kill + s01-right-kill: asker-");
    assert_check(&verdict, "the plan runs to its end", "inconclusive", "1 step left");

    let shrink = format!("shrink {}", shop.last_run());
    run(shop.numbered(&shrink)).exits(2).says(&["pass --yes"]);
    run(shop.numbered(&format!("{shrink} --target sandbox"))).exits(2).says(&["with --lab"]);
    run(shop.numbered(&format!("{shrink} --target sandbox --lab absent.rhai")))
        .exits(2)
        .says(&["absent.rhai"]);
    run(shop.numbered(&format!("{shrink} --yes --check nothing"))).exits(2).says(&["did not fail"]);
    run(shop.numbered(&format!("{shrink} --yes --budget 0"))).exits(3).says(&["the time budget is spent"]);
    shop.add_faults(
        r#"let key = setting("KEY", "", "", #{ secret: true }); print(`${key.len()} characters`);"#,
    );
    let ended = run(shop.numbered(&format!("{shrink} --yes --set KEY=MARKED-key"))).exits(3);
    ended.says(&["the lab has not recovered"]).never_says(&["MARKED"]);
    let (attempt, all) = (format!("{}/attempt-01", shop.last_run()), shop.all_text(&shop.last_run()));
    assert!(shop.read(&format!("{attempt}/soak.log")).contains("10 characters") && !all.contains("MARKED"));
    assert!(!shop.events(&format!("{attempt}/soak"))[0]["command"].to_string().contains("KEY="));
}

#[apply(full_case!)]
fn a_soak_of_eight_faults_is_shrunk_to_the_pair_that_shows_the_defect() {
    let Some(shop) = Shop::open("shrinking") else { return };
    let settings = "--set SOAK_MIN_REST=0 --set SOAK_MAX_REST=1 --set SOAK_SETTLE=1s --set SOAK_PATIENCE=20s";
    let soak =
        format!("soak --catalogue catalogue.rhai --duration 3m --seed 19 --set SOAK_TAIL=2s {settings}");
    // The pair is its second and its seventh fault.
    run(shop.numbered(&soak)).exits(1).says(&["seed 19: 9 faults"]);

    let shrink = format!("shrink {} --target sandbox --lab lab.rhai --yes --budget 19m", shop.last_run());
    let shrunk = run(shop.numbered(&shrink)).exits(0).says(&["it fails with 2 of 9 faults"]).json();
    let plan = shop.json(&format!("{}/plan.json", shop.last_run()));
    let faults = plan["steps"].as_array().unwrap().iter().flat_map(|step| step["faults"].as_array().unwrap());
    let mut names: Vec<_> = faults.map(|fault| fault["name"].as_str().unwrap()).collect();
    names.sort();
    assert_eq!(names, ["left-kill", "right-kill"]);

    let owner = std::process::id();
    for command in ["sandbox down", &format!("sandbox up --owner {owner}"), "run lab.rhai --target sandbox"] {
        run(shop.labrig(command).env("LABRIG_SANDBOX", &shop.cluster.state)).exits(0);
    }
    let replay = shrunk["replay"].as_str().unwrap().strip_prefix("labrig ").unwrap();
    assert_check(&run(shop.numbered(replay)).exits(1).json(), RECOVERY, "fail", "had not recovered");
}
