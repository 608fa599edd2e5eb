//! The top level of a scenario. It declares settings, tasks, rules and a target, and touches no cluster.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rhai::Position;

use super::callback::{Callback, Interpreter};
use super::profile::Traits;
use super::settings::{Given, Settings};
use super::source::Sources;
use crate::base::error::{Blame, Result};
use crate::cluster::{Inventory, KindName};
use crate::manifest::Overlays;
use crate::ownership;
use crate::project::Project;
use crate::run::TaskSpec;
use crate::soak;
use crate::target::{Flags, Target, Wanted};

thread_local! {
    static UNDER_WAY: RefCell<Option<Declaring>> = const { RefCell::new(None) };
}

/// What the command line and the project give a scenario.
#[derive(Clone)]
pub struct Inputs {
    pub given: Given,
    pub flags: Flags,
    pub overlays: Overlays,
    pub project: Project,
}

/// Why a top level is evaluated.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Run,
    Check,
    /// To see what it declares. It prints nothing.
    Trial,
    Profile,
}

impl Inputs {
    /// With nothing from the command line or the shell.
    pub fn plain(project: Project) -> Self {
        let given = Given { written: project.settings.clone(), ..Given::default() };
        Self { given, flags: Flags::default(), overlays: Overlays::Bundled, project }
    }
}

pub struct DeclaredTask {
    pub spec: TaskSpec,
    /// A task without one only groups others.
    pub body: Option<Callback>,
    /// Where a soak may draw it.
    pub entry: Option<soak::Entry>,
    /// `None` leaves it to the scenario.
    pub prunes: Option<bool>,
    pub position: Position,
}

pub struct Declarations {
    pub settings: Settings,
    pub tasks: Vec<DeclaredTask>,
    pub rules: Vec<(KindName, Callback)>,
    pub wanted: Wanted,
    pub is_exclusive: bool,
    pub inventory: Option<Arc<Inventory>>,
    pub soak_rules: Option<soak::Rules>,
    pub prunes: bool,
    /// That of the next task.
    pub heading: String,
    /// Only a profile has them.
    pub traits: Option<Traits>,
    pub inputs: Inputs,
    pub purpose: Purpose,
    pub sources: Arc<Sources>,
}

/// The declarations of the scenario that this thread is loading.
#[derive(Clone)]
pub struct Declaring(pub Rc<RefCell<Declarations>>);

impl Declaring {
    pub fn current() -> Option<Self> {
        UNDER_WAY.with_borrow(Clone::clone)
    }
}

impl Declarations {
    pub fn target(&self) -> Result<Target> {
        Target::choose(&self.inputs.flags, &self.wanted)
    }

    /// What stands for a task in the inventory.
    pub fn claim(&self, task: &str) -> String {
        let project = &self.inputs.project;
        ownership::claim(&project.environment, &project.key_of(&self.sources.0[0].origin), task)
    }
}

pub fn evaluate(interpreter: &Interpreter, inputs: Inputs, purpose: Purpose) -> Result<Declarations> {
    let (tasks, rules, wanted) = Default::default();
    let declarations = Declarations {
        settings: Settings::new(inputs.given.clone()),
        tasks,
        rules,
        wanted,
        is_exclusive: false,
        inventory: None,
        soak_rules: None,
        prunes: true,
        heading: String::new(),
        traits: (purpose == Purpose::Profile).then(Traits::default),
        inputs,
        purpose,
        sources: interpreter.sources.clone(),
    };
    UNDER_WAY.set(Some(Declaring(Rc::new(RefCell::new(declarations)))));
    let evaluated = interpreter.engine.run_ast(&interpreter.sources.0[0].ast);
    let declarations = UNDER_WAY.take().and_then(|declaring| Rc::into_inner(declaring.0));
    let mut declarations = declarations.expect("no binding keeps the declarations").into_inner();
    // A refused value is the user's to mend, so it comes without script lines, and no `catch` hides it.
    if let Some(refusal) = declarations.settings.refusal.take() {
        return Err(refusal);
    }
    evaluated.map_err(|raised| interpreter.explain(*raised).blamed_on(Blame::Script))?;
    let project = &declarations.inputs.project;
    if declarations.inventory.is_none()
        && !project.is_bundled()
        && !interpreter.sources.0[0].origin.is_bundled()
    {
        declarations.inventory = Some(Arc::new(Inventory::named(&project.name)?));
    }
    Ok(declarations)
}
