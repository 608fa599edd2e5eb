//! The record of what a run has tested.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::event::{About, Fact, FactKey, RunInfo};

#[derive(Default)]
pub struct Record {
    facts: BTreeMap<FactKey, Fact>,
    /// By object, the task that applied it.
    appliers: BTreeMap<String, String>,
}

impl Record {
    pub fn begin(&mut self, info: &RunInfo) {
        let settings = info.settings.iter().map(|(name, value)| Fact::new(About::Setting, name, value));
        self.add(&Vec::from_iter(settings.chain([Fact::new(About::Project, "labrig", &info.labrig)])), None);
    }

    pub fn add(&mut self, facts: &[Fact], task: Option<&String>) {
        self.appliers.extend(facts.iter().filter_map(|fact| Some((fact.object.clone(), task?.clone()))));
        self.facts.extend(facts.iter().map(|fact| (fact.key(), fact.clone())));
    }

    pub fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.facts.values()
    }

    pub fn get(&self, about: About, object: impl Display, part: &str) -> Option<&Fact> {
        self.facts.get(&(about, object.to_string(), part.into()))
    }

    pub fn applier(&self, object: &str) -> Option<&str> {
        self.appliers.get(object).map(String::as_str)
    }

    pub fn commit(&self) -> Option<&str> {
        Some(&self.get(About::Project, "commit", "")?.value)
    }

    /// Whether the run has looked at a cluster, as none of an older labrig has.
    pub fn has_lab(&self) -> bool {
        self.facts().any(|fact| ![About::Setting, About::Project, About::Unread].contains(&fact.about))
    }
}
