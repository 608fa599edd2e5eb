//! What a run saw of its lab: the evidence, the cluster's own events, and what was tested.

use maud::{Markup, html};

use super::axis::Axis;
use super::tables::{folded, table, time};
use crate::event::{About, Evidence, Gravity};
use crate::report::fold::differences::Differences;
use crate::report::fold::story::Story;
use crate::report::render::links::Links;
use crate::report::render::wording::{clip, clock};

const UNFOLDED_LOGS: usize = 4;

pub fn evidence(evidence: &Evidence, links: &Links) -> Markup {
    let (first, rest) = evidence.logs.split_at(evidence.logs.len().min(UNFOLDED_LOGS));
    html! {
        h3 { "Saved at " (clock(evidence.failed_ms)) }
        p.links {
            @for log in first { a href=(links.to(&log.path)) { "Log of " (log) } }
            @for file in &evidence.files { a href=(links.to(file)) { (file.rsplit('/').next().unwrap_or_default()) } }
        }
        @if let Some(log) = first.first() {
            details open[log.is_suspect] { summary { "The end of the log of " (log) } pre { (evidence.excerpt) } }
        }
        @if !rest.is_empty() {
            details {
                summary { (rest.len()) " more logs" }
                ul { @for log in rest { li { a href=(links.to(&log.path)) { (log) } } } }
            }
        }
    }
}

pub fn later_evidence(story: &Story) -> Markup {
    html! { @for saved in story.summary.evidence.iter().skip(1) { (evidence(saved, &story.links)) } }
}

pub fn differences(differences: &Differences, count: usize, unfolded: usize) -> Markup {
    let rows = differences.changed.iter().map(|difference| {
        let [before, after] = difference.sides().map(|side| clip(side, 500));
        html! { tr {
            td.number.dim { (difference.about) }
            td.name { (clip(&difference.subject, 300)) }
            td.detail { code { (before) } " → " code { b { (after) } } }
        } }
    });
    html! {
        (folded(&[], rows, unfolded))
        @if count > differences.changed.len() { p.dim { code { "labrig compare" } " has all " (count) "." } }
        @if let Some(remark) = differences.remark() { p.dim { (remark) } }
    }
}

/// A lane for each gravity that has a mark in view.
pub fn lanes(story: &Story, axis: &Axis) -> Markup {
    let lanes = [
        (Gravity::Restart, "Restarts"),
        (Gravity::Warning, "Warning events"),
        (Gravity::Normal, "Other events"),
    ];
    html! {
        @for (gravity, label) in lanes {
            @let own = story.happenings.iter().filter(|(at_ms, it)| it.gravity == gravity && axis.shows(&(*at_ms..*at_ms)));
            @let own: Vec<_> = own.collect();
            @if !own.is_empty() {
                .row.thin { .label { (label) } .lane {
                    @for same in own.chunk_by(|one, next| axis.x(next.0) - axis.x(one.0) < 0.01) {
                        @let (at_ms, first) = same[0];
                        i class={ "tick " (class(gravity)) } style={ "left:" (format!("{:.2}", axis.x(*at_ms))) "%" }
                            title={
                                (clock(*at_ms)) " " (first.object) ": " (first.reason)
                                @if same.len() > 1 { ", and " (same.len() - 1) " more" }
                            } {}
                    }
                } }
            }
        }
    }
}

fn class(gravity: Gravity) -> &'static str {
    match gravity {
        Gravity::Restart => "red",
        Gravity::Warning => "unreadable",
        Gravity::Normal => "observed",
    }
}

pub fn happenings(story: &Story) -> Markup {
    let mut all: Vec<_> = story.happenings.iter().collect();
    all.sort_by_key(|(_, happening)| happening.gravity == Gravity::Normal);
    let rows = all.iter().map(|(at_ms, happening)| {
        html! { tr {
            td { span class={ "badge " (class(happening.gravity)) } { (format!("{:?}", happening.gravity)) } }
            (time(*at_ms))
            td.name { (happening.reason) }
            td.detail { (happening.object) }
        } }
    });
    table(&["Type", "At", "Reason", "Object"], rows, story.happening_count - all.len())
}

pub fn tested(story: &Story) -> Markup {
    let record = &story.summary.record;
    let mut facts: Vec<_> = record.facts().filter(|fact| fact.about != About::Setting).collect();
    facts.sort_by_key(|fact| (fact.about == About::Object, fact.about.is_pinnable()));
    let rows = facts.iter().map(|fact| {
        html! { tr {
            td.number.dim { (fact.about) }
            td.name { (clip(&fact.subject(), 300)) }
            td.detail { code { (clip(&fact.shown(), 500)) } }
        } }
    });
    table(&[], rows, 0)
}
