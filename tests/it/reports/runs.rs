//! What a real run leaves, however it ends.

use nix::sys::signal::Signal;

use super::parsed::{Page, cases, series};
use crate::support::command::run;
use crate::support::{LABRIG, Workspace};

const FILES: [&str; 5] = ["verdict.json", "junit.xml", "report.md", "metrics.prom", "report.html"];

#[apply(case!)]
fn a_run_writes_every_report_and_its_log_gives_the_same_again() {
    let here = Workspace::new();
    here.write(
        "s.rhai",
        r#"task("a", || { expect("twice", true); expect("twice", false, "too slow"); undecided("few", "1 sample"); });
           task("off", #{ when: false }, || {});
           task("b", ["a"], || { print("the figures"); fail("it broke"); });
           task("c", ["b"], || {});"#,
    );
    here.run("run s.rhai --out run").exits(1).says(&["run/report.html"]);
    let expected =
        "twice: passed, twice (2): failure, few: error, a: passed, b: failure, c: skipped, off: skipped";
    let (mut found, mut expected) =
        (cases(&here.read("run/junit.xml")), expected.split(", ").collect::<Vec<_>>());
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
    assert_eq!(here.json("run/verdict.json")["first_cause"]["name"], "twice");
    let verdicts = series(&here.read("run/metrics.prom"), "labrig_run_verdict");
    assert!(verdicts.iter().all(|(labels, value)| *value == f64::from(labels["verdict"] == "fail")));
    for text in [Page::parse(&here.read("run/report.html")).text, here.read("run/report.md")] {
        for part in ["FAIL", "too slow", "it broke", "labrig run s.rhai", "the figures"] {
            assert!(text.contains(part), "no {part} in {text}");
        }
    }

    here.write("copy/events.jsonl", here.read("run/events.jsonl"));
    assert_eq!(here.run("report copy --format json").exits(1).json()["verdict"], "fail");
    here.run("report run --out elsewhere").exits(1);
    here.run("report run --out copy").exits(2).says(&["already holds a run"]);
    for (directory, file) in ["copy", "elsewhere"].iter().flat_map(|place| FILES.map(|file| (place, file))) {
        assert_eq!(here.read(&format!("{directory}/{file}")), here.read(&format!("run/{file}")));
    }
}

#[apply(case!)]
fn an_interrupted_run_writes_its_reports_and_a_killed_one_gets_them_later() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let here = Workspace::new();
        here.write("s.rhai", r#"task("a", || { log("busy"); sleep(3600); });"#);
        let ran = here.start("run s.rhai --out run").until("a: busy").signal(signal).finish();
        assert_eq!(ran.code, (signal == Signal::SIGTERM).then_some(143));
        assert_eq!(here.path("run/report.html").exists(), signal == Signal::SIGTERM);
        here.run("report run").exits(3).says(&["INCONCLUSIVE"]);
        assert!(cases(&here.read("run/junit.xml")).contains(&"the run finishes: error".into()));
        assert!(Page::parse(&here.read("run/report.html")).text.contains("The run did not finish"));
    }
}

#[apply(case!)]
fn the_replay_command_gives_a_shell_the_same_arguments_without_the_directory_or_a_secret() {
    let here = Workspace::new();
    here.write(
        "my s.rhai",
        r#"setting("TEXT", "", "x"); setting("PIN", "", "x", #{ secret: true }); task("a", || {});"#,
    );
    let text = "TEXT=it's $(so) \"a=b\" *";
    for (directory, out) in [("one", &["--out", "one"][..]), ("two", &["--out=two"])] {
        let arguments = [&["run", "my s.rhai"], out, &["--set", text, "--set=PIN=q'z"]].concat();
        run(here.command(LABRIG, &arguments)).exits(0);
        let replay = here.json(&format!("{directory}/verdict.json"))["replay"].take();
        let script = format!("labrig() {{ printf '%s\\n' \"$@\"; }}; {}", replay.as_str().unwrap());
        let words = run(here.command("sh", &["-c", &script])).exits(0).stdout;
        assert_eq!(words, format!("run\nmy s.rhai\n--set\n{text}\n--set=PIN=[redacted]"));
    }
}

#[apply(case!)]
fn the_step_summary_gets_what_fits_and_never_changes_the_exit_code() {
    const LIMIT: usize = 1 << 20;
    let here = Workspace::new();
    here.write("s.rhai", r#"task("a", || { expect("all is well", true); });"#);
    let append = |command, file| run(here.labrig(command).env("GITHUB_STEP_SUMMARY", file)).exits(0);
    here.write("summary", "earlier");
    append("run s.rhai --out run", "summary");
    assert_eq!(here.read("summary"), format!("earlier\n{}\n", here.read("run/report.md")));

    here.write("summary", "x".repeat(LIMIT - 50));
    append("report run", "summary");
    assert!(here.read("summary").contains("## PASS") && here.read("summary").len() <= LIMIT);
    here.write("summary", "x".repeat(LIMIT));
    append("report run", "summary").says(&["limit of 1 MiB"]);
    assert_eq!(here.read("summary").len(), LIMIT);
    append("run s.rhai", "no/such/file").says(&["warning: GITHUB_STEP_SUMMARY"]);
}

#[apply(case!)]
fn a_report_that_cannot_be_written_costs_neither_the_others_nor_the_exit_code() {
    let here = Workspace::new();
    here.write("s.rhai", r#"task("a", || {});"#).write("run/junit.xml/in-the-way", "");
    here.run("run s.rhai --out run").exits(0).says(&["warning: cannot write", "junit.xml"]);
    assert!(here.path("run/report.html").exists());
    here.run("report run").exits(2).says(&["junit.xml"]);
}

#[apply(case!)]
fn a_killed_run_with_a_large_verdict_still_leaves_its_failure() {
    let here = Workspace::new();
    here.write(
        "s.rhai",
        r#"task("a", || {
               for i in 0..600 { undecided(`doubt ${i}`, ""); }
               expect("late", false); log("busy"); sleep(3600);
           });"#,
    );
    here.start("run s.rhai --out run").until("a: busy").signal(Signal::SIGKILL).finish();
    assert_eq!(here.json("run/verdict.json")["first_cause"]["name"], "late");
}
