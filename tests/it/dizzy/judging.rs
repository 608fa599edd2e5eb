//! The soak's checks on made-up files, with no cluster.

use std::collections::BTreeMap;

use serde_json::json;

use super::checks;
use crate::support::{Ran, Workspace};

const MIB: usize = 1 << 20;

/// The files of a run with one service and one operator.
struct Files {
    texts: BTreeMap<&'static str, String>,
    rounds: usize,
}

impl Files {
    fn of_a_good_run(rounds: usize) -> Self {
        let limits = json!({"MAX_ERROR_RATE": "2.5", "MAX_P95_SECONDS": "1"});
        let meta = json!({"version": 1, "run": "r", "startedAt": "2026-01-02T00:00:00Z", "exitCode": 0, "limits": limits});
        Self { texts: BTreeMap::new(), rounds }
            .with("meta.json", meta)
            .with("run-1.json", "{}")
            .with("dizzy.log", "leak check: no run-tagged resources remain\n")
            .with("platform/conditions.tsv", "end\tControlPlane\topenstack\tcp\tReady\tTrue\t\t\n")
            .reporting(200, 5, 1000)
            .rows("platform/rounds.tsv", |_| "time".into())
            // It was killed, and restarted three times, before the run.
            .rows("platform/containers.tsv", |_| {
                "openstack\tnova\tapi\tu1\tReplicaSet\t3\t2026-01-01T00:00:00Z".into()
            })
            .memory(|_| 100)
            .operator(|_| Some((50, 100, 1)))
    }

    fn with(mut self, name: &'static str, text: impl ToString) -> Self {
        self.texts.insert(name, text.to_string());
        self
    }

    fn edit(self, name: &'static str, old: &str, new: &str) -> Self {
        assert!(self.texts[name].contains(old));
        let text = self.texts[name].replace(old, new);
        self.with(name, text)
    }

    /// A round whose row is empty has none.
    fn rows(self, name: &'static str, row: impl Fn(usize) -> String) -> Self {
        let rows = (0..self.rounds).map(|round| (round, row(round))).filter(|(_, row)| !row.is_empty());
        let lines: Vec<_> = rows.map(|(round, row)| format!("{round}\t{row}\n")).collect();
        self.with(name, lines.concat())
    }

    fn reporting(self, attempted: u32, failed: u32, p95_ms: u64) -> Self {
        let overall =
            json!({"attempted": attempted, "failed": failed, "latency": {"p95": p95_ms * 1_000_000}});
        self.with("dizzy-report.json", json!({"metrics": {"overall": overall}}))
    }

    fn memory(self, mib: impl Fn(usize) -> usize) -> Self {
        self.rows("platform/usage.tsv", |round| format!("openstack\tnova\tapi\t5m\t{}Mi", mib(round)))
    }

    /// Goroutines, MiB of heap and leadership; `None` is a scrape that failed.
    fn operator(self, scrape: impl Fn(usize) -> Option<(usize, usize, u8)>) -> Self {
        let gauges = |(goroutines, heap, leads)| {
            let heap = heap * MIB;
            format!(
                "go_goroutines {goroutines}\tgo_memstats_heap_inuse_bytes {heap}\tleader_election_master_status{{name=\"a\"}} {leads}\t"
            )
        };
        self.rows("platform/operators.tsv", |round| {
            format!("nova-system\top\t{}", scrape(round).map(gauges).unwrap_or_default())
        })
    }

    fn judged(&self, spared: &str, arguments: &str) -> Ran {
        let scenario = format!(
            r#"import "lib/dizzy_soak/judge" as judge;
            import "lib/dizzy_soak/summary" as summary;
            task("judge", || {{
                let files = parse_json(read_file("files.json"));
                log(summary::summary_files(files, judge::judge_run(files, [{spared}]))["report.md"]);
            }});"#
        );
        let here = Workspace::new();
        here.write("files.json", json!(self.texts).to_string()).write("judge.rhai", scenario);
        here.run(&format!("run judge.rhai --format json {arguments}"))
    }

