//! Fault windows laid over each guest's results and latency, and over what the APIs said.

use std::cmp::Reverse;
use std::ops::Range;

use maud::{Markup, html};

use super::axis::Axis;
use super::{lab, tables};
use crate::base::text;
use crate::event::Verdict;
use crate::report::fold::guest::Guest;
use crate::report::fold::records::FaultRecord;
use crate::report::fold::story::Story;
use crate::report::fold::track::{Cell, Strip, Track};
use crate::report::render::wording::{clip, clock};

const MOST_LANES: usize = 16;
const MOST_CLOSE_UP_GUESTS: usize = 6;
const MOST_FAULT_ROWS: usize = 4;

/// In percent. However short an outage is, it gets this much of the chart's width.
const NARROWEST: f64 = 0.12;

struct Chart<'a> {
    story: &'a Story,
    axis: Axis,
    close_up: Option<usize>,
    mark_ms: Option<u64>,
}

pub fn whole(story: &Story, mark_ms: Option<u64>) -> Option<Markup> {
    let axis = Axis::new(0..story.summary.elapsed_ms.max(story.watched.as_ref()?.end));
    Some(Chart { story, axis, close_up: None, mark_ms }.render())
}

/// `None` if nothing was watched at that time.
pub fn close_up(story: &Story, index: usize, mark_ms: u64) -> Option<Markup> {
    let (window, watched) = (&story.close_ups[index], story.watched.as_ref()?);
    let time = window.start.max(watched.start)..window.end.min(watched.end);
    let axis = Axis::new(time.start..time.end.max(mark_ms));
    let changes = tables::state_changes(story, window);
    (!time.is_empty()).then(|| {
        html! {
            (Chart { story, axis, close_up: Some(index), mark_ms: Some(mark_ms) }.render())
            @if !changes.0.is_empty() { details { summary { "State changes in that time" } (changes) } }
        }
    })
}

