//! The sandbox's progress, as a wait of a run.

use super::sandbox;
use crate::event::Waiting;
use crate::run::Scope;

pub struct Progress<'a> {
    scope: &'a Scope,
    waiting: Waiting,
}

impl<'a> Progress<'a> {
    pub fn of(scope: &'a Scope) -> Self {
        Self { scope, waiting: scope.events.waiting() }
    }
}

impl sandbox::Progress for Progress<'_> {
    fn step(&self, text: &str) {
        self.waiting.show(format!("the sandbox: {text}"));
    }

    fn is_cancelled(&self) -> bool {
        self.scope.is_cancelled()
    }
}