    #[track_caller]
    fn passes(&self) -> Ran {
        self.judged("", "").exits(0)
    }

    #[track_caller]
    fn fails(&self, names: &[&str], detail: &str) {
        assert_eq!(checks(&self.judged("", "").exits(1).says(&[detail]), "fail"), names);
    }

    #[track_caller]
    fn leaves_open(&self, names: &[&str], detail: &str) {
        assert_eq!(checks(&self.judged("", "").exits(3).says(&[detail]), "inconclusive"), names);
    }
}

fn good() -> Files {
    Files::of_a_good_run(40)
}

/// `before` for the first three quarters of a good run.
fn step(round: usize, before: usize, after: usize) -> usize {
    if round < 30 { before } else { after }
}

#[apply(case!)]
fn a_good_run_passes_every_check_at_its_limit() {
    let all =
        "controlplane-ready dizzy-exit error-rate leak-check memory-growth no-restarts operator-leak p95";
    assert_eq!(checks(&good().passes(), "pass").join(" "), all);
}

#[apply(case!)]
fn a_run_that_left_no_files_fails_every_check() {
    let mut files = good().edit("meta.json", "\"exitCode\":0,", "");
    files.texts.retain(|name, _| *name == "meta.json");
    let ran = files.judged("", "").exits(1);
    assert_eq!((checks(&ran, "fail").len(), checks(&ran, "pass").len()), (8, 0));
}

#[apply(case!)]
fn dizzy_must_exit_0_with_one_record_and_no_leak() {
    good().edit("meta.json", "\"exitCode\":0", "\"exitCode\":1").fails(&["dizzy-exit"], "exit code 1");
    good().with("run-2.json", "{}").fails(&["dizzy-exit"], "run records: 2");
    good()
        .edit("dizzy.log", "\n", "\nleak check: 2 run-tagged resource(s)\n")
        .fails(&["leak-check"], "2 run-tagged");
}

#[apply(case!)]
fn every_control_plane_must_be_ready_at_the_end() {
    let name = "platform/conditions.tsv";
    good().edit(name, "end", "start").fails(&["controlplane-ready"], "no ControlPlane could be read");
    good().edit(name, "True", "Stale").fails(&["controlplane-ready"], "Ready=Stale");
    good()
        .edit(name, "\n", "\nend\tControlPlane\tother\tcp\t\t\t\t\n")
        .fails(&["controlplane-ready"], "other/cp");
}

#[apply(case!)]
fn a_restart_or_an_oom_kill_fails_unless_the_pod_is_spared() {
    let with_row =
        |row: &str| good().edit("platform/containers.tsv", "\n39\t", &format!("\n39\t{row}\n39\t"));
    let restarted = with_row("openstack\tfresh\tmain\tu2\tReplicaSet\t1\t");
    restarted.fails(&["no-restarts"], "openstack/fresh/main (restarts: 1)");
    restarted.judged("\"openstack/fresh\"", "").exits(0).says(&["| openstack/fresh |"]);
    with_row("openstack\tsync\tmain\tu2\tJob\t0\t2026-01-02T00:00:01Z").fails(&["no-restarts"], "OOM-killed");
}

#[apply(case!)]
fn restarts_are_not_judged_without_the_last_sample() {
    let cut = good().edit("platform/rounds.tsv", "39\ttime\n", "39\ttime\n40\ttime\n");
    cut.leaves_open(&["no-restarts"], "from round 1 to 40 of 41");
}

#[apply(case!)]
fn memory_fails_only_above_both_limits_in_the_second_half() {
    good().memory(|round| step(round, 100, 117)).fails(&["memory-growth"], "from 100 to 117 MiB");
    good().memory(|round| step(round, 100, 116)).passes();
    good().memory(|round| step(round, 1000, 1100)).passes();
    good().memory(|round| if round < 10 { 10 } else { 500 }).passes();
}

