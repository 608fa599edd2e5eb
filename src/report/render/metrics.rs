//! `metrics.prom`: the run's figures as gauges, in the Prometheus text format.

use std::collections::BTreeMap;

use prometheus::{GaugeVec, Opts, Registry, TextEncoder};

use super::wording;
use crate::base::error::{Context, Result};
use crate::event::{FaultResult, Outcome, Verdict};
use crate::report::fold::guest::Guest;
use crate::report::fold::story::Story;

const VERDICTS: [(Verdict, &str); 3] =
    [(Verdict::Pass, "pass"), (Verdict::Inconclusive, "inconclusive"), (Verdict::Fail, "fail")];

struct Gauges<'a> {
    registry: Registry,
    scenario: &'a str,
}

pub fn render(story: &Story) -> Result<String> {
    let gauges = Gauges { registry: Registry::new(), scenario: &story.summary.info.scenario };
    let filled = [of_run, of_faults, of_guests].iter().try_for_each(|fill| fill(&gauges, story));
    filled
        .and_then(|()| TextEncoder::new().encode_to_string(&gauges.registry.gather()))
        .context("metrics.prom")
}

fn of_run(gauges: &Gauges, story: &Story) -> prometheus::Result<()> {
    let (summary, checks) = (&story.summary, story.summary.all_checks());
    let started = story.started.as_second() as f64;
    for (name, help, value) in [
        ("run_start_time_seconds", "When the run began, in Unix time", started),
        ("run_duration_seconds", "How long the run took", seconds(summary.elapsed_ms)),
        ("gaps", "How often labrig could not see the lab", story.gap_count as f64),
        ("gap_seconds", "The summed length of those gaps", seconds(story.gap_ms)),
    ] {
        gauges.add(name, help, [], [([], value)], sum)?;
    }
    let rows = VERDICTS.map(|(verdict, word)| ([word], f64::from(verdict == summary.verdict())));
    gauges.add("run_verdict", "1 for the run's verdict, else 0", ["verdict"], rows, sum)?;
    let rows = checks
        .iter()
        .flat_map(|check| VERDICTS.map(|(verdict, word)| ([word], f64::from(verdict == check.verdict))));
    gauges.add("checks", "Checks by verdict", ["verdict"], rows, sum)?;
    let rows = checks.iter().map(|check| ([&*check.name], f64::from(check.verdict == Verdict::Pass)));
    gauges.add("check_passed", "1 if the check passed each time, else 0", ["check"], rows, f64::min)?;
    let ran = summary.tasks.iter().filter(|task| task.outcome != Some(Outcome::Skipped));
    let ran: Vec<_> = ran.map(|task| (task, task.state())).collect();
    let rows = ran.iter().map(|(task, state)| ([&*task.name, state], seconds(task.duration_ms)));
    gauges.add("task_duration_seconds", "How long the task ran", ["task", "outcome"], rows, sum)
}

fn of_faults(gauges: &Gauges, story: &Story) -> prometheus::Result<()> {
    let results = || story.summary.faults.iter().map(|fault| &fault.result);
    let rows = results().flat_map(|fault| {
        VERDICTS
            .map(|(verdict, word)| ([&*fault.name, &fault.node, word], f64::from(verdict == fault.verdict)))
    });
    gauges.add("faults", "Runs of the fault by verdict", ["fault", "node", "verdict"], rows, sum)?;
    let longest = |name, help, time: fn(&FaultResult) -> Option<u64>| {
        let rows = results().filter_map(|fault| Some(([&*fault.name, &fault.node], seconds(time(fault)?))));
        gauges.add(name, help, ["fault", "node"], rows, f64::max)
    };
    longest("fault_outage_max_seconds", "The fault's longest outage", |fault| fault.outage_ms)?;
    longest("fault_recovery_max_seconds", "The fault's longest recovery", |fault| fault.recovery_ms)
}

fn of_guests(gauges: &Gauges, story: &Story) -> prometheus::Result<()> {
    let each = |name, help, value: fn(&Guest) -> Option<f64>| {
        let rows =
            story.guests.iter().filter_map(|(name, guest)| Some(([&**name, &guest.node], value(guest)?)));
        gauges.add(name, help, ["observer", "node"], rows, sum)
    };
    each("probe_requests", "The observer's requests", |guest| Some(guest.requests as f64))?;
    each("probe_failed_requests", "Those that failed", |guest| Some(guest.failed as f64))?;
    each("probe_outage_seconds", "The summed length of its outages", |guest| {
        (guest.requests > 0).then(|| seconds(guest.outage_ms))
    })?;
    each("probe_latency_mean_seconds", "The mean time to an answer", |guest| {
        Some(guest.mean_latency_ms()? / 1000.0)
    })?;
    each("probe_latency_max_seconds", "The longest time to an answer", |guest| guest.slowest_ms.map(seconds))
}

impl Gauges<'_> {
    /// Rows with the same labels are joined by `combine`, since a series may occur only once.
    fn add<'a, const LABELS: usize>(
        &self,
        name: &str,
        help: &str,
        labels: [&str; LABELS],
        rows: impl IntoIterator<Item = ([&'a str; LABELS], f64)>,
        combine: fn(f64, f64) -> f64,
    ) -> prometheus::Result<()> {
        let options = Opts::new(name, help).namespace("labrig");
        let gauge = GaugeVec::new(options.const_label("scenario", wording::clean(self.scenario)), &labels)?;
        let mut series = BTreeMap::new();
        for (values, value) in rows {
            let known = series.entry(values.map(wording::clean));
            known.and_modify(|known| *known = combine(*known, value)).or_insert(value);
        }
        for (values, value) in series {
            gauge.get_metric_with_label_values(&values)?.set(value);
        }
        self.registry.register(Box::new(gauge))
    }
}

fn seconds(millis: u64) -> f64 {
    millis as f64 / 1000.0
}

fn sum(left: f64, right: f64) -> f64 {
    left + right
}
