//! The timeline of tasks, with the critical path.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use super::axis::Axis;
use super::lab;
use crate::base::text;
use crate::event::{Outcome, Verdict};
use crate::report::fold::cause;
use crate::report::fold::records::TaskRecord;
use crate::report::fold::story::Story;
use crate::report::fold::summary::Summary;
use crate::report::render::wording::{clip, clock};

/// With more tasks than this, only those that stand out are shown unfolded.
const MOST_UNFOLDED: usize = 80;
const MOST_ROWS: usize = 2000;

/// `1 failed, 12 passed`.
pub fn tally(summary: &Summary) -> String {
    let mut counts = BTreeMap::<String, usize>::new();
    summary.tasks.iter().for_each(|task| *counts.entry(task.state()).or_default() += 1);
    counts.iter().map(|(state, count)| format!("{count} {state}")).collect::<Vec<_>>().join(", ")
}

pub fn timeline(story: &Story) -> Markup {
    let summary = &story.summary;
    let axis = Axis::new(0..summary.elapsed_ms);
    let path = summary.critical_path();
    let critical: BTreeSet<&str> = path.iter().map(|task| &*task.name).collect();
    // A task passes though a check in it has failed, and must not look as if all were well.
    let worst: BTreeMap<_, _> =
        cause::problems(summary).iter().rev().map(|problem| (problem.task, problem.verdict)).collect();
    let chart = |tasks: &mut dyn Iterator<Item = &&TaskRecord>| {
        html! { .chart {
            (axis.ticks())
            @for task in tasks { (row(task, &axis, critical.contains(&*task.name), worst.get(&*task.name))) }
            (lab::lanes(story, &axis))
        } }
    };
    let (skipped, ran): (Vec<_>, Vec<_>) =
        summary.tasks.iter().partition(|task| task.outcome == Some(Outcome::Skipped));
    let stands_out = |task: &&&TaskRecord| {
        task.outcome != Some(Outcome::Passed)
            || critical.contains(&*task.name)
            || worst.contains_key(&*task.name)
    };
    let begun: BTreeSet<_> = summary.tasks.iter().map(|task| &task.name).collect();
    let unstarted: Vec<_> =
        summary.info.tasks.keys().filter(|name| !begun.contains(name)).map(|name| &**name).collect();
    html! {
        @if ran.len() > MOST_UNFOLDED {
            (chart(&mut ran.iter().filter(stands_out).take(MOST_UNFOLDED)))
            details {
                summary { (ran.len().min(MOST_ROWS)) " of " (ran.len()) " tasks" }
                (chart(&mut ran.iter().take(MOST_ROWS)))
            }
        } @else if !ran.is_empty() {
            (chart(&mut ran.iter()))
        }
        @if path.len() > 1 {
            p.legend { span {
                i.critical {} "Critical path: "
                (clip(&path.iter().map(|task| &*task.name).collect::<Vec<_>>().join(" › "), 2000))
            } }
        }
        @if !unstarted.is_empty() { p.dim { "Not started: " (clip(&unstarted.join(", "), 2000)) } }
        @if !skipped.is_empty() {
            details open[skipped.len() <= 10] {
                summary { (skipped.len()) " skipped" }
                ul { @for task in skipped.iter().take(MOST_ROWS) {
                    li { (task.name) " " span.dim {
                        @if task.detail.is_empty() { "switched off" } @else { (clip(&task.detail, 300)) }
                    } }
                } }
            }
        }
    }
}

fn row(task: &TaskRecord, axis: &Axis, is_critical: bool, worst: Option<&Verdict>) -> Markup {
    let class = match (worst, task.outcome) {
        (Some(verdict), _) => verdict.to_string(),
        (None, Some(Outcome::Passed)) if is_critical => "critical".into(),
        (None, _) => task.state(),
    };
    let took = text::millis(task.duration_ms);
    let note = match (task.outcome, worst) {
        (Some(Outcome::Passed), None) => took,
        (Some(Outcome::Passed), Some(verdict)) => format!("{took}, verdict {verdict}"),
        _ => format!("{took}, {}", task.state()),
    };
    let (left, right) = (axis.x(task.started_ms), axis.x(task.ended_ms()));
    let (side, is_inside) = match (left, right) {
        (_, ..70.0) => (format!("left:{right:.2}%"), false),
        (30.0.., _) => (format!("right:{:.2}%", 100.0 - left), false),
        _ => (format!("right:{:.2}%", 100.0 - right), true),
    };
    html! {
        .row.task.on-path[is_critical] {
            .label title=(task.name) { (task.name) }
            .lane title={ "from " (clock(task.started_ms)) } {
                i class={ "bar " (class) } style=(axis.place(&(task.started_ms..task.ended_ms()))) {}
                span.took.inside[is_inside] style=(side) { (note) }
            }
        }
    }
}
