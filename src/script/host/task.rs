//! What a running task's bindings work with. How the task ends is decided here, where `catch` cannot reach.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rhai::{Dynamic, Position};

use super::callback::{Callback, Interpreter};
use super::convert::Unknown;
use super::declare::{Declarations, Declaring};
use super::profile::Profile;
use crate::base::error::{Error, Result, Stop, bail};
use crate::cluster::{Cluster, Tunnel};
use crate::event::{Events, Kind, lock};
use crate::fault::{Ledger, Trial};
use crate::run::{Graph, Pace, Scope};
use crate::soak::{Soak, Turn};
use crate::target::Lab;
use crate::witness::Likeness;

const EVIDENCE_PAUSE: Duration = Duration::from_secs(15);

thread_local! {
    static CURRENT: RefCell<Option<Task>> = const { RefCell::new(None) };
}

/// What a run adds to a scenario's inputs.
pub struct Surroundings {
    pub lab: Arc<Lab>,
    pub run_directory: Option<PathBuf>,
    pub assumes_yes: bool,
    pub pace: Pace,
    /// How the run names itself in the lock.
    pub purpose: String,
    pub soak: Option<Soak>,
    pub like: Option<Arc<Likeness>>,
    /// A plan in which an apply prints its manifests.
    pub only_renders: bool,
}

/// What all tasks of a run share.
pub struct Host {
    pub interpreter: Arc<Interpreter>,
    pub declared: Declarations,
    pub graph: Graph,
    pub profile: Arc<Profile>,
    pub surroundings: Surroundings,
    pub left_out: BTreeSet<usize>,
    /// What each guard has found wrong and gone past.
    pub problems: Mutex<HashMap<usize, Vec<String>>>,
    pub results: Mutex<HashMap<usize, Result<Dynamic>>>,
    /// The sandbox's own kustomize, once it is installed.
    pub tools: Mutex<Option<PathBuf>>,
    pub ledger: Mutex<Option<Arc<Ledger>>>,
    /// The clean-ups that scripts have deferred, and whether the cluster has a notice of each.
    pub deferred: Mutex<BTreeMap<String, bool>>,
    /// They stay open until the run ends, so that a URL that was made from one keeps working.
    pub tunnels: Mutex<Vec<Arc<Tunnel>>>,
}

#[derive(Clone)]
pub struct Task {
    pub host: Arc<Host>,
    pub scope: Scope,
    /// `None` in a clean-up.
    pub index: Option<usize>,
    /// The fault whose body is running.
    pub trial: Option<Arc<Trial>>,
    /// Its place in a soak, if it is a fault of one.
    pub turn: Option<Arc<Turn>>,
    halted: Arc<Mutex<Option<Error>>>,
    /// Each parallel branch has its own, so that a skip cuts no other branch short.
    skipped: Arc<Mutex<Option<Error>>>,
    /// A command's last lines. They are shown when the script next acts, so that it can call them secret first.
    pub printed: Arc<Mutex<Vec<Kind>>>,
}

impl Task {
    pub fn new(host: Arc<Host>, scope: Scope, index: Option<usize>) -> Self {
        let (halted, skipped, printed) = Default::default();
        Self { host, scope, index, trial: None, turn: None, halted, skipped, printed }
    }

    pub fn branch(&self, scope: Scope) -> Self {
        Self { scope, skipped: Arc::default(), printed: Arc::default(), ..self.clone() }
    }

    pub fn show_printed(&self) {
        std::mem::take(&mut *lock(&self.printed)).into_iter().for_each(|lines| self.events().emit(lines));
    }

    pub fn current() -> Option<Self> {
        CURRENT.with_borrow(Clone::clone)
    }

    /// Calls `body` on this thread, as this task.
    pub fn run(&self, body: &Callback, arguments: Vec<Dynamic>) -> Result<Dynamic> {
        let outer = CURRENT.replace(Some(self.clone()));
        let result = body.call(&self.host.interpreter, arguments);
        if outer.is_none() {
            self.show_printed();
        }
        CURRENT.set(outer);
        let result = result.map_err(|raised| self.host.interpreter.explain(*raised));
        let result = match result {
            Err(error) if self.is_plan() && error.message.contains(Unknown::TYPE_NAME) => {
                Err(Error { trace: error.trace, ..Unknown::used() })
            }
            result => result,
        };
        match self.may_go_on() {
            Ok(()) => result,
            Err(ended) => Err(result.err().into_iter().fold(ended, Error::or_worse)),
        }
    }

