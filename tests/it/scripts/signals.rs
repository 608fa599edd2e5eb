//! Runs that are interrupted or killed.

use nix::sys::signal::Signal;

use crate::support::Workspace;

#[apply(case!)]
fn a_signal_stops_a_sleep_and_a_runaway_script_and_the_clean_up_runs() {
    for (signal, code, busy) in [
        (Signal::SIGINT, 130, "loop { try { [1].map(|_x| { loop {} }); } catch {} }"),
        (Signal::SIGTERM, 143, "sleep(3600);"),
    ] {
        let here = Workspace::new();
        here.write(
            "s.rhai",
            format!(
                r#"task("a", || {{ defer(|| {{ sleep("1ms"); print("cleaned"); }}); log("busy"); {busy} }});"#
            ),
        );
        here.start("run s.rhai --out run")
            .until("a: busy")
            .signal(signal)
            .finish()
            .exits(code)
            .says(&["cleaned"]);
        assert_eq!(here.json("run/verdict.json")["verdict"], "inconclusive");
    }
}

#[apply(case!)]
fn a_second_signal_abandons_the_clean_up() {
    let here = Workspace::new();
    let running = here.start_task(r#"defer(|| { sleep(1.5); log("stuck"); sleep(3600); }, #{ timeout: "1h" }); log("busy"); sleep(3600);"#);
    running.until("one: busy").signal(Signal::SIGINT).until(": stuck").signal(Signal::SIGINT);
    running.finish().exits(130).says(&["abandoned"]);
}

#[apply(case!)]
fn a_killed_run_is_inconclusive_unless_it_had_failed() {
    for (holds, verdict) in [(true, "inconclusive"), (false, "fail")] {
        let here = Workspace::new();
        here.write(
            "s.rhai",
            format!(r#"task("a", || {{ expect("x", {holds}); log("busy"); sleep(3600); }});"#),
        );
        here.start("run s.rhai --out run").until("a: busy").signal(Signal::SIGKILL).finish();
        assert_eq!(here.json("run/verdict.json")["verdict"], verdict);
        assert!(here.events("run").iter().any(|event| event["event"] == "checked"));
    }
}
