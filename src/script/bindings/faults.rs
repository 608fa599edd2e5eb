//! Observing, injecting and judging.

use std::sync::Arc;
use std::time::Duration;

use rhai::{Dynamic, Engine, Map};
use serde::Deserialize;

use super::waits::WaitOptions;
use crate::cluster::{DEFAULT_TIMEOUT, Selection};
use crate::error::{Class, Error, Result, bail};
use crate::event::FaultResult;
use crate::fault::{Expectation, Fault, Injection, Observer, Trial, TrialSpec};
use crate::script::api::Api;
use crate::script::callback::Callback;
use crate::script::convert::{Data, Handle, Span, from_data};
use crate::script::task::Task;

pub fn register(api: &mut Api, engine: &mut Engine) {
    engine.register_type_with_name::<Watched>("Observers");
    engine.register_type_with_name::<Fault>("Fault");
    engine.register_type_with_name::<Injection>("Injection");

    api.section("Faults");
    api.add(
        "probe_log(pods, container?)",
        "Observers that read the `probe` lines of each pod's log.",
        |pods: Selection, container: Option<String>| Ok(Handle(Watched { pods, container })),
    );
    api.add(
        "observe(name, observers, options, body)",
        "Waits for a healthy baseline, calls `body`, which injects, waits for recovery and records the fault's verdict. \
         Returns `verdict`, `detail`, `outage`, `recovery` and `observers`. Options: `node` (observers elsewhere must \
         lose nothing), `disrupts` (it has not landed unless a request fails), `max_outage`, `settle` (2 s), \
         `baseline_timeout` (30 s), `recovery_timeout` (2 minutes).",
        observe,
    );
    api.add("kill_pods(pods)", "The fault that deletes pods with no grace period.", |pods: Selection| {
        Ok(Handle(Fault::KillPods(pods)))
    });
    api.add(
        "inject(fault)",
        "Injects a fault inside `observe`, and proves that it landed.",
        |task: Task, Handle(fault): Handle<Fault>| {
            let Some(trial) = &task.trial else { bail!("inject belongs inside the body of observe") };
            task.scope.block_on(trial.inject(&fault)).map(Handle)
        },
    );
    api.add(
        "wait_replaced(injection, options?)",
        "Waits until as many new pods are ready as were killed.",
        |task: Task, Handle(injection): Handle<Injection>, Data(options): Data<WaitOptions>| {
            task.with_cluster(async |cluster| {
                injection.wait_replaced(&cluster, Span::or(options.timeout, DEFAULT_TIMEOUT)).await
            })
        },
    );
}

/// Pods to observe. Which they are is looked up when the fault begins.
#[derive(Clone)]
struct Watched {
    pods: Selection,
    container: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ObserveOptions {
    node: String,
    disrupts: bool,
    max_outage: Option<Span>,
    settle: Option<Span>,
    baseline_timeout: Option<Span>,
    recovery_timeout: Option<Span>,
}

fn observe(
    task: Task,
    name: String,
    watched: Vec<Handle<Watched>>,
    Data(options): Data<ObserveOptions>,
    body: Callback,
) -> Result<Dynamic> {
    task.unless_planning(format!("inject the fault {name}"), || {
        let trial = Arc::new(task.with_cluster(async |cluster| {
            let mut observers = Vec::new();
            for Handle(Watched { pods, container }) in watched {
                let pods = cluster
                    .pods_of(&pods)
                    .await
                    .map_err(|error| Error::inconclusive(error.within("no observer")))?;
                observers.extend(pods.into_iter().map(|pod| Observer { pod, container: container.clone() }));
            }
            observers.sort_by(|a, b| a.node().cmp(b.node()));
            Trial::start(options.into_spec(name, observers), cluster, task.events().clone()).await
        })?);
        let mut within = task.clone();
        within.trial = Some(trial.clone());
        let concluded = task
            .scope
            .block_on(trial.await_baseline())
            .and_then(|()| within.run(&body, Vec::new()))
            .and_then(|_| task.scope.block_on(async { Ok(trial.conclude().await) }));
        match concluded {
            Ok(result) => Ok(for_script(&result)),
            // The fault's own verdict says it all, and other faults may still be run.
            Err(error) if error.class == Class::Inconclusive && task.may_go_on().is_ok() => {
                Ok(for_script(&trial.abandon(&error)))
            }
            Err(error) => {
                trial.abandon(&error);
                Err(error)
            }
        }
    })
}

impl ObserveOptions {
    fn into_spec(self, name: String, observers: Vec<Observer>) -> TrialSpec {
        let (max_outage, settle) =
            (self.max_outage.map(|limit| limit.0), Span::or(self.settle, Duration::from_secs(2)));
        TrialSpec {
            name,
            observers,
            expected: Expectation { node: self.node, disrupts: self.disrupts, max_outage, settle },
            baseline_timeout: Span::or(self.baseline_timeout, Duration::from_secs(30)),
            recovery_timeout: Span::or(self.recovery_timeout, Duration::from_secs(120)),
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
