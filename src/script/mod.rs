//! The Rhai host. No Rhai type leaves this module.

mod bindings;
mod check;
mod host;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use host::settings::{Given, Setting};
pub use host::source::Origin;

use host::callback::Interpreter;
use host::declare::{Declarations, DeclaredTask};
use host::source::Sources;
use host::task::{Host, Task};

use crate::base::error::Result;
use crate::event::lock;
use crate::manifest::Overlays;
use crate::run::{Graph, Run, Step};
use crate::soak;
use crate::target::{self, Lab, Target};

/// What the command line gives a scenario.
pub struct Inputs {
    pub given: Given,
    pub flags: target::Flags,
    pub overlays: Overlays,
}

/// What a run adds to them.
pub struct Surroundings {
    pub lab: Arc<Lab>,
    pub run_directory: Option<std::path::PathBuf>,
    pub assumes_yes: bool,
    pub jobs: usize,
    /// How the run names itself in the lock.
    pub purpose: String,
    pub soak: Option<soak::Soak>,
}

/// A scenario that has passed the static check and made its declarations.
pub struct Scenario {
    pub graph: Graph,
    interpreter: Arc<Interpreter>,
    declared: Declarations,
}

impl Scenario {
    /// Touches no cluster.
    pub fn load(origin: &Origin, inputs: Inputs) -> Result<Self> {
        let mut engine = host::engine::new();
        let sources = Arc::new(Sources::load(&engine, origin)?);
        host::constants::register(&mut engine, sources.clone());
        check::calls(&engine, &sources)?;
        engine.set_module_resolver(host::source::Resolver::new(sources.clone()));
        let interpreter = Arc::new(Interpreter { engine, sources });
        let declared = host::declare::evaluate(&interpreter, inputs)?;
        let graph = Graph::new(declared.tasks.iter().map(|task| task.spec.clone()).collect())
            .map_err(|flaw| interpreter.sources.error_at(declared.tasks[flaw.task].position, flaw.message))?;
        check::names(&interpreter.sources, &graph, &declared.settings)?;
        declared.settings.refuse_unknown()?;
        Ok(Self { graph, interpreter, declared })
    }

    /// The steps of a run of these tasks, or of all. One that is named must have something to do.
    pub fn select(&self, names: &[String]) -> Result<Vec<Step>> {
        for name in names {
            if let Some(off) = self.why_idle(self.graph.find(name)?) {
                let DeclaredTask { spec, position, .. } = &self.declared.tasks[off];
                let subject = if spec.name == *name { "it".into() } else { format!("{:?}", spec.name) };
                let message =
                    format!("the task {name:?} would do nothing: {subject} is switched off by its `when`");
                return Err(self.interpreter.sources.error_at(*position, message));
            }
        }
        self.graph.select(names)
    }

    /// The task that is switched off: this one, or the first of a group in which all are.
    fn why_idle(&self, task: usize) -> Option<usize> {
        let DeclaredTask { spec, body, .. } = &self.declared.tasks[task];
        if spec.is_switched_off || body.is_some() {
            return spec.is_switched_off.then_some(task);
        }
        let members = spec.needs.iter().map(|name| self.why_idle(self.graph.find(name).ok()?));
        members.collect::<Option<Vec<_>>>()?.first().copied()
    }

    pub fn settings(&self) -> &[Setting] {
        self.declared.settings.all()
    }

    /// The settings that differ from their defaults, as they may be shown.
    pub fn given_settings(&self) -> BTreeMap<String, String> {
        let given = self.settings().iter().filter(|setting| setting.is_given);
        given.map(|setting| (setting.name.clone(), setting.shown.clone())).collect()
    }

    /// The faults that a soak may draw and its rules, if the scenario has declared any rules.
    pub fn soak_catalogue(&self) -> Option<(Vec<soak::Entry>, &soak::Rules)> {
        let on = self.declared.tasks.iter().filter(|task| !task.spec.is_switched_off);
        Some((on.filter_map(|task| task.entry.clone()).collect(), self.declared.soak_rules.as_ref()?))
    }

    pub fn inventory(&self) -> Option<&str> {
        self.declared.inventory.as_ref().map(|inventory| inventory.name.as_str())
    }

    pub fn target(&self) -> Result<Target> {
        self.declared.target()
    }

    /// The other files that this one takes in.
    pub fn imports(origin: &Origin) -> Result<Vec<Origin>> {
        Ok(Sources::load(&host::engine::new(), origin)?.imported())
    }

    pub fn run(self, run: &Arc<Run>, steps: &[Step], surroundings: Surroundings) {
        let jobs = surroundings.jobs;
        let Self { graph, interpreter, declared } = self;
        let (results, tools, ledger, tunnels) = Default::default();
        let host =
            Arc::new(Host { interpreter, declared, graph, surroundings, results, tools, ledger, tunnels });
        run.execute(&host.graph, steps, jobs, |index, scope| {
            let Some(body) = &host.declared.tasks[index].body else { return Ok(()) };
            let result = Task::new(host.clone(), scope, Some(index)).run(body, Vec::new());
            lock(&host.results).insert(index, result.clone());
            result.map(drop)
        });
    }
}
