//! `report.html`: one page with no script and no other file. maud escapes all that is put into it.

mod axis;
mod chart;
pub mod history;
mod lab;
mod tables;
mod tasks;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::results;
use super::wording::{clean, clip, clock, tally};
use crate::base::text;
use crate::event::Verdict;
use crate::report::fold::cause::{self, Problem};
use crate::report::fold::story::{CLOSE_UP_AFTER_MS, Story};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

pub fn render(story: &Story) -> String {
    let (summary, problems) = (&story.summary, cause::problems(&story.summary));
    let sections = [
        ("guests", "What the observers saw", guests(story, &problems)),
        ("checks", "Checks", tables::checks(summary)),
        ("faults", "Faults", tables::faults(summary)),
        ("findings", "Findings", tables::findings(summary)),
        ("tasks", "Tasks", tasks::timeline(story)),
        ("evidence", "Evidence of later failures", lab::later_evidence(story)),
        ("events", "Kubernetes events", lab::happenings(story)),
        ("states", "State changes", tables::state_changes(story, &(0..u64::MAX))),
        ("gaps", "labrig's own gaps", tables::gaps(story)),
        ("warnings", "Warnings", tables::warnings(story)),
        ("output", "Output", output(story)),
        ("tested", "What was tested", lab::tested(story)),
        ("settings", "Settings", tables::settings(story)),
    ];
    let top = html! {
        @if let Some(problem) = problems.first() {
            (first_cause(story, problem, problems.len() - 1))
        } @else if !summary.replay().is_empty() {
            section { (replay(story)) }
        }
    };
    let footer = "Made from events.jsonl. A time such as 4:07 counts from the start of the run.";
    page(&format!("{} {}", summary.headline(), summary.info.scenario), header(story), top, &sections, footer)
}

/// A section has an id, a title and a body, without which it is left out.
fn page(title: &str, header: Markup, top: Markup, sections: &[(&str, &str, Markup)], footer: &str) -> String {
    let sections: Vec<_> = sections.iter().filter(|(.., body)| !body.0.is_empty()).collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (title) " · labrig" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                (header)
                main {
                    (top)
                    nav { @for (id, title, _) in &sections { a href={ "#" (id) } { (title) } } }
                    @for (id, title, body) in &sections {
                        section id=(id) { h2 { (title) } (body) }
                    }
                }
                footer { (footer) }
            }
        }
    };
    clean(&page.0)
}

fn header(story: &Story) -> Markup {
    let summary = &story.summary;
    let (requests, failed) =
        story.guests.values().fold((0, 0), |sums, guest| (sums.0 + guest.requests, sums.1 + guest.failed));
    let totals = [
        ("Took", text::millis(summary.elapsed_ms)),
        ("Checks", tally(summary.all_checks().iter().map(|check| check.verdict))),
        ("Faults", tally(summary.faults.iter().map(|fault| fault.result.verdict))),
        ("Requests", if requests == 0 { String::new() } else { format!("{failed} of {requests} failed") }),
        ("Tasks", tasks::tally(summary)),
        ("Objects", results::tally(summary.changes.iter().map(|change| change.action))),
    ];
    html! {
        header class=(summary.verdict()) {
            h1 {
                span.verdict { (summary.headline()) } " "
                @if summary.info.is_plan { "plan for " }
                (summary.info.scenario)
            }
            p.dim {
                (story.started.strftime("%F %T UTC"))
                @if !story.cluster.is_empty() { " · " (story.cluster) }
            }
            dl.totals {
                @for (name, value) in totals.iter().filter(|(_, value)| !value.is_empty()) {
                    div { dt { (name) } dd { (value) } }
                }
            }
        }
    }
}

