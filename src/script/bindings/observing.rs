//! `observe` and `conduct`, which run one fault under observers and signals.

use std::sync::Arc;
use std::time::Duration;

use rhai::{Array, Dynamic, Map};
use serde::Deserialize;

use super::faults::consent;
use super::invariants::Invariants;
use super::watchers::{Watchers, watching};
use crate::base::error::{Blame, Error, Result};
use crate::event::{Expectation, FaultResult, Health, Kind, Sample, SignalResult, Verdict};
use crate::fault::{InjectOptions, Trial, TrialSpec, Watch};
use crate::judge::history::History;
use crate::script::host::api::Api;
use crate::script::host::callback::Callback;
use crate::script::host::convert::{Data, Span, from_data, to_json};
use crate::script::host::task::Task;
use crate::soak::Turn;

pub fn register(api: &mut Api) {
    api.section("Observing a fault");
    api.add(
        "observe(name, observers, options, body) -> Map",
        "Waits for a healthy baseline, calls `body`, which injects, lifts what is held, waits for recovery \
         and records the fault's verdict. Returns `verdict`, `detail`, `outage`, `recovery`, `observers`, \
         `signals`, `findings` and `targets`, the UIDs of what it was aimed at. A check that fails in `body` fails \
         the fault. [faults.md](../guide/faults.md) lists the options.",
        observe,
    );
    api.add(
        "conduct(name, signals, options, body) -> Map",
        "As `observe`, for a fault that the script judges itself: nothing is waited for, and `body` returns the \
         `verdict` (`pass`, `fail` or `inconclusive`) and its `detail`, and may add `outage`, `recovery` and \
         `findings`.",
        conduct,
    );
    api.add(
        "timeline() -> Array",
        "Inside either body: each change of a signal so far, with `signal`, `health`, `detail`, and `at`, \
         which counts as `run_time()` does.",
        timeline,
    );
    api.add(
        "latest_requests() -> Array",
        "Inside either body: the latest request of each observer, with `ok` and `detail`.",
        |task: Task| {
            let latest = |history: &History| {
                history.series.iter().filter_map(|series| series.samples.last().cloned()).collect::<Vec<_>>()
            };
            Ok(from_data(super::faults::trial(&task, "latest_requests")?.watch.read(latest)))
        },
    );
    api.add(
        "record_probe(observer, node, samples)",
        "Puts requests that the script has read itself into the reports. Each has `at`, `ok` and `detail`.",
        record_probe,
    );
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ObserveOptions {
    node: String,
    promise: Option<String>,
    disrupts: bool,
    symptom: Option<String>,
    max_outage: Option<Span>,
    max_recovery: Option<Span>,
    max_latency: Option<Span>,
    settle: Option<Span>,
    baseline_timeout: Option<Span>,
    landing_timeout: Option<Span>,
    recovery_timeout: Option<Span>,
    expires: Option<Span>,
    helper_image: String,
    inject: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnVerdict {
    verdict: Verdict,
    detail: String,
    outage: Option<Span>,
    recovery: Option<Span>,
    #[serde(default)]
    findings: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnSample {
    at: Span,
    ok: bool,
    #[serde(default)]
    detail: String,
}

fn observe(
    task: Task,
    name: String,
    watchers: Watchers,
    Data(options): Data<ObserveOptions>,
    body: Callback,
) -> Result<Dynamic> {
    if let Some(turn) = &task.turn {
        return observe_in_soak(&task, turn, options.into_spec(name), &body);
    }
    with_trial(&task, options.into_spec(name), watchers, |spec, watch, invariants| {
        if watch.read(|history| history.series.is_empty()) {
            let lack = format!("the fault {} has no observer, so nothing could be said about it", spec.name);
            return Err(Error::script(format!("{lack}: add one, such as an http_probe")));
        }
        let trial = start(&task, spec, watch)?;
        let ended = task.scope.block_on(trial.await_baseline()).and_then(|()| {
            invariants.require(&task)?;
            let acted = act(&task, &trial, &body).map(drop);
            if may_recover(&acted) {
                task.scope.block_on(async {
                    trial.await_recovery(trial.spec.recovery_timeout).await;
                    Ok(())
                })?;
            }
            acted
        });
        let (_, result) = trial.judge(trial.spec.expected.clone(), ended.as_ref().err());
        if ended.is_ok() {
            invariants.check(&task, &format!("after {}", trial.spec.name))?;
        }
        hand_back(&task, &trial, &result, ended.err())
    })
}

/// The soak has its own observers and has seen to the baseline.
fn observe_in_soak(task: &Task, turn: &Turn, spec: TrialSpec, body: &Callback) -> Result<Dynamic> {
    let trial = start(task, turn.adapt(spec)?, turn.watch())?;
    turn.join(trial.clone());
    let (mut expected, mut acted) = (trial.spec.expected.clone(), act(task, &trial, body).map(drop));
    if may_recover(&acted) {
        match task.scope.block_on(async { Ok(turn.await_recovery(&trial).await) }) {
            Ok(joint) => expected = joint,
            Err(cancelled) => acted = Err(cancelled),
        }
    }
    let (case, result) = trial.judge(expected, acted.as_ref().err());
    turn.report(trial.clone(), case, result.clone());
    hand_back(task, &trial, &result, acted.err())
}

fn may_recover(acted: &Result<()>) -> bool {
    acted.as_ref().err().is_none_or(|error| error.is(Blame::Inconclusive))
}

fn conduct(
    task: Task,
    name: String,
    signals: Watchers,
    Data(options): Data<ObserveOptions>,
    body: Callback,
) -> Result<Dynamic> {
    let ObserveOptions { disrupts, symptom, max_outage, max_recovery, .. } = &options;
    if *disrupts || symptom.is_some() || max_outage.is_some() || max_recovery.is_some() {
        let bounds = "disrupts, symptom, max_outage or max_recovery";
        return Err(Error::script(format!("conduct judges nothing, so it takes no {bounds}: use observe")));
    }
    with_trial(&task, options.into_spec(name), signals, |spec, watch, invariants| {
        invariants.require(&task)?;
        let trial = start(&task, spec, watch)?;
        // The first reading of each signal is its baseline, whatever it says.
        task.scope.block_on(async {
            watch.await_first_readings(trial.spec.baseline_timeout).await;
            Ok(())
        })?;
        let own = act(&task, &trial, &body).and_then(|returned| {
            OwnVerdict::deserialize(to_json(returned)?)
                .map_err(|error| Error::script(error).within("what the body of conduct returns"))
        });
        let mut result = FaultResult::unjudged(trial.spec.name.clone(), trial.spec.expected.node.clone());
        result.signals = watch.read(|history| history.signals.clone());
        let failure = own.as_ref().err().cloned();
        if let Ok(OwnVerdict { verdict, detail, outage, recovery, findings }) = own {
            let [outage_ms, recovery_ms] = [outage, recovery].map(|time| Some(time?.0.as_millis() as u64));
            result = FaultResult { verdict, detail, outage_ms, recovery_ms, findings, ..result };
        }
        if let Some(why) =
            result.signals.iter().find_map(never_read).filter(|_| result.verdict == Verdict::Pass)
        {
            (result.verdict, result.detail) = (Verdict::Inconclusive, why);
        }
        let result = trial.conclude(result, failure.as_ref());
        if failure.is_none() {
            invariants.check(&task, &format!("after {}", trial.spec.name))?;
        }
        hand_back(&task, &trial, &result, failure)
    })
}

fn never_read(signal: &SignalResult) -> Option<String> {
    let was_read = signal.readings.iter().any(|reading| reading.health != Health::Unreadable);
    let last = signal.readings.last().filter(|_| !was_read)?;
    Some(format!("{} could never be read: {}", signal.name, last.detail))
}

fn with_trial(
    task: &Task,
    spec: TrialSpec,
    watchers: Watchers,
    work: impl FnOnce(TrialSpec, &Arc<Watch>, &Invariants) -> Result<Dynamic>,
) -> Result<Dynamic> {
    task.unless_planning(format!("inject the fault {}", spec.name), || {
        consent::before_faults(task, None)?;
        task.ledger()?;
        watching(task, watchers, spec.max_latency, |watch, invariants| work(spec, watch, invariants))
    })
}

fn start(task: &Task, spec: TrialSpec, watch: &Arc<Watch>) -> Result<Arc<Trial>> {
    let (ledger, target) = (task.ledger()?, task.lab().target.clone());
    task.with_cluster(async |cluster| {
        Ok(Arc::new(Trial::start(spec, watch.clone(), cluster, target, ledger)))
    })
}

/// After a cancellation nothing is lifted here: the run's clean-up does that from the records.
fn act(task: &Task, trial: &Arc<Trial>, body: &Callback) -> Result<Dynamic> {
    let mut within = task.clone();
    within.trial = Some(trial.clone());
    let (returned, lifted) = (within.run(body, Vec::new()), task.scope.block_on(trial.lift_all()));
    returned.and_then(|returned| lifted.map(|()| returned))
}

fn hand_back(task: &Task, trial: &Trial, result: &FaultResult, cut_short: Option<Error>) -> Result<Dynamic> {
    task.let_evidence_be_saved();
    match cut_short {
        // The fault's own verdict says it all, and other faults may still be run.
        Some(error) if !error.is(Blame::Inconclusive) || task.may_go_on().is_err() => Err(error),
        _ => Ok(for_script(trial, result)),
    }
}

fn timeline(task: Task) -> Result<Dynamic> {
    let changes = super::faults::trial(&task, "timeline")?.watch.read(|history| history.timeline.clone());
    let rows = changes.into_iter().map(|change| {
        let mut fields: Map = from_data(&change.reading).cast();
        let at = Dynamic::from(Duration::from_millis(change.at_ms));
        fields.extend([("signal".into(), change.signal.into()), ("at".into(), at)]);
        fields.into()
    });
    Ok(rows.collect::<Array>().into())
}

fn record_probe(
    task: Task,
    observer: String,
    node: String,
    Data(samples): Data<Vec<OwnSample>>,
) -> Result<()> {
    task.events().emit(Kind::Observing { observer: observer.clone(), node });
    for (sequence, OwnSample { at, ok, detail }) in (1..).zip(samples) {
        let sample = Sample { sequence, started_ms: at.0.as_millis() as u64, latency_ms: 0, ok, detail };
        task.events().emit(Kind::Sampled { observer: observer.clone(), sample });
    }
    Ok(())
}

impl ObserveOptions {
    fn into_spec(self, name: String) -> TrialSpec {
        let or_seconds = |span, seconds| Span::or(span, Duration::from_secs(seconds));
        let [max_outage_ms, max_recovery_ms] =
            [self.max_outage, self.max_recovery].map(|limit| Some(limit?.0.as_millis() as u64));
        let Self { node, disrupts, symptom, promise, helper_image, .. } = self;
        TrialSpec {
            name,
            expected: Expectation {
                node,
                disrupts,
                symptom,
                max_outage_ms,
                max_recovery_ms,
                settle_ms: or_seconds(self.settle, 2).as_millis() as u64,
                partner: None,
                promise,
            },
            max_latency: self.max_latency.map(|limit| limit.0),
            injecting: InjectOptions {
                must_expire: self.expires.is_some(),
                expiry: self.expires.map(|after| after.0),
                helper_image,
                landing: or_seconds(self.landing_timeout, 60),
                acts: self.inject.unwrap_or(true),
            },
            baseline_timeout: or_seconds(self.baseline_timeout, 60),
            recovery_timeout: or_seconds(self.recovery_timeout, 120),
        }
    }
}

/// A time that was not measured is `()`, and comparing that is an error.
fn for_script(trial: &Trial, result: &FaultResult) -> Dynamic {
    let time = |millis: Option<u64>| {
        millis.map_or(Dynamic::UNIT, |millis| Dynamic::from(Duration::from_millis(millis)))
    };
    let mut fields: Map = from_data(result).cast();
    let targets: Array = trial.targets().iter().map(|target| target.uid().into()).collect();
    fields.insert("targets".into(), targets.into());
    fields.extend([("outage".into(), time(result.outage_ms)), ("recovery".into(), time(result.recovery_ms))]);
    fields.into()
}
