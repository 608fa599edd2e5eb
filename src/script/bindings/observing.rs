//! Observers, signals, and `observe`, which runs one fault under them.

use std::sync::Arc;
use std::time::Duration;

use rhai::{Dynamic, Engine, Map};
use serde::Deserialize;

use crate::cluster::{Cluster, Selection};
use crate::error::{Class, Context, Error, Result};
use crate::event::{FaultResult, Health, Reading};
use crate::fault::{Expectation, InjectOptions, Observer, Trial, TrialSpec};
use crate::openstack::{Cloud, ResourceKind};
use crate::readiness::Status;
use crate::run::STACK_BYTES;
use crate::script::api::Api;
use crate::script::callback::Callback;
use crate::script::convert::{Data, Handle, Span, from_data};
use crate::script::task::Task;
use crate::text;

const SIGNAL_PAUSE: Duration = Duration::from_secs(1);

pub fn register(api: &mut Api, engine: &mut Engine) {
    engine.register_type_with_name::<Watcher>("Observer");

    api.section("Observing a fault");
    api.add(
        "observe(name, observers, options, body)",
        "Waits for a healthy baseline, calls `body`, which injects, lifts what is held, waits for recovery \
         and records the fault's verdict. Returns `verdict`, `detail`, `outage`, `recovery`, `observers`, \
         `signals` and `findings`. [faults.md](faults.md) lists the options.",
        observe,
    );
    api.add(
        "probe_log(pods, container?)",
        "Observers that read the `probe` lines of each pod's log.",
        |pods, container| Ok(Handle(Watcher::Logs { pods, container })),
    );
    api.add(
        "probe_console(cloud, server_id)",
        "An observer that reads them from a Nova server's console log.",
        |Handle(cloud): Handle<Cloud>, server| Ok(Handle(Watcher::Console { cloud, server })),
    );
    api.add(
        "signal(name, read, pause?)",
        "An observer of what an API says. `read` is called each second and returns `ready(..)`, \
         `pending(..)`, or `()` where the lab has no such thing. Another reason counts as a change, so leave \
         times out of it.",
        |name, read: Callback, pause: Option<Duration>| {
            Ok(Handle(Watcher::Signal(Signal { name, read, pause: pause.unwrap_or(SIGNAL_PAUSE) })))
        },
    );
}

/// What to observe. Which pods and which host that means is looked up when the fault begins.
#[derive(Clone)]
enum Watcher {
    Logs { pods: Selection, container: Option<String> },
    Console { cloud: Cloud, server: String },
    Signal(Signal),
}

