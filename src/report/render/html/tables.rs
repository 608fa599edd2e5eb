//! The page's tables. Each is empty if it has no row, and says how many rows it leaves out.

use std::cmp::Reverse;
use std::ops::Range;

use maud::{Markup, html};

use super::badge;
use crate::base::text;
use crate::event::Verdict;
use crate::report::fold::cause;
use crate::report::fold::records::FaultRecord;
use crate::report::fold::story::Story;
use crate::report::fold::summary::Summary;
use crate::report::render::wording::{clip, clock, measured};

const MOST_ROWS: usize = 1000;
const UNFOLDED_ROWS: usize = 15;
const LONGEST_DETAIL: usize = 1500;

/// `unkept` rows are only in the log.
pub fn table(headings: &[&str], mut rows: impl Iterator<Item = Markup>, unkept: usize) -> Markup {
    let shown: Vec<_> = rows.by_ref().take(MOST_ROWS).collect();
    let (left_out, unfolded) =
        (rows.count() + unkept, if shown.len() > UNFOLDED_ROWS + 5 { UNFOLDED_ROWS } else { shown.len() });
    html! {
        (folded(headings, shown.into_iter(), unfolded))
        @if left_out > 0 { p.dim { (left_out) " more are not shown." } }
    }
}

/// The first rows, and the others behind a fold.
pub fn folded(headings: &[&str], rows: impl Iterator<Item = Markup>, unfolded: usize) -> Markup {
    let rows: Vec<_> = rows.collect();
    let (first, rest) = rows.split_at(unfolded.min(rows.len()));
    let part = |rows: &[Markup]| {
        html! { table {
            @if !headings.is_empty() { thead { tr { @for heading in headings { th { (heading) } } } } }
            tbody { @for row in rows { (row) } }
        } }
    };
    html! {
        @if !first.is_empty() { (part(first)) }
        @if !rest.is_empty() { details { summary { (rest.len()) " more" } (part(rest)) } }
    }
}

pub fn time(at_ms: u64) -> Markup {
    html! { td.number { (clock(at_ms)) } }
}

/// On a narrow window the headings are hidden, so a figure brings its own.
pub fn figure(name: &str, value: &str) -> Markup {
    html! { td.number data-name=(name) { (value) } }
}

pub fn checks(summary: &Summary) -> Markup {
    let row = |verdict, at_ms, name: &str, task: &str, detail: &str| {
        html! { tr {
            td { (badge(verdict)) }
            (time(at_ms))
            td.name { (clip(name, 300)) small { (task) } }
            td.detail { (clip(detail, LONGEST_DETAIL)) }
        } }
    };
    let problems = cause::problems(summary);
    let others = problems.iter().filter(|problem| problem.kind != "fault").map(|problem| {
        let task = if problem.kind == "task" { "" } else { problem.task };
        row(problem.verdict, problem.at_ms, &problem.title(), task, &problem.detail)
    });
    let passed = summary.checks.iter().filter(|record| record.check.verdict == Verdict::Pass);
    let passed = passed.map(|record| {
        row(Verdict::Pass, record.at_ms, &record.check.name, &record.task, &record.check.detail)
    });
    table(&["Verdict", "At", "Check", "Detail"], others.chain(passed), 0)
}

pub fn faults(summary: &Summary) -> Markup {
    let mut faults: Vec<_> = summary.faults.iter().enumerate().collect();
    faults.sort_by_key(|(_, fault)| Reverse(fault.result.verdict));
    let rows = faults.iter().map(|(index, fault)| {
        html! { tr id={ "fault-" (index) } {
            td { (badge(fault.result.verdict)) }
            (time(fault.begun_ms()))
            td.name { (fault.title()) @if fault.task != fault.result.name { small { (fault.task) } } }
            (figure("outage", &measured(fault.result.outage_ms)))
            (figure("recovery", &measured(fault.result.recovery_ms)))
            td.detail { (clip(&fault.result.detail, LONGEST_DETAIL)) (evidence(fault)) }
        } }
    });
    table(&["Verdict", "At", "Fault", "Outage", "Recovery", "Detail"], rows, 0)
}

