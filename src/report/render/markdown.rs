//! `report.md`: the short form, for a job's summary or an issue. Every list in it is cut off.
//! What the lab said goes into code, where GitHub also makes no link or mention of it.

use std::collections::BTreeMap;

use super::wording::{clean, clip, clock, measured, tally};
use crate::base::text;
use crate::event::{Evidence, FaultResult, Outcome, Verdict};
use crate::report::fold::cause::{self, Problem};
use crate::report::fold::story::Story;
use crate::report::fold::summary::Summary;

const MOST_ENTRIES: usize = 25;

pub fn render(story: &Story) -> String {
    let (summary, problems) = (&story.summary, cause::problems(&story.summary));
    let others = problems.iter().skip(1).map(|problem| {
        let Problem { verdict, at_ms, detail, .. } = problem;
        format!("- **{verdict}** at {}: {} {}", clock(*at_ms), code(&problem.title()), code(detail))
    });
    let findings = summary.faults.iter().flat_map(|fault| {
        fault.result.findings.iter().map(|finding| format!("- {} {}", code(&fault.title()), code(finding)))
    });
    let passed = summary.checks.iter().filter(|record| record.check.verdict == Verdict::Pass);
    let passed =
        passed.map(|record| format!("- {} {}", code(&record.check.name), code(&record.check.detail)));
    let skipped = summary.tasks.iter().filter(|task| task.outcome == Some(Outcome::Skipped));
    let skipped = skipped.filter(|task| !task.detail.is_empty());
    let path = summary.critical_path();
    let path = path.iter().map(|task| format!("1. {} {}", code(&task.name), text::millis(task.duration_ms)));
    let sections = [
        ("First cause", problems.first().map(|problem| first_cause(summary, problem)).unwrap_or_default()),
        ("Evidence", evidence(story)),
        ("Replay", block(summary.replay(), 8000)),
        ("Further problems", list(others)),
        ("Faults", faults(summary)),
        ("Findings", list(findings)),
        ("Skipped", list(skipped.map(|task| format!("- {} {}", code(&task.name), code(&task.detail))))),
        ("Passed checks", list(passed)),
        ("Critical path", list(path)),
        ("Output", block(&summary.output.join("\n"), 4000)),
    ];
    let sections = sections.iter().filter(|(_, body)| !body.is_empty());
    let sections = sections.map(|(title, body)| format!("\n### {title}\n\n{body}\n"));
    format!("{}\n\n{}\n{}", headline(story), totals(story), sections.collect::<String>())
}

pub fn headline(story: &Story) -> String {
    let summary = &story.summary;
    let plan = if summary.info.is_plan { "plan for " } else { "" };
    let time = text::millis(summary.elapsed_ms);
    format!("## {}: {plan}{} in {time}", summary.headline(), plain(&summary.info.scenario))
}

fn totals(story: &Story) -> String {
    let summary = &story.summary;
    let gaps = format!("{}, {} in all", story.gap_count, text::millis(story.gap_ms));
    let totals = [
        ("Started", story.started.strftime("%F %T UTC").to_string()),
        ("Cluster", code(&story.cluster)),
        ("Checks", tally(summary.all_checks().iter().map(|check| check.verdict))),
        ("Faults", tally(summary.faults.iter().map(|fault| fault.result.verdict))),
        ("Gaps in labrig's own view", if story.gap_count == 0 { String::new() } else { gaps }),
    ];
    list(
        totals
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| format!("- {name}: {value}")),
    )
}

fn first_cause(summary: &Summary, problem: &Problem) -> String {
    let place = if problem.task.is_empty() { String::new() } else { format!(" in {}", code(problem.task)) };
    let suspects = cause::suspects(summary, problem.at_ms).into_iter().map(|suspect| {
        format!(
            "- Fault {} in {}: {}",
            code(&suspect.fault.title()),
            code(&suspect.fault.task),
            suspect.relation()
        )
    });
    let what =
        format!("**{}** at {}{place}: {}", problem.verdict, clock(problem.at_ms), code(&problem.title()));
    let parts = [what, block(&problem.detail, 4000), list(suspects)];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn evidence(story: &Story) -> String {
    let Some(evidence) = story.summary.evidence.first() else { return String::new() };
    let link = |label: &str, path: &str| format!("- [{}]({})", plain(label), story.links.to(path));
    let logs = evidence.logs.iter().take(5).map(|log| link(&format!("Log of {log}"), &log.path));
    format!(
        "{}{}",
        list(logs.chain(evidence.files.iter().map(|file| link(file, file)))),
        excerpt(&story.summary)
    )
}

fn excerpt(summary: &Summary) -> String {
    let quote = |evidence: &Evidence| {
        let log = evidence.logs.first().filter(|log| log.is_suspect)?;
        Some(format!(
            "\n\nThe end of the log of {}:\n\n{}",
            code(&log.to_string()),
            block(&evidence.excerpt, 3000)
        ))
    };
    summary.evidence.first().and_then(quote).unwrap_or_default()
}

/// For an issue, where a link into the run directory would lead nowhere.
pub fn brief(summary: &Summary, problem: &Problem) -> String {
    format!(
        "{}{}\n\nReplay:\n\n{}",
        first_cause(summary, problem),
        excerpt(summary),
        block(summary.replay(), 8000)
    )
}

fn faults(summary: &Summary) -> String {
    let mut by_name = BTreeMap::<&str, Vec<&FaultResult>>::new();
    for fault in &summary.faults {
        by_name.entry(&fault.result.name).or_default().push(&fault.result);
    }
    let rows = list(by_name.iter().map(|(name, runs)| {
        let outage = measured(runs.iter().filter_map(|run| run.outage_ms).max());
        let recovery = measured(runs.iter().filter_map(|run| run.recovery_ms).max());
        format!("| {} | {} | {outage} | {recovery} |", plain(name), tally(runs.iter().map(|run| run.verdict)))
    }));
    if rows.is_empty() {
        return rows;
    }
    format!("| Fault | Runs | Longest outage | Longest recovery |\n|---|---|--:|--:|\n{rows}")
}

fn list(mut entries: impl Iterator<Item = String>) -> String {
    let shown = entries.by_ref().take(MOST_ENTRIES).collect::<Vec<_>>().join("\n");
    match entries.count() {
        0 => shown,
        more => format!("{shown}\n\nAnd {more} more in `report.html`."),
    }
}

fn one_line(text: &str) -> String {
    clean(&clip(text, 300)).replace(['\n', '\t'], " ").trim().into()
}

/// For a heading or a table's cell, where a code span is not safe from `|`.
fn plain(text: &str) -> String {
    let escape = |c: char| (c.is_ascii_punctuation() && c != '-').then_some('\\').into_iter().chain([c]);
    one_line(text).chars().flat_map(escape).collect()
}

fn code(text: &str) -> String {
    let text = one_line(text);
    let fence = fence_for(&text, if text.is_empty() { 0 } else { 1 });
    let pad = if text.contains('`') { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

pub fn block(text: &str, most: usize) -> String {
    let text = clean(&clip(text, most));
    let fence = fence_for(&text, 3);
    if text.is_empty() { text } else { format!("{fence}\n{text}\n{fence}") }
}

/// More backticks than any run of them in `text`.
fn fence_for(text: &str, least: usize) -> String {
    let runs = text.split(|c| c != '`').filter(|run| !run.is_empty());
    "`".repeat(runs.map(|run| run.len() + 1).fold(least, usize::max))
}
