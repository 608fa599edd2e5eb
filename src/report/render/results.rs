//! The results of a run as text, for when it has ended.

use std::collections::BTreeMap;

use console::style;

use super::wording;
use crate::base::text;
use crate::event::{Action, FaultResult, Outcome, Verdict};
use crate::report::fold::summary::Summary;

/// Beyond these, as in a soak, what passed is left to the reports.
const MOST_TASKS: usize = 100;
const MOST_FAULTS: usize = 30;

pub fn render(summary: &Summary) -> String {
    let omissions = summary.omissions().iter().map(|line| text::printable(line)).collect();
    let sections = [times(summary), faults(summary), checks(summary), omissions];
    let sections = sections.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n"));
    sections.chain([closing_line(summary)]).collect::<Vec<_>>().join("\n\n")
}

/// `2 created, 52 unchanged`.
pub fn tally(actions: impl IntoIterator<Item = Action>) -> String {
    let mut counts = BTreeMap::<Action, usize>::new();
    actions.into_iter().for_each(|action| *counts.entry(action).or_default() += 1);
    counts.iter().map(|(action, count)| format!("{count} {action}")).collect::<Vec<_>>().join(", ")
}

pub fn styled(verdict: Verdict) -> console::StyledObject<String> {
    let word = style(verdict.to_string().to_uppercase()).bold();
    match verdict {
        Verdict::Pass => word.green(),
        Verdict::Inconclusive => word.yellow(),
        Verdict::Fail => word.red(),
    }
}

fn times(summary: &Summary) -> Vec<String> {
    let ran: Vec<_> = summary.tasks.iter().filter(|task| task.outcome != Some(Outcome::Skipped)).collect();
    if !(2..=MOST_TASKS).contains(&ran.len()) || summary.info.is_plan {
        return Vec::new();
    }
    let critical: Vec<&str> = summary.critical_path().iter().map(|task| task.name.as_str()).collect();
    let width = ran.iter().map(|task| task.name.chars().count()).max().unwrap_or(0);
    let mut lines =
        vec![style(format!("  {:width$}  {:>7}  {:>7}", "task", "start", "took")).dim().to_string()];
    lines.extend(ran.iter().map(|task| {
        let mark = if critical.contains(&task.name.as_str()) { '*' } else { ' ' };
        let (start, took) = (text::millis(task.started_ms), text::millis(task.duration_ms));
        let outcome =
            task.outcome.filter(|outcome| *outcome != Outcome::Passed).map(|outcome| outcome.to_string());
        let line = format!(
            "{mark} {:width$}  {start:>7}  {took:>7}  {}",
            text::printable(&task.name),
            outcome.unwrap_or_default()
        );
        line.trim_end().to_string()
    }));
    lines.extend(
        (!critical.is_empty())
            .then(|| format!("* critical path: {}", text::printable(&critical.join(" > ")))),
    );
    lines
}

fn faults(summary: &Summary) -> Vec<String> {
    let time = |millis: Option<u64>| millis.map_or("not measured".into(), text::millis);
    let lines = |fault: &FaultResult| {
        let place = if fault.node.is_empty() { String::new() } else { format!(" on {}", fault.node) };
        let headline = text::printable(&format!("fault {}{place}: {}", fault.name, fault.detail));
        let observers = fault.observers.iter().map(|seen| {
            let place = if seen.node.is_empty() { String::new() } else { format!(" on {}", seen.node) };
            let (name, outage) = (&seen.name, time(seen.outage_ms));
            let mut line = format!(
                "  {name}{place}: outage {outage}, {} of {} requests failed",
                seen.failed, seen.requests
            );
            line.extend((seen.slow > 0).then(|| format!(" ({} slow)", seen.slow)));
            line.extend(seen.latency_ms.iter().map(|latency| {
                let [p50, p99] = [latency.p50, latency.p99].map(text::millis);
                format!(", latency {p50} (p50) and {p99} (p99)")
            }));
            text::printable(&line)
        });
        let signals = fault.signals.iter().map(|signal| {
            let mut course: Vec<String> =
                signal.readings.iter().map(|reading| reading.health.to_string()).collect();
            course.dedup();
            let changed =
                if course.len() < signal.readings.len() && course.len() == 1 { ", but changed" } else { "" };
            format!("  {}: {}{changed}", signal.name, course.join(" > "))
        });
        let findings = fault.findings.iter().map(|finding| format!("  finding: {finding}"));
        let below = observers.chain(signals.chain(findings).map(|line| text::printable(&line)));
        std::iter::once(format!("{} {headline}", styled(fault.verdict))).chain(below).collect::<Vec<_>>()
    };
    let all = summary.faults.iter().map(|fault| &fault.result);
    if all.len() <= MOST_FAULTS {
        return all.flat_map(lines).collect();
    }
    let total = format!("faults: {}", wording::tally(all.clone().map(|fault| fault.verdict)));
    all.filter(|fault| fault.verdict != Verdict::Pass).flat_map(lines).chain([total]).collect()
}

fn checks(summary: &Summary) -> Vec<String> {
    let lines = summary.all_checks().into_iter().map(|check| {
        let detail = text::first_line(&check.detail);
        let colon = if detail.is_empty() { "" } else { ": " };
        let is_error = summary
            .tasks
            .iter()
            .any(|task| task.outcome == Some(Outcome::Error) && task.detail == check.detail);
        let word = if is_error { style("ERROR".into()).red().bold() } else { styled(check.verdict) };
        format!("{word} {}", text::printable(&format!("{}{colon}{detail}", check.name)))
    });
    lines.collect()
}

pub fn closing_line(summary: &Summary) -> String {
    let name = text::printable(&summary.info.scenario);
    if summary.info.is_plan && summary.exit_code() == 0 {
        let changes = tally(summary.changes.iter().map(|change| change.action));
        let changes = if changes.is_empty() { "no object changes".into() } else { changes };
        return match summary.tasks.iter().filter(|task| task.outcome == Some(Outcome::Unknown)).count() {
            0 => format!("Plan for {name}: {changes}"),
            unknown => {
                format!("Plan for {name}: {changes}; {} not known to the end", text::count(unknown, "task"))
            }
        };
    }
    let word =
        if summary.exit_code() == 2 { style("ERROR".into()).red().bold() } else { styled(summary.verdict()) };
    format!("{word} {name} in {}", text::millis(summary.elapsed_ms))
}
