//! Observers and signals, and keeping them at work while a fault or a soak runs.

use std::sync::Arc;
use std::time::Duration;

use rhai::{Engine, Position};

use super::invariants::{Invariant, Invariants};
use crate::base::error::{Blame, Context, Error, Result};
use crate::base::text;
use crate::clients::openstack::{Cloud, ResourceKind};
use crate::cluster::{Cluster, Selection};
use crate::event::{Health, Reading};
use crate::fault::{Asking, Console, Observer, Question, Watch};
use crate::manifest::Object;
use crate::readiness::Status;
use crate::run::STACK_BYTES;
use crate::script::host::api::Api;
use crate::script::host::callback::Callback;
use crate::script::host::convert::Handle;
use crate::script::host::task::Task;

const SIGNAL_PAUSE: Duration = Duration::from_secs(1);

pub type Watchers = Vec<Handle<Watcher>>;

pub fn register(api: &mut Api, engine: &mut Engine) {
    engine.register_type_with_name::<Watcher>("Observer");

    api.add(
        "probe_log(pods, container?)",
        "Observers that read the `probe` lines of each pod's log.",
        |pods, container| Ok(Handle(Watcher::Logs { pods, container })),
    );
    api.add(
        "probe_console(cloud, server_id, word?)",
        "An observer that reads them from a Nova server's console log, where a good answer has the server's id. \
         With `word` it reads the lines that begin with that in place of `probe`, whatever their answer.",
        |Handle(cloud): Handle<Cloud>, server, word| Ok(Handle(Watcher::Console { cloud, server, word })),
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
    api.add(
        "invariant(name, holds)",
        "A check that goes with the observers. `holds` returns true, false, `ready(..)` or `failed(..)`, and is \
         called on a healthy lab: before the first fault, and after each fault or step of a soak.",
        |name, holds: Callback| Ok(Handle(Watcher::Invariant(Invariant { name, holds }))),
    );
}

/// What to observe. Which pods and which host that means is looked up when the fault begins.
#[derive(Clone)]
pub enum Watcher {
    Logs { pods: Selection, container: Option<String> },
    Console { cloud: Cloud, server: String, word: Option<String> },
    Asking(Box<Asking>),
    InPods { pods: Selection, asking: Arc<dyn Fn(Object) -> Asking + Send + Sync> },
    Signal(Signal),
    Invariant(Invariant),
}

#[derive(Clone)]
pub struct Signal {
    name: String,
    read: Callback,
    pause: Duration,
}

#[derive(Default)]
struct Found {
    observers: Vec<Observer>,
    signals: Vec<Signal>,
    invariants: Invariants,
}

/// Calls `work` while the observers are followed and the signals are read.
pub fn watching<T>(
    task: &Task,
    watchers: Watchers,
    max_latency: Option<Duration>,
    work: impl FnOnce(&Arc<Watch>, &Invariants) -> Result<T>,
) -> Result<T> {
    let mut found = Found::default();
    let watch = Arc::new(task.with_cluster(async |cluster| {
        for Handle(watcher) in watchers {
            watcher.resolve(&cluster, &mut found).await.map_err(|error| match error.is(Blame::Script) {
                true => error,
                false => error.within("no observer").blamed_on(Blame::Inconclusive),
            })?;
        }
        let mut observers = std::mem::take(&mut found.observers);
        observers.sort_by(|a, b| a.node().cmp(b.node()));
        let signals = found.signals.iter().map(|signal| signal.name.clone()).collect();
        Ok(Watch::start(observers, signals, max_latency, &cluster))
    })?);
    let Found { signals, invariants, .. } = found;
    let mut polling = task.clone();
    polling.scope = task.scope.child();
    std::thread::scope(|threads| {
        let started = signals.iter().enumerate().try_for_each(|(index, signal)| {
            let (read, polling, watch) = (signal.read.detached()?, &polling, &watch);
            let record = move |reading, asked_ms| watch.record(index, reading, asked_ms);
            let read_until_mistake = move || {
                if let Err(mistake) = poll(polling, &read, signal.pause, record) {
                    task.halt(mistake, Position::NONE);
                    task.scope.cancel();
                }
            };
            std::thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(threads, read_until_mistake)
                .map(drop)
                .context("cannot start a thread")
        });
        let ended = started.and_then(|()| work(&watch, &invariants));
        invariants.conclude(task);
        polling.scope.cancel();
        ended
    })
}

/// An API that does not answer is a reading like any other. Only a mistake in the script is an error.
fn poll(task: &Task, read: &Callback, pause: Duration, record: impl Fn(Reading, u64)) -> Result<()> {
    loop {
        let asked_ms = task.events().elapsed_ms();
        let reading = match read_once(task, read) {
            Err(mistake) if mistake.is(Blame::Script) => return Err(mistake),
            _ if task.may_go_on().is_err() => return Ok(()),
            Ok(reading) => reading,
            Err(error) => {
                Reading { health: Health::Unreadable, detail: text::first_line(&error.message).into() }
            }
        };
        record(reading, asked_ms);
        if task.scope.sleep(pause).is_err() {
            return Ok(());
        }
    }
}

fn read_once(task: &Task, read: &Callback) -> Result<Reading> {
    let answer = task.run(read, Vec::new())?;
    if answer.is_unit() {
        return Ok(Reading { health: Health::NotObserved, detail: String::new() });
    }
    let status: Status =
        answer.try_cast().ok_or_else(|| Error::script("a signal returns ready(..), pending(..) or ()"))?;
    Ok(Reading { health: if status.is_ready() { Health::Green } else { Health::Red }, detail: status.reason })
}

impl Watcher {
    async fn resolve(self, cluster: &Cluster, found: &mut Found) -> Result<()> {
        let Found { observers, signals, invariants } = found;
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
            Self::Console { cloud, server, word } => {
                let shown = cloud
                    .show(ResourceKind::Server, &server)
                    .await?
                    .ok_or_else(|| Error::lab(format!("there is no server {server}")))?;
                let [name, node] = ["name", "OS-EXT-SRV-ATTR:host"]
                    .map(|field| shown[field].as_str().unwrap_or_default().to_string());
                let name = word.iter().fold(name, |name, word| format!("{name} {word}"));
                observers.push(Observer::Console(Box::new(Console { cloud, server, word, name, node })));
            }
            Self::Asking(asking) => {
                if let Question::Http { inside: Some((target, _)), .. } = &asking.question {
                    cluster.list_existing(target).await?;
                }
                observers.push(Observer::Asking(asking));
            }
            Self::InPods { pods, asking } => {
                let pods = cluster.pods_of(&pods).await?.into_iter();
                observers.extend(pods.map(|pod| Observer::Asking(Box::new(asking(pod)))));
            }
            Self::Signal(signal) => signals.push(signal),
            Self::Invariant(invariant) => invariants.add(invariant),
        }
        Ok(())
    }
}