fn evidence(fault: &FaultRecord) -> Markup {
    html! {
        @if !fault.what.is_empty() { small { (clip(&fault.what, 300)) } }
        @for seen in fault.result.observers.iter().filter(|seen| seen.failed > 0).take(8) {
            small { (seen.name) " on " (seen.node) ": " (seen.failed) " of " (seen.requests) " requests failed" }
        }
    }
}

pub fn findings(summary: &Summary) -> Markup {
    let rows = summary.faults.iter().enumerate().flat_map(|(index, fault)| {
        fault.result.findings.iter().map(move |finding| {
            html! { tr {
                (time(fault.begun_ms()))
                td.name { a href={ "#fault-" (index) } { (fault.title()) } }
                td.detail { (clip(finding, 500)) }
            } }
        })
    });
    table(&["At", "Fault", "Finding"], rows, 0)
}

pub fn outages(story: &Story) -> Markup {
    let of_guests = story
        .guests
        .iter()
        .map(|(name, guest)| guest.longest_outages.iter().map(move |outage| (name, outage)));
    let mut outages: Vec<_> = of_guests.flatten().collect();
    outages.sort_by_key(|(_, outage)| Reverse(outage.duration_ms()));
    let rows = outages.iter().take(5).map(|(name, outage)| {
        let during = story.summary.faults.iter().filter(|fault| {
            fault.begun_ms() <= outage.time.end
                && fault.judged_ms.is_none_or(|at_ms| at_ms >= outage.time.start)
        });
        let during: Vec<_> = during.take(4).map(FaultRecord::title).collect();
        html! { tr {
            (time(outage.time.start))
            td.name { (name) }
            (figure("for", &text::millis(outage.duration_ms())))
            td.detail { @if during.is_empty() { b { "no fault was open" } } @else { (during.join(", ")) } }
            td.detail { (outage.symptom) small { (text::count(outage.requests as usize, "request")) } }
        } }
    });
    html! {
        @if !outages.is_empty() {
            h3 { "The longest outages" }
            (table(&["At", "Observer", "Length", "During", "First error"], rows, 0))
        }
    }
}

pub fn state_changes(story: &Story, within: &Range<u64>) -> Markup {
    let is_whole = within.end == u64::MAX;
    let mut changes = story.changes.iter().filter(|change| within.contains(&change.at_ms));
    let shown: Vec<_> = changes.by_ref().take(if is_whole { MOST_ROWS } else { 100 }).collect();
    let unkept = changes.count() + if is_whole { story.change_count - story.changes.len() } else { 0 };
    let rows = shown.iter().map(|change| {
        let health = change.reading.health.to_string();
        html! { tr {
            td { span class={ "badge " (health) } { (health) } }
            (time(change.at_ms))
            td.name { (change.signal) }
            td.detail { (change.reading.detail) }
        } }
    });
    table(&["State", "At", "Signal", "Detail"], rows, unkept)
}

pub fn gaps(story: &Story) -> Markup {
    let rows = story.gaps.iter().map(|gap| {
        html! { tr {
            (time(gap.time.start))
            (figure("for", &text::millis(gap.time.end - gap.time.start)))
            td.detail { (gap.what) }
        } }
    });
    html! {
        @if story.gap_count > 0 {
            p.dim { "At these times labrig could not see the lab. They are no outages of the lab." }
            (table(&["At", "Length", "What"], rows, story.gap_count - story.gaps.len()))
        }
    }
}

pub fn warnings(story: &Story) -> Markup {
    let rows = story.warnings.iter().map(|warning| {
        html! { tr { (time(warning.at_ms)) td.name { (warning.task) } td.detail { (warning.text) } } }
    });
    table(&["At", "Task", "Warning"], rows, story.warning_count - story.warnings.len())
}

pub fn settings(story: &Story) -> Markup {
    let info = &story.summary.info;
    let fixed = [("Command", &info.command), ("Overlays", &info.overlays), ("labrig", &info.labrig)];
    html! {
        dl.settings {
            @for (name, value) in &info.settings { dt { code { (name) } } dd { code { (clip(value, 2000)) } } }
            @for (name, value) in fixed.iter().filter(|(_, value)| !value.is_empty()) {
                dt { (name) } dd { (value) }
            }
        }
        p.dim { "A setting that is not listed had its default." }
    }
}