#[derive(Clone)]
struct Signal {
    name: String,
    read: Callback,
    pause: Duration,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ObserveOptions {
    node: String,
    disrupts: bool,
    symptom: Option<String>,
    max_outage: Option<Span>,
    max_recovery: Option<Span>,
    settle: Option<Span>,
    baseline_timeout: Option<Span>,
    landing_timeout: Option<Span>,
    recovery_timeout: Option<Span>,
    expires: Option<Span>,
    helper_image: String,
    inject: Option<bool>,
}

fn observe(
    task: Task,
    name: String,
    watchers: Vec<Handle<Watcher>>,
    Data(options): Data<ObserveOptions>,
    body: Callback,
) -> Result<Dynamic> {
    task.unless_planning(format!("inject the fault {name}"), || {
        let ledger = task.ledger()?;
        let (mut observers, mut signals) = (Vec::new(), Vec::new());
        let trial = Arc::new(task.with_cluster(async |cluster| {
            for Handle(watcher) in watchers {
                watcher
                    .resolve(&cluster, &mut observers, &mut signals)
                    .await
                    .map_err(|error| Error::inconclusive(error.within("no observer")))?;
            }
            observers.sort_by(|a, b| a.node().cmp(b.node()));
            Trial::start(options.into_spec(name, observers, &signals), cluster, ledger).await
        })?);
        let mut polling = task.clone();
        polling.scope = task.scope.child();
        let ended = std::thread::scope(|threads| {
            let started = signals.iter().enumerate().try_for_each(|(index, signal)| {
                let (read, polling, trial) = (signal.read.detached()?, &polling, &trial);
                let poll = move || poll(polling, &read, signal.pause, |reading| trial.record(index, reading));
                std::thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(threads, poll)
                    .map(drop)
                    .context("cannot start a thread")
            });
            let ended = started.and_then(|()| conduct(&task, &trial, &body));
            polling.scope.cancel();
            ended
        });
        let result = trial.conclude(ended.as_ref().err());
        match ended {
            // The fault's own verdict says it all, and other faults may still be run.
            Err(error) if error.class != Class::Inconclusive || task.may_go_on().is_err() => Err(error),
            _ => Ok(for_script(&result)),
        }
    })
}

/// After a cancellation nothing is lifted here: the run's clean-up does that from the records.
fn conduct(task: &Task, trial: &Arc<Trial>, body: &Callback) -> Result<()> {
    task.scope.block_on(trial.await_baseline())?;
    let mut within = task.clone();
    within.trial = Some(trial.clone());
    let injected = within.run(body, Vec::new()).map(drop);
    let ended = injected.and(task.scope.block_on(trial.lift_all()));
    if ended.as_ref().err().is_none_or(|error| error.class == Class::Inconclusive) {
        task.scope.block_on(async {
            trial.await_recovery().await;
            Ok(())
        })?;
    }
    ended
}

fn poll(task: &Task, read: &Callback, pause: Duration, record: impl Fn(Reading)) {
    loop {
        let (health, detail) =
            match task.run(read, Vec::new()).map(|answer| (answer.is_unit(), answer.try_cast::<Status>())) {
                _ if task.may_go_on().is_err() => return,
                Ok((true, _)) => (Health::NotObserved, String::new()),
                Ok((_, Some(status))) => {
                    (if status.is_ready() { Health::Green } else { Health::Red }, status.reason)
                }
                Ok(_) => (Health::Unreadable, "a signal returns ready(..), pending(..) or ()".into()),
                Err(error) => (Health::Unreadable, text::first_line(&error.message).into()),
            };
        record(Reading { health, detail });
        if super::flow::pause(task, pause).is_err() {
            return;
        }
    }
}

impl Watcher {
    async fn resolve(
        self,
        cluster: &Cluster,
        observers: &mut Vec<Observer>,
        signals: &mut Vec<Signal>,
    ) -> Result<()> {
        match self {
            Self::Logs { pods, container } => {
                observers.extend(
                    cluster
                        .pods_of(&pods)
                        .await?
                        .into_iter()
                        .map(|pod| Observer::Log { pod, container: container.clone() }),
                );
            }
            Self::Console { cloud, server } => {
                let shown = cloud
                    .show(ResourceKind::Server, &server)
                    .await?
                    .ok_or_else(|| Error::lab(format!("there is no server {server}")))?;
                let [name, node] = ["name", "OS-EXT-SRV-ATTR:host"]
                    .map(|field| shown[field].as_str().unwrap_or_default().to_string());
                observers.push(Observer::Console { cloud, server, name, node });
            }
            Self::Signal(signal) => signals.push(signal),
        }
        Ok(())
    }
}

impl ObserveOptions {
    fn into_spec(self, name: String, observers: Vec<Observer>, signals: &[Signal]) -> TrialSpec {
        let or_seconds = |span, seconds| Span::or(span, Duration::from_secs(seconds));
        let [max_outage, max_recovery] =
            [self.max_outage, self.max_recovery].map(|limit| limit.map(|limit| limit.0));
        let Self { node, disrupts, symptom, helper_image, .. } = self;
        TrialSpec {
            name,
            observers,
            signals: signals.iter().map(|signal| signal.name.clone()).collect(),
            expected: Expectation {
                node,
                disrupts,
                symptom,
                max_outage,
                max_recovery,
                settle: or_seconds(self.settle, 2),
            },
            injecting: InjectOptions {
                expiry: or_seconds(self.expires, 600),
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
fn for_script(result: &FaultResult) -> Dynamic {
    let time = |millis: Option<u64>| {
        millis.map_or(Dynamic::UNIT, |millis| Dynamic::from(Duration::from_millis(millis)))
    };
    let mut fields: Map = from_data(result).cast();
    fields.extend([("outage".into(), time(result.outage_ms)), ("recovery".into(), time(result.recovery_ms))]);
    fields.into()
}