#[apply(case!)]
fn memory_is_not_judged_of_a_replaced_spared_or_skipped_pod() {
    let none = "no container was sampled through the whole run";
    let replaced = |round| format!("openstack\tnova\tapi\tu{}\tStatefulSet\t0\t", step(round, 1, 2));
    good().rows("platform/containers.tsv", replaced).fails(&["memory-growth"], none);
    good().judged("\"openstack/nova\"", "").exits(1).says(&[none]);
    good().judged("", "--set DIZZY_SOAK_MEMORY_GROWTH_SKIP_NAMESPACES=a,openstack").exits(1).says(&[none]);
}

#[apply(case!)]
fn an_operator_fails_if_it_grows_or_is_not_scraped() {
    let leak = ["operator-leak"];
    good().operator(|round| Some((step(round, 50, 61), 100, 1))).fails(&leak, "from 50 to 61 goroutines");
    good().operator(|round| Some((50, step(round, 100, 117), 1))).fails(&leak, "from 100 to 117 MiB");
    good().operator(|round| Some((step(round, 50, 60), step(round, 100, 116), 1))).passes();
    good().operator(|_| None).fails(&leak, "was never scraped");
    good().operator(|round| (round >= 5).then_some((50, 100, 1))).fails(&leak, "missed 5 of 40 scrapes");
    good().operator(|round| (round >= 4).then_some((50, 100, 1))).passes();
}

#[apply(case!)]
fn what_cannot_be_judged_does_not_pass() {
    Files::of_a_good_run(19).leaves_open(&["memory-growth", "operator-leak"], "has 19 of the 20 samples");
    let elected = good().operator(|round| Some((step(round, 50, 500), 100, u8::from(round >= 30))));
    elected.leaves_open(&["operator-leak"], "changed leadership");
    good().judged("\"nova-system/op\"", "").exits(3).says(&["the target of a fault"]);
}

#[apply(case!)]
fn the_limits_of_the_start_hold_unless_others_are_set() {
    let slow = good().reporting(200, 6, 1001);
    slow.fails(&["error-rate", "p95"], "6 of 200 operations failed");
    slow.judged("", "--set DIZZY_SOAK_MAX_ERROR_RATE=3 --set DIZZY_SOAK_MAX_P95_SECONDS=1.5").exits(0);
    slow.judged("", "--set DIZZY_SOAK_MAX_ERROR_RATE=101").exits(2).says(&["DIZZY_SOAK_MAX_ERROR_RATE"]);
    good().reporting(0, 0, 0).fails(&["error-rate", "p95"], "no operation");
}

#[apply(case!)]
fn the_error_rate_has_a_bound_where_none_was_set() {
    let unbounded = |attempted, failed| {
        good()
            .edit("meta.json", "\"2.5\"", "\"\"")
            .edit("meta.json", "\"1\"", "\"\"")
            .reporting(attempted, failed, 1)
    };
    unbounded(200, 2).passes();
    unbounded(200, 3).fails(&["error-rate"], "the limit is 1 %");
    unbounded(200, 40).judged("\"openstack/hit\"", "").exits(0);
    unbounded(200, 41).judged("\"openstack/hit\"", "").exits(1).says(&["the limit is 20 %"]);
    unbounded(0, 0).fails(&["error-rate"], "no operation");
    unbounded(0, 0).judged("", "--set DIZZY_SOAK_MAX_ERROR_RATE=100").exits(1).says(&["no operation"]);
}

#[apply(case!)]
fn the_runner_does_not_start_on_a_nearly_full_volume() {
    let here = crate::support::Workspace::new();
    let script = r#"df() { printf 'head\n/dev/a 1 1 523264\n'; }; source "$0""#;
    let runner = crate::support::source("scenarios/cobaltcore/lib/dizzy_soak/runner.sh");
    let ran = crate::support::command::run(here.command("bash", &["-c", script, runner.to_str().unwrap()]));
    ran.exits(1).says(&["511 MiB free, and a run needs 512"]);
}