fn first_cause(story: &Story, problem: &Problem, further: usize) -> Markup {
    let suspects = cause::suspects(&story.summary, problem.at_ms);
    let close_up = story.close_ups.iter().position(|window| window.contains(&problem.at_ms));
    let wall_time = story.started.checked_add(std::time::Duration::from_millis(problem.at_ms));
    html! {
        section #cause class={ "cause " (problem.verdict) } {
            h3 {
                "First cause"
                @match (problem.kind, problem.verdict) {
                    ("run", _) => {}
                    (kind, Verdict::Fail) => { ": this " (kind) " failed" }
                    (kind, _) => { ": this " (kind) " could not be judged" }
                }
            }
            p.title { (clip(&problem.title(), 500)) }
            p.dim {
                "At " (clock(problem.at_ms))
                @if let Ok(time) = wall_time { " (" (time.strftime("%T UTC")) ")" }
                @if !problem.task.is_empty() && problem.kind != "task" { ", in the task " (problem.task) }
                @if further > 0 { " · " (text::count(further, "further problem")) " below" }
            }
            @if !problem.detail.is_empty() { pre { (clip(&problem.detail, 20_000)) } }
            @if problem.kind == "run" && !story.waits.is_empty() {
                h3 { "It was waiting for" }
                ul { @for wait in story.waits.values().take(20) { li { b { (wait.task) } " " (wait.text) } } }
            }
            @if !story.summary.faults.is_empty() {
                h3 { "Faults at that time" }
                @if suspects.is_empty() { p { "None was open, or had ended in the two minutes before." } }
                ul {
                    @for suspect in &suspects {
                        li {
                            a href={ "#fault-" (suspect.index) } { b { (suspect.fault.title()) } }
                            " " (suspect.relation())
                            span.dim {
                                " · " (suspect.fault.task)
                                @if !suspect.fault.what.is_empty() { " · " (clip(&suspect.fault.what, 300)) }
                            }
                        }
                    }
                }
            }
            @if let Some(evidence) = story.summary.evidence.first() { (lab::evidence(evidence, &story.links)) }
            (replay(story))
            @if let Some(chart) = close_up.and_then(|index| chart::close_up(story, index, problem.at_ms)) {
                h3 { "Around that time" }
                (chart)
            }
        }
    }
}

fn replay(story: &Story) -> Markup {
    let (command, settings) = (story.summary.replay(), &story.summary.info.settings);
    // A command that the run has named itself is complete.
    let has_others = command == story.summary.info.command
        && settings.keys().any(|name| !command.contains(&format!("{name}=")));
    html! {
        @if !command.is_empty() {
            h3 { "Run it again" }
            pre.command { (command) }
            @if has_others { p.dim { "The run had further " a href="#settings" { "settings" } "." } }
        }
    }
}

fn guests(story: &Story, problems: &[Problem]) -> Markup {
    let first_ms = problems.first().map(|problem| problem.at_ms);
    let Some(whole) = chart::whole(story, first_ms) else { return html! {} };
    // The first cause has its close-up on top.
    let windows = story.close_ups.iter().enumerate();
    let windows = windows.filter(|(_, window)| first_ms.is_none_or(|at_ms| !window.contains(&at_ms)));
    let close_ups = windows.filter_map(|(index, window)| {
        let lead_ms = window.end.saturating_sub(CLOSE_UP_AFTER_MS);
        let problem = problems.iter().find(|problem| (lead_ms..window.end).contains(&problem.at_ms))?;
        Some((problem, chart::close_up(story, index, problem.at_ms)?))
    });
    html! {
        (whole)
        (tables::outages(story))
        @for (problem, chart) in close_ups {
            details {
                summary {
                    "Around " (clock(problem.at_ms)) ": " (clip(&problem.title(), 200)) " " (badge(problem.verdict))
                }
                (chart)
            }
        }
    }
}

fn output(story: &Story) -> Markup {
    let summary = &story.summary;
    let changes = summary.changes.iter().filter(|_| summary.info.is_plan);
    let planned = changes.map(|change| format!("{} {}", change.action, change.object));
    let lines: Vec<_> = planned.chain(summary.listed.clone()).chain(summary.output.clone()).collect();
    html! { @if !lines.is_empty() { pre.output { (clip(&lines.join("\n"), 100_000)) } } }
}

fn badge(verdict: Verdict) -> Markup {
    html! { span class={ "badge " (verdict) } { (verdict) } }
}
