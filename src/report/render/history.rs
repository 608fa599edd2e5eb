//! A history as text and as JSON.

use serde_json::{Value, json};

use super::wording::{tally, title};
use crate::base::text;
use crate::event::FORMAT_VERSION;
use crate::report::history::trend::Drift;
use crate::report::history::{History, Key, Streak};

pub fn document(history: &History) -> Value {
    let directory = |run: Option<usize>| run.map(|run| history.runs[run].directory.to_string_lossy());
    let checks = history.checks.iter().map(|(key @ (series, kind, name), check)| {
        let streak =
            history.streaks.iter().find(|streak| check.first_red.is_some() && streak.checks.contains(key));
        json!({
            "name": if *kind == "task" { title(kind, name) } else { name.clone() },
            "kind": kind,
            "scenario": series.scenario,
            "environment": series.environment,
            "first_red": directory(check.first_red),
            "last_green": directory(check.last_green),
            "judged": check.judged,
            "failed": check.failed,
            "flake_rate": check.flake_rate(),
            "changed": streak.and_then(|streak| Some(&streak.differences.as_ref()?.changed)),
            "rebuild": streak.and_then(|streak| streak.rebuild.as_ref()),
        })
    });
    let trends = history.trends.iter().map(|((series, measure, name), trend)| {
        json!({
            "fault": name,
            "measure": measure,
            "scenario": series.scenario,
            "environment": series.environment,
            "times_ms": trend.times(),
            "drift": trend.drift(),
        })
    });
    let runs = history.runs.iter().map(|run| {
        let (directory, series) = (run.directory.to_string_lossy(), &run.series);
        json!({"directory": directory, "started": run.started, "scenario": series.scenario, "verdict": run.verdict})
    });
    let left_out = history.left_out.iter();
    let left_out =
        left_out.map(|(path, why)| json!({"directory": path.to_string_lossy(), "why": why.message}));
    json!({
        "version": FORMAT_VERSION,
        "runs": runs.collect::<Vec<_>>(),
        "checks": checks.collect::<Vec<_>>(),
        "trends": trends.collect::<Vec<_>>(),
        "left_out": left_out.collect::<Vec<_>>(),
    })
}

pub fn render(history: &History) -> String {
    let name = |key: &Key| name_in(history, key);
    let flaky = history.checks.iter().filter(|(_, check)| check.flakes > 0).map(|(key, check)| {
        [
            name(key),
            percent(check.flake_rate()),
            format!("{} in {}", check.flakes, text::count(check.judged, "run")),
        ]
    });
    let drifts = history.trends.iter().filter_map(|(key, trend)| Some([name(key), course(&trend.drift()?)]));
    let tables = [
        ("Flaky", text::table(&flaky.collect::<Vec<_>>())),
        ("Drifting", text::table(&drifts.collect::<Vec<_>>())),
    ];
    let tables = tables.iter().filter(|(_, table)| !table.is_empty());
    let mut parts = vec![totals(history)];
    parts.extend(history.streaks.iter().map(|it| streak(history, it)));
    parts.extend(history.streaks.is_empty().then(|| "No check is red.".into()));
    parts.extend(tables.map(|(title, table)| format!("{title}\n{}", text::indent(table))));
    parts.join("\n\n")
}

fn totals(history: &History) -> String {
    let verdicts = tally(history.runs.iter().map(|run| run.verdict));
    let latest = history.runs.last().map(|run| format!(". The latest, {}: {}", run.label(), run.verdict));
    format!("{}: {verdicts}{}", text::count(history.runs.len(), "run"), latest.unwrap_or_default())
}

fn streak(history: &History, streak: &Streak) -> String {
    let (red, names) =
        (&history.runs[streak.first_red], streak.checks.iter().map(|key| name_in(history, key)));
    let mut lines = vec![text::listing(names.collect())];
    match (streak.last_green, &streak.differences) {
        (Some(green), Some(differences)) => {
            lines.push(format!("Changed since {}\n{}", history.runs[green].label(), differences.render()));
        }
        _ => lines.push("It has not passed in any of these runs.".into()),
    }
    let log = streak.evidence.iter().flat_map(|evidence| evidence.logs.first());
    lines.extend(log.map(|log| format!("Log\n  {}", red.directory.join(&log.path).display())));
    lines.extend(streak.rebuild.iter().map(|command| format!("The last green lab\n  {command}")));
    format!("Red since {}\n{}", red.label(), lines.join("\n"))
}

pub fn name_in(history: &History, (series, kind, name): &Key) -> String {
    if history.has_several_series() { format!("{series}: {}", title(kind, name)) } else { title(kind, name) }
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0).replace(".0%", "%")
}

pub fn course(drift: &Drift) -> String {
    format!("from {} to {}", text::millis(drift.earlier_ms), text::millis(drift.latest_ms))
}
