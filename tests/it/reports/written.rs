//! Event logs written by a test, so that their times are exact.

use serde_json::{Value, json};

use crate::support::Workspace;

pub struct Log {
    lines: Vec<(u64, String)>,
}

impl Log {
    pub fn new(scenario: &str, tasks: Value) -> Self {
        let mut log = Self { lines: Vec::new() };
        let start = json!({
            "event": "run_started", "version": 1, "labrig": "0.1.0", "scenario": scenario, "is_plan": false,
            "command": "labrig run it", "cluster": "", "overlays": "", "settings": {}, "tasks": tasks,
        });
        log.add(0, "", start);
        log
    }

    pub fn add(&mut self, at_ms: u64, task: &str, mut event: Value) -> &mut Self {
        (event["at"], event["elapsed_ms"]) = (json!("2026-01-01T00:00:00Z"), json!(at_ms));
        event["task"] = json!((!task.is_empty()).then_some(task));
        self.lines.push((at_ms, format!("{event}\n")));
        self
    }

    pub fn task(&mut self, name: &str, from_ms: u64, to_ms: u64, outcome: &str) -> &mut Self {
        self.add(from_ms, name, json!({"event": "task_started"}));
        self.add(to_ms, name, json!({"event": "task_finished", "outcome": outcome, "detail": ""}))
    }

    pub fn check(&mut self, at_ms: u64, name: &str, verdict: &str) -> &mut Self {
        self.add(
            at_ms,
            "",
            json!({"event": "checked", "name": name, "verdict": verdict, "detail": "as seen"}),
        )
    }

    pub fn inject(&mut self, at_ms: u64, task: &str, name: &str) -> &mut Self {
        self.add(at_ms, task, json!({"event": "fault_started", "name": name, "node": "n1"}));
        self.add(at_ms, task, json!({"event": "fault_injected", "name": name, "what": "kill a pod"}))
    }

    pub fn judge(&mut self, at_ms: u64, task: &str, name: &str, verdict: &str, outage_ms: u64) -> &mut Self {
        let result = json!({
            "event": "fault_judged", "name": name, "node": "n1", "verdict": verdict, "outage_ms": outage_ms,
            "recovery_ms": null, "detail": "as judged", "observers": [], "signals": [], "findings": [],
        });
        self.add(at_ms, task, result)
    }

    /// Takes 5 ms. There may be a million of these, so no JSON value is built.
    pub fn sample(&mut self, arrived_ms: u64, observer: &str, started_ms: u64, ok: bool) -> &mut Self {
        let line = format!(
            "{{\"at\":\"2026-01-01T00:00:00Z\",\"elapsed_ms\":{arrived_ms},\"event\":\"sampled\",\
             \"observer\":\"{observer}\",\"sequence\":{started_ms},\"started_ms\":{started_ms},\
             \"latency_ms\":5,\"ok\":{ok},\"detail\":\"503\"}}\n"
        );
        self.lines.push((arrived_ms, line));
        self
    }

    pub fn finish(&mut self, at_ms: u64) -> &mut Self {
        self.add(at_ms, "", json!({"event": "run_finished"}))
    }

    pub fn text(&mut self) -> String {
        self.lines.sort_by_key(|(at_ms, _)| *at_ms);
        self.lines.iter().map(|(_, line)| line.as_str()).collect()
    }

    pub fn save(&mut self, here: &Workspace, directory: &str) {
        here.write(&format!("{directory}/events.jsonl"), self.text());
    }
}
