//! The top level of a scenario. It declares settings, tasks, rules and a target, and touches no cluster.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rhai::Position;

use super::callback::{Callback, Interpreter};
use super::settings::Settings;
use crate::base::error::{Blame, Result};
use crate::cluster::{Inventory, KindName};
use crate::manifest::Overlays;
use crate::run::TaskSpec;
use crate::script::Inputs;
use crate::soak;
use crate::target::{Flags, Target, Wanted};

thread_local! {
    static UNDER_WAY: RefCell<Option<Declaring>> = const { RefCell::new(None) };
}

pub struct DeclaredTask {
    pub spec: TaskSpec,
    /// A task without one only groups others.
    pub body: Option<Callback>,
    /// Where a soak may draw it.
    pub entry: Option<soak::Entry>,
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
    pub overlays: Overlays,
    flags: Flags,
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
        Target::choose(&self.flags, &self.wanted)
    }
}

pub fn evaluate(
    interpreter: &Interpreter,
    Inputs { given, flags, overlays }: Inputs,
) -> Result<Declarations> {
    let (tasks, rules, wanted) = Default::default();
    let declarations = Declarations {
        settings: Settings::new(given),
        tasks,
        rules,
        wanted,
        is_exclusive: false,
        inventory: None,
        soak_rules: None,
        overlays,
        flags,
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
    Ok(declarations)
}
