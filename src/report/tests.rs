//! Logs that no run would write.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use serde_json::{Value, json};

use super::compare::Comparison;
use super::fold::story::Story;
use super::history::History;
use super::render::{history, html, junit, markdown, metrics, results};
use crate::event::log;

fn number() -> impl Strategy<Value = u64> {
    prop_oneof![
        0..5u64,
        0..200_000u64,
        any::<u64>(),
        select(&[u64::MAX, u64::MAX - 1, 1 << 63, (1 << 63) - 1])
    ]
}

fn name() -> impl Strategy<Value = &'static str> {
    select(&["a", "b", "c", "", "<é\0\n\u{ffff}`|"])
}

fn event() -> impl Strategy<Value = Value> {
    let kinds = "task_started task_finished checked fault_started fault_injected fault_lifted fault_judged sampled \
                 sampled sampled observing signalled gap waiting warning output replay interrupted run_finished \
                 tested happened saved";
    let words = (
        select(kinds.split(' ').collect::<Vec<_>>()),
        select(&["pass", "fail", "inconclusive"]),
        select(&["passed", "failed", "skipped", "error", "cancelled", "unknown"]),
        select(&["green", "red", "unreadable", "not_observed"]),
    );
    (words, [name(), name()], [number(), number(), number()], any::<bool>()).prop_map(
        |((kind, verdict, outcome, health), [task, name], [elapsed, first, second], ok)| {
            // An event ignores the fields of the other kinds.
            json!({
                "at": "9999-12-30T00:00:00Z", "elapsed_ms": elapsed, "task": task, "event": kind,
                "verdict": verdict, "outcome": outcome, "health": health, "ok": ok,
                "name": name, "node": task, "observer": name, "what": name, "text": name, "command": name,
                "detail": name, "signal": if kind == "interrupted" { json!(first as u8) } else { json!(name) },
                "wait": first, "sequence": first, "started_ms": first, "latency_ms": second, "since_ms": first,
                "outage_ms": first, "recovery_ms": second, "observers": [], "signals": [], "findings": [name],
                "facts": [{"about": "image", "object": name, "value": task, "running": [name]}],
                "when": if ok { "1970-01-01T00:00:00Z" } else { "9999-12-30T00:00:00Z" }, "gravity": "restart",
                "object": name, "reason": name, "failed_ms": first, "files": [name], "excerpt": name,
                "logs": [{"path": name, "pod": name, "container": task, "is_previous": ok, "is_suspect": ok}],
            })
        },
    )
}

fn log() -> impl Strategy<Value = Vec<u8>> {
    let graph = prop::collection::btree_map(name(), prop::collection::vec(name(), 0..3), 0..5);
    (graph, prop::collection::vec(event(), 0..30), any::<bool>()).prop_map(|(tasks, mut events, is_sorted)| {
        if is_sorted {
            events.sort_by_key(|event| event["elapsed_ms"].as_u64());
        }
        let start = json!({
            "at": "2026-01-01T00:00:00Z", "elapsed_ms": 0, "event": "run_started", "version": 1, "labrig": "",
            "scenario": "s", "is_plan": false, "cluster": "", "overlays": "", "settings": {}, "tasks": tasks,
        });
        [start].iter().chain(&events).flat_map(|event| format!("{event}\n").into_bytes()).collect()
    })
}

fn read(log: &[u8]) -> crate::base::error::Result<Story> {
    let mut story = Story::default();
    log::read_from(log, &mut story)?;
    story.close();
    Ok(story)
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_events_give_every_report(log in log(), other in log()) {
        let (story, other) = (read(&log).unwrap(), read(&other).unwrap());
        roxmltree::Document::parse(&junit::render(&story).unwrap()).unwrap();
        openmetrics_parser::prometheus::parse_prometheus(&metrics::render(&story).unwrap()).unwrap();
        let (page, headline) = (html::render(&story), story.summary.headline());
        prop_assert!(page.contains(&headline) && !page.contains("NaN") && !page.contains("inf%"));
        prop_assert!(markdown::render(&story).contains(&headline));
        prop_assert!(results::render(&story.summary).contains(" s in "));
        prop_assert_eq!(super::fold::verdict::document(&story.summary)["first_cause"].is_null(), headline == "PASS");
        prop_assert!(Comparison::new(&story.summary, &other.summary).render().starts_with("before"));
        prop_assert_eq!(Comparison::new(&story.summary, &story.summary).exit_code(false), 0);
    }

    #[test]
    fn any_logs_give_a_history(mut logs in prop::collection::vec(log(), 1..4), cut: Index) {
        let (folder, length) = (tempfile::tempdir().unwrap(), cut.index(logs[0].len()));
        logs[0].truncate(length);
        let directories: Vec<_> = (0..logs.len()).map(|index| folder.path().join(index.to_string())).collect();
        for (directory, log) in directories.iter().zip(&logs) {
            crate::base::paths::write(&directory.join(log::FILE_NAME), log).unwrap();
        }
        let all = History::read(directories);
        prop_assert_eq!(all.runs.len() + all.left_out.len(), logs.len());
        prop_assert_eq!(history::render(&all).contains("Red since"), !all.streaks.is_empty());
        prop_assert!(!html::history::render(&all, folder.path()).contains("NaN"));
        prop_assert!(history::document(&all)["checks"].is_array());
    }

    #[test]
    fn a_log_is_read_wherever_it_is_cut_after_its_first_line(log in log(), cut: Index) {
        let (cut, first_line) = (cut.index(log.len()), log.iter().position(|byte| *byte == b'\n').unwrap());
        prop_assert_eq!(read(&log[..cut]).is_ok(), cut >= first_line);
    }

    #[test]
    fn a_changed_byte_is_read_or_refused_with_its_line(mut log in log(), place: Index, byte: u8) {
        let place = place.index(log.len());
        let line = 1 + log[..place].iter().filter(|byte| **byte == b'\n').count();
        log[place] = byte;
        if let Err(error) = read(&log) {
            prop_assert!(line == 1 || error.message.starts_with(&format!("line {line} ")), "{error}");
        }
    }
}