impl Chart<'_> {
    fn render(&self) -> Markup {
        let story = self.story;
        let mut guests: Vec<_> = story.guests.iter().collect();
        let most_guests = if self.close_up.is_some() { MOST_CLOSE_UP_GUESTS } else { MOST_LANES };
        if guests.len() > most_guests {
            let failing_cells = |strip: &Strip| strip.cells().filter(|(_, cell)| cell.bad_ms > 0).count();
            guests.sort_by_cached_key(|(_, guest)| Reverse(self.strip(&guest.track).map(failing_cells)));
        }
        let hidden =
            guests.len().saturating_sub(most_guests) + story.signals.len().saturating_sub(MOST_LANES);
        let gaps: Vec<_> = story.gaps.iter().filter(|gap| self.axis.shows(&gap.time)).collect();
        let windows = self.windows();
        let gap_boxes: String = gaps.iter().map(|gap| self.rectangle(&gap.time, 100.0)).collect();
        html! {
            .chart {
                (self.axis.ticks())
                (self.fault_rows())
                @for (name, guest) in guests.iter().take(most_guests) {
                    (self.guest(name, guest, html! { (windows) path.blind d=(gap_boxes) {} }))
                }
                @for (name, signal) in story.signals.iter().take(MOST_LANES) {
                    .row.thin {
                        .label title=(name) { (name) }
                        .lane {
                            @match self.strip(&signal.track).filter(|strip| strip.cells().next().is_some()) {
                                Some(strip) => {
                                    (drawing("states", html! { (self.states(strip)) path.unseen d=(gap_boxes) {} }))
                                }
                                None => span.scale { "not observed" },
                            }
                            (self.mark())
                        }
                    }
                }
                (lab::lanes(story, &self.axis))
                @if !gaps.is_empty() {
                    .row.thin { .label { "labrig's gaps" } .lane {
                        @for gap in &gaps { i.gap style=(self.axis.place(&gap.time)) title=(gap.what) {} }
                    } }
                }
            }
            p.legend {
                span { i.good {} "answered or healthy" }
                span { i.bad {} "failed or unhealthy" }
                span { i.window {} "fault, until it was judged" }
                span { i.held {} "held" }
                span { i.slow {} "slowest answer, log scale" }
                @if !story.signals.is_empty() { span { i.unknown {} "unreadable" } }
                @if !gaps.is_empty() { span { i.gap {} "labrig could not see: no outage" } }
                span { i.none {} "no sample" }
                @if !self.mark().0.is_empty() {
                    span {
                        i.line {} @if self.close_up.is_some() { "the problem is recorded" } @else { "first cause" }
                    }
                }
                @if hidden > 0 { span { (text::count(hidden, "more lane")) " left out" } }
            }
        }
    }

    fn strip<'t>(&self, track: &'t Track) -> Option<&'t Strip> {
        self.close_up.map_or(Some(&track.whole), |index| track.close_ups.get(index))
    }

    fn mark(&self) -> Markup {
        let mark = self.mark_ms.map(|at_ms| at_ms..at_ms).filter(|time| self.axis.shows(time));
        html! { @if let Some(time) = mark { i.mark style=(self.axis.place(&time)) {} } }
    }

    /// Each fault in view, with its index and its time.
    fn faults(&self) -> impl Iterator<Item = (usize, &FaultRecord, Range<u64>)> {
        let summary = &self.story.summary;
        let faults = summary.faults.iter().enumerate();
        faults
            .map(|(index, fault)| {
                (index, fault, fault.begun_ms()..fault.judged_ms.unwrap_or(summary.elapsed_ms))
            })
            .filter(|(.., time)| self.axis.shows(time))
    }

    /// Faults that overlap get a row each.
    fn fault_rows(&self) -> Markup {
        let mut faults: Vec<_> = self.faults().collect();
        faults.sort_by_key(|(.., time)| time.start);
        let mut rows: Vec<(u64, Vec<Markup>)> = Vec::new();
        for (index, fault, time) in faults {
            let free = rows.iter().position(|(busy_until_ms, _)| *busy_until_ms <= time.start);
            let row = free.unwrap_or(rows.len().min(MOST_FAULT_ROWS - 1));
            rows.resize(rows.len().max(row + 1), Default::default());
            let (title, verdict) = (clip(&fault.title(), 100), fault.result.verdict);
            let is_wide = self.axis.x(time.end) - self.axis.x(time.start) > 4.0;
            rows[row].0 = time.end;
            rows[row].1.push(html! {
                a class={ "fault " (verdict) } href={ "#fault-" (index) } style=(self.axis.place(&time))
                    title={ (title) " at " (clock(time.start)) ": " (verdict) } {
                    @if is_wide { span { (title) @if verdict != Verdict::Pass { ": " (verdict) } } }
                }
            });
        }
        html! {
            @for (row, (_, bars)) in rows.iter().enumerate() {
                .row.faults {
                    .label { @if row == 0 { "Faults" } } .lane { @for bar in bars { (bar) } (self.mark()) }
                }
            }
        }
    }

    fn windows(&self) -> Markup {
        let landed = || self.faults().filter(|(_, fault, _)| fault.injected_ms.is_some());
        let open: String = landed().map(|(.., time)| self.rectangle(&time, 100.0)).collect();
        let held = landed()
            .filter_map(|(_, fault, time)| Some(self.rectangle(&(time.start..fault.lifted_ms?), 100.0)));
        html! { path.window d=(open) {} path.window d=(held.collect::<String>()) {} }
    }

    fn guest(&self, name: &str, guest: &Guest, backdrop: Markup) -> Markup {
        let strip = self.strip(&guest.track);
        let slowest_ms = strip.and_then(|strip| strip.cells().filter_map(|(_, cell)| cell.slowest_ms).max());
        html! {
            .row.guest {
                .label {
                    b title=(name) { (name) }
                    @if !guest.node.is_empty() { span.dim { " on " (guest.node) } }
                    @if self.close_up.is_none() {
                        small { (guest.failed) " of " (guest.requests) " failed" }
                        @if guest.outages > 0 {
                            small {
                                (text::millis(guest.outage_ms)) " in " (text::count(guest.outages as usize, "outage"))
                            }
                        }
                    }
                }
                .lane {
                    (drawing("backdrop", backdrop))
                    @if let Some(strip) = strip {
                        (drawing("latency", self.latency(strip, slowest_ms.unwrap_or(0))))
                        (drawing("states", self.states(strip)))
                    }
                    @if let Some(slowest_ms) = slowest_ms { span.scale { "slowest " (text::millis(slowest_ms)) } }
                    (self.mark())
                }
            }
        }
    }

    /// A cell that is partly bad is red to that share of its height, and never less than can be seen.
    fn states(&self, strip: &Strip) -> Markup {
        let share = |part: u64, cell: &Cell| {
            let all = cell.good_ms as f64 + cell.bad_ms as f64 + cell.unknown_ms as f64;
            (part > 0).then(|| 40.0 + (part as f64 / all * 6.0).round() * 10.0)
        };
        html! {
            path.good d=(self.bars(strip, |cell| (cell.good_ms > 0).then_some(100.0))) {}
            path.unknown d=(self.bars(strip, |cell| share(cell.unknown_ms, cell))) {}
            path.bad d=(self.bars(strip, |cell| share(cell.bad_ms, cell))) {}
        }
    }

    fn latency(&self, strip: &Strip, slowest_ms: u64) -> Markup {
        // Below a tenth of a second the scale stays, or noise would look like trouble.
        let top = (slowest_ms.max(100) as f64).ln_1p();
        let height = |cell: &Cell| Some(((cell.slowest_ms? as f64).ln_1p() / top * 100.0).round().max(2.0));
        html! { path.slow d=(self.bars(strip, height)) {} }
    }

    /// A path of bars that stand on the lane's floor. Neighbours of one height are one bar.
    fn bars(&self, strip: &Strip, height_of: impl Fn(&Cell) -> Option<f64>) -> String {
        let mut bars: Vec<(Range<u64>, f64)> = Vec::new();
        for (time, height) in strip.cells().filter_map(|(time, cell)| Some((time, height_of(cell)?))) {
            match bars.last_mut() {
                Some((last, known)) if last.end == time.start && *known == height => last.end = time.end,
                _ => bars.push((time, height)),
            }
        }
        bars.iter().map(|(time, height)| self.rectangle(time, *height)).collect()
    }

    fn rectangle(&self, time: &Range<u64>, height: f64) -> String {
        if !self.axis.shows(time) {
            return String::new();
        }
        let left = self.axis.x(time.start).min(100.0 - NARROWEST);
        let right = self.axis.x(time.end).max(left + NARROWEST);
        format!("M{left:.2} 100v-{height}H{right:.2}V100z")
    }
}

fn drawing(class: &str, paths: Markup) -> Markup {
    html! { svg class=(class) viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true" { (paths) } }
}
