//! `history.html`. It links to the runs' own files, and says the most of it without them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use maud::{Markup, html};

use super::{badge, lab, page, tables};
use crate::base::text;
use crate::event::Verdict;
use crate::report::history::trend::Trend;
use crate::report::history::{History, RECENT, Streak};
use crate::report::render::history::{course, name_in, percent};
use crate::report::render::links::Links;
use crate::report::render::wording::{clip, median, tally, title};

const MOST_STREAKS: usize = 20;
const UNFOLDED_DIFFERENCES: usize = 4;

struct Page<'a> {
    history: &'a History,
    directory: &'a Path,
}

/// `directory` is where the page will lie.
pub fn render(history: &History, directory: &Path) -> String {
    let (own, runs) = (Page { history, directory }, &history.runs);
    let latest: BTreeMap<_, _> = runs.iter().map(|run| (&run.series, run.verdict)).collect();
    let streaks = history.streaks.iter().map(|_| Verdict::Fail);
    let verdict = latest.into_values().chain(streaks).max().unwrap_or(Verdict::Inconclusive);
    let headline = verdict.to_string().to_uppercase();
    let counted = |count: usize| if count == 0 { "none".into() } else { count.to_string() };
    let totals = [
        ("Runs", tally(runs.iter().map(|run| run.verdict))),
        ("Red checks", counted(history.streaks.iter().map(|streak| streak.checks.len()).sum())),
        ("Flaky checks", counted(history.checks.values().filter(|check| check.flakes > 0).count())),
        ("Drifts", counted(history.trends.values().filter_map(Trend::drift).count())),
        ("Left out", counted(history.left_out.len())),
    ];
    let header = html! {
        header class=(verdict) {
            h1 { span.verdict { (headline) } " history of " (text::count(runs.len(), "run")) }
            @if let Some((first, last)) = runs.first().zip(runs.last()) {
                p.dim { (first.started.strftime("%F")) " to " (last.started.strftime("%F %H:%M UTC")) }
            }
            dl.totals { @for (name, value) in totals { div { dt { (name) } dd { (value) } } } }
        }
    };
    let top = html! { @for streak in history.streaks.iter().take(MOST_STREAKS) { (own.streak(streak)) } };
    let sections = [
        ("checks", "Checks", own.checks()),
        ("trends", "Outages and recoveries", own.trends()),
        ("runs", "Runs", own.runs()),
        ("left-out", "Left out", own.left_out()),
    ];
    let footer = format!(
        "A flake is one failure between two passes. A strip and a trend show the latest {RECENT} runs."
    );
    page(&format!("{headline} history"), header, top, &sections, &footer)
}

impl Page<'_> {
    fn links(&self, run: usize) -> Links {
        Links::between(self.directory, &self.history.runs[run].directory)
    }

    fn run(&self, run: usize) -> Markup {
        html! { a href=(self.links(run).to("report.html")) { (self.history.runs[run].label()) } }
    }

    fn streak(&self, streak: &Streak) -> Markup {
        let (history, series) = (self.history, &streak.checks[0].0);
        let names: Vec<_> = streak.checks.iter().map(|(_, kind, name)| title(kind, name)).collect();
        let is_stale = history.runs[streak.last_red + 1..].iter().any(|run| run.series == *series);
        html! {
            section.cause.fail {
                h3 { "Red in " (series) }
                p.title { (clip(&names.join(", "), 300)) }
                p {
                    "First red: " b { (self.run(streak.first_red)) }
                    @match streak.last_green {
                        Some(green) => { " · last green: " (self.run(green)) }
                        None => { " · it has not passed in any of these runs" }
                    }
                    @if is_stale { " · not judged since " (self.run(streak.last_red)) }
                }
                @if let Some(differences) = &streak.differences {
                    h3 { "What changed then" }
                    (lab::differences(differences, streak.difference_count, UNFOLDED_DIFFERENCES))
                }
                @if let Some(command) = &streak.rebuild {
                    h3 { "Build the last green lab" }
                    pre.command { (command) }
                    @if let Some(commit) = &streak.commit {
                        p.dim { "It pins charts and images. The manifests were those of the commit " (commit) "." }
                    }
                }
                @if let Some(evidence) = &streak.evidence { (lab::evidence(evidence, &self.links(streak.first_red))) }
                @if let Some((title, detail)) = &streak.cause {
                    details { summary { "That run's first cause: " (clip(title, 300)) } pre { (detail) } }
                }
            }
        }
    }

    fn checks(&self) -> Markup {
        let mut checks: Vec<_> = self.history.checks.iter().collect();
        checks.sort_by_key(|(_, check)| Reverse((check.first_red.is_some(), check.flakes, check.failed)));
        let rows = checks.iter().map(|(key, check)| {
            let latest = check.recent.back().map_or(Verdict::Inconclusive, |(_, verdict)| *verdict);
            html! { tr {
                td { (badge(latest)) }
                td.name { (clip(&name_in(self.history, key), 300)) }
                (tables::figure("failed", &format!("{} of {}", check.failed, check.judged)))
                (tables::figure("flake rate", &percent(check.flake_rate())))
                td.detail {
                    .strip { @for (run, verdict) in &check.recent {
                        @if *verdict == Verdict::Pass { i.pass {} } @else {
                            a class=(verdict) href=(self.links(*run).to("report.html"))
                                title=(self.history.runs[*run].label()) {}
                        }
                    } }
                    @if let Some(run) = check.first_red { small { "red since " (self.run(run)) } }
                }
            } }
        });
        tables::table(&["Latest", "Check", "Failed", "Flake rate", "Run by run"], rows, 0)
    }

    fn trends(&self) -> Markup {
        let mut trends: Vec<_> =
            self.history.trends.iter().map(|(key, trend)| (key, trend, trend.drift())).collect();
        trends.sort_by_key(|((series, _, name), _, drift)| (drift.is_none(), series, name));
        let rows = trends.iter().map(|(key, trend, drift)| {
            let times = trend.times();
            let longest = times.iter().copied().max().unwrap_or(0).max(1);
            let [usual, latest] =
                [median(times.clone()), times.last().copied()].map(|it| text::millis(it.unwrap_or(0)));
            html! { tr {
                td.name {
                    (clip(&name_in(self.history, key), 300))
                    @if let Some(drift) = drift { small.drift { "drifts " (course(drift)) } }
                }
                (tables::figure("median", &usual))
                (tables::figure("latest", &latest))
                td.detail { .strip.bars { @for (run, millis) in &trend.points {
                    i.slow style={ "height:" (format!("{:.0}", *millis as f64 / longest as f64 * 100.0)) "%" }
                        title={ (text::millis(*millis)) " in " (self.history.runs[*run].label()) } {}
                } } }
            } }
        });
        tables::table(&["Time", "Median", "Latest", "Run by run"], rows, 0)
    }

    fn runs(&self) -> Markup {
        let rows = self.history.runs.iter().enumerate().rev().map(|(index, run)| {
            html! { tr { td { (badge(run.verdict)) } td.name { (run.series) } td.detail { (self.run(index)) } } }
        });
        tables::table(&["Verdict", "Scenario", "Run"], rows, 0)
    }

    fn left_out(&self) -> Markup {
        let rows = self.history.left_out.iter().map(|(directory, why)| {
            html! { tr { td.name { (directory.display()) } td.detail { (clip(&why.message, 500)) } } }
        });
        tables::table(&["Directory", "Why"], rows, 0)
    }
}