    pub fn may_go_on(&self) -> Result<()> {
        match lock(&self.halted).clone().or_else(|| lock(&self.skipped).clone()) {
            Some(error) => Err(error),
            None if self.scope.is_cancelled() => Err(Error::cancelled()),
            None => Ok(()),
        }
    }

    /// Ends the task with `error`, whatever the script does to catch it.
    pub fn halt(&self, error: Error, position: Position) -> Error {
        // Only a scope is cancelled, and that may be one branch's.
        if error.is(Stop::Cancelled) {
            return error;
        }
        let trace = error.trace.clone().or_else(|| self.host.interpreter.sources.snippet(position));
        let mut ending = lock(if error.is(Stop::Skipped) { &self.skipped } else { &self.halted });
        *ending = ending.take().into_iter().chain([Error { trace, ..error }]).reduce(Error::or_worse);
        Error::cancelled()
    }

    pub fn events(&self) -> &Events {
        &self.scope.events
    }

    pub fn lab(&self) -> &Lab {
        &self.host.surroundings.lab
    }

    pub fn is_plan(&self) -> bool {
        self.lab().is_plan
    }

    pub fn with_cluster<T>(&self, work: impl AsyncFnOnce(Cluster) -> Result<T>) -> Result<T> {
        self.scope.block_on(async { work(self.lab().cluster(self.events()).await?).await })
    }

    /// After a failure, so that the script does not take its evidence away. A fault that is held goes on in its time.
    pub fn let_evidence_be_saved(&self) {
        let holds = &self.lab().evidence_holds;
        if self.trial.is_none() && !holds.is_closed() {
            self.scope
                .block_on(async { Ok(tokio::time::timeout(EVIDENCE_PAUSE, holds.closed()).await) })
                .ok();
        }
    }

    /// Once a guard has found a problem the others only look: nothing is asked, and nothing changed.
    pub fn unless_refused(&self) -> Result<()> {
        match self.index.is_none() || lock(&self.host.problems).is_empty() {
            true => Ok(()),
            false => Err(Error::cancelled()),
        }
    }

    /// As [`Self::with_cluster`], for a write. In an exclusive scenario the first one takes the lab's lock.
    pub fn changing<T>(&self, work: impl AsyncFnOnce(Cluster) -> Result<T>) -> Result<T> {
        self.unless_refused()?;
        if self.host.declared.is_exclusive && !self.is_plan() {
            self.ledger()?;
        }
        self.with_cluster(work)
    }

    /// Takes the lab's lock, unless the run has it.
    pub fn ledger(&self) -> Result<Arc<Ledger>> {
        let mut held = lock(&self.host.ledger);
        if let Some(ledger) = held.as_ref().filter(|ledger| ledger.is_open()) {
            return Ok(ledger.clone());
        }
        self.may_go_on().and_then(|()| self.unless_refused())?;
        let cluster = self.with_cluster(async |cluster| Ok(cluster))?;
        // No `catch` lets a run go on beside another, or on top of an open fault.
        let opened = Ledger::open(&self.scope, &cluster, &self.host.surroundings.purpose);
        let ledger = held.insert(opened.map_err(|error| self.halt(error, Position::NONE))?).clone();
        self.give_notices(&ledger).map(|()| ledger)
    }

    /// A deferred clean-up dies with its process, so a run that changes the lab leaves word of it.
    pub fn give_notices(&self, ledger: &Ledger) -> Result<()> {
        for (name, is_known) in lock(&self.host.deferred).iter_mut().filter(|(_, is_known)| !**is_known) {
            self.scope.block_on(ledger.give_notice(format!("the change that awaits the {name}")))?;
            *is_known = true;
        }
        Ok(())
    }

    /// The gate for what has no dry run: a plan lists `step` and gets [`Unknown`].
    pub fn unless_planning(
        &self,
        step: impl Into<String>,
        act: impl FnOnce() -> Result<Dynamic>,
    ) -> Result<Dynamic> {
        if self.is_plan() {
            self.events().emit(Kind::Listed { step: step.into() });
            return Ok(Dynamic::from(Unknown));
        }
        act()
    }
}

/// For what may be read both while declaring and inside a task.
pub fn with_declarations<T>(read: impl FnOnce(&Declarations) -> Result<T>) -> Result<T> {
    match (Task::current(), Declaring::current()) {
        (Some(task), _) => read(&task.host.declared),
        (None, Some(declaring)) => read(&declaring.0.borrow()),
        (None, None) => bail!("no scenario is loaded on this thread"),
    }
}
