//! A project's `profile.rhai`: what is particular to its stack, for every command and every scenario.

use std::collections::BTreeMap;
use std::sync::Arc;

use rhai::Dynamic;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::callback::{Callback, Interpreter};
use super::convert::{from_data, to_json};
use crate::base::error::{Error, Result};
use crate::cluster::{KindName, Selection};
use crate::fault;
use crate::manifest::Object;
use crate::probe::nodes::{ClusterCheck, Finding, Grade, Grading};
use crate::probe::ports::Holders;
use crate::readiness::{self, Status};

type ByKind = Vec<(KindName, Callback)>;

/// What the file declares, beside its readiness rules.
#[derive(Default)]
pub struct Traits {
    pub advice: ByKind,
    pub manifest_checks: ByKind,
    pub protected: Vec<String>,
    pub go_ahead: Option<GoAhead>,
    pub port_holders: Option<Holders>,
    pub cluster_grades: Vec<(String, Selection, Callback)>,
    /// With the names and the help of its flags.
    pub node_grades: Option<(BTreeMap<String, String>, Callback)>,
}

/// Variables that answer the question before a fault, for the one lab that they name.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GoAhead {
    pub variable: String,
    pub context_variable: String,
    /// `namespace/name`. Under `key` it has the lab's name.
    pub config_map: String,
    pub key: String,
}

#[derive(Default)]
pub struct Profile {
    pub traits: Traits,
    rules: ByKind,
    /// Its own, so that none of its names can clash with a scenario's. `None` where the project has no profile.
    interpreter: Option<Arc<Interpreter>>,
}

impl Profile {
    pub fn new(interpreter: Arc<Interpreter>, rules: ByKind, traits: Traits) -> Self {
        Self { traits, rules, interpreter: Some(interpreter) }
    }

    /// From here on its rules judge, and its namespaces are safe from faults. A process has one.
    pub fn install(self: &Arc<Self>) {
        readiness::declare(self.clone());
        fault::protect(self.traits.protected.clone());
    }

    /// The variables of its go-ahead, which hold for one lab and one time.
    pub fn consents(&self) -> Vec<&str> {
        self.traits.go_ahead.iter().flat_map(|it| [&*it.variable, &*it.context_variable]).collect()
    }

    /// Each rule that a manifest breaks.
    pub fn violations(&self, object: &Object) -> Result<Vec<String>> {
        let checks = of_kind(&self.traits.manifest_checks, object);
        let found = checks.map(|check| self.data::<Vec<String>>("a manifest check", check, [json!(object)]));
        Ok(found.collect::<Result<Vec<_>>>()?.concat())
    }

    fn interpreter(&self) -> &Interpreter {
        self.interpreter.as_ref().expect("a closure comes from a file")
    }

    fn data<T: DeserializeOwned>(
        &self,
        what: &str,
        callback: &Callback,
        arguments: impl IntoIterator<Item = Value>,
    ) -> Result<T> {
        let arguments: Vec<Dynamic> = arguments.into_iter().map(from_data).collect();
        let answer = callback.detached()?.call(self.interpreter(), arguments);
        let answer = to_json(answer.map_err(|raised| self.interpreter().explain(*raised))?)?;
        serde_json::from_value(answer)
            .map_err(|error| Error::script(error).within(format!("the answer of {what}")))
    }
}

fn of_kind<'a>(callbacks: &'a ByKind, object: &Object) -> impl DoubleEndedIterator<Item = &'a Callback> {
    callbacks.iter().filter(|(kind, _)| kind.is(object.group(), object.kind())).map(|(_, callback)| callback)
}

impl readiness::Declared for Profile {
    fn has_rule(&self, object: &Object) -> bool {
        of_kind(&self.rules, object).next().is_some()
    }

    fn judge(&self, object: &Object) -> Option<Result<Status>> {
        let rule = of_kind(&self.rules, object).next_back()?;
        Some(rule.detached().and_then(|rule| rule.judge(self.interpreter(), from_data(object))))
    }

    fn advice(&self, object: &Object) -> Result<Vec<String>> {
        let advice = of_kind(&self.traits.advice, object);
        advice.filter_map(|advise| self.data("advice", advise, [json!(object)]).transpose()).collect()
    }
}

impl Grading for Profile {
    fn flags(&self) -> BTreeMap<String, String> {
        self.traits.node_grades.as_ref().map(|(flags, _)| flags.clone()).unwrap_or_default()
    }

    fn cluster_checks(&self) -> Vec<ClusterCheck<'_>> {
        let checks = self.traits.cluster_grades.iter().map(|(name, selection, grade)| ClusterCheck {
            name,
            selection,
            judge: Box::new(|objects| self.data::<Finding>("a cluster's grade", grade, [json!(objects)])),
        });
        checks.collect()
    }

    fn of_nodes(&self, lab: Value) -> Result<Vec<Grade>> {
        let grades = self.traits.node_grades.as_ref();
        grades.map_or(Ok(Vec::new()), |(_, grade)| self.data("the nodes' grades", grade, [lab]))
    }
}
