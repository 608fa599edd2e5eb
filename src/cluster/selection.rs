//! Which objects are meant: by name or by selector, whether they exist yet or not.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde_json::Value;

use super::{KindName, LabelSelector};
use crate::manifest::{Object, ObjectId};
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    /// The namespace of the kubeconfig's context.
    Default,
    In(String),
    All,
}

#[derive(Clone, Debug)]
pub struct Subject {
    pub kind: KindName,
    pub scope: Scope,
    pub name: Option<String>,
    pub labels: LabelSelector,
    /// Paths as in [`Object::field`], and the values they must have.
    pub fields: BTreeMap<String, Value>,
    /// A wait does not pass with fewer matches. Never zero: all of none is no success.
    pub at_least: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Selection(pub Vec<Subject>);

impl Scope {
    pub fn of(namespace: &str) -> Self {
        if namespace.is_empty() { Self::Default } else { Self::In(namespace.into()) }
    }

    /// `None` stands for all namespaces.
    pub fn namespace<'a>(&'a self, default: &'a str) -> Option<&'a str> {
        match self {
            Self::Default => Some(default),
            Self::In(namespace) => Some(namespace),
            Self::All => None,
        }
    }
}

impl Subject {
    pub fn every(kind: KindName, scope: Scope) -> Self {
        Self {
            kind,
            scope,
            name: None,
            labels: LabelSelector::default(),
            fields: BTreeMap::new(),
            at_least: 1,
        }
    }

    pub fn named(kind: KindName, scope: Scope, name: &str) -> Self {
        Self { name: Some(name.into()), ..Self::every(kind, scope) }
    }

    pub fn pods(namespace: &str, labels: LabelSelector) -> Self {
        Self { labels, ..Self::every(KindName::exact("", "Pod"), Scope::of(namespace)) }
    }

    /// For an object of this subject's kind. A cluster-scoped one is in every scope.
    pub fn matches(&self, object: &Object, default_namespace: &str) -> bool {
        let namespace = self.scope.namespace(default_namespace).filter(|_| !object.namespace().is_empty());
        self.name.as_ref().is_none_or(|name| name == object.name())
            && namespace.is_none_or(|namespace| namespace == object.namespace())
            && self.labels.matches(object)
            && self.fields.iter().all(|(path, value)| Object::field(object, path) == Some(value))
    }
}

impl From<&ObjectId> for Subject {
    fn from(id: &ObjectId) -> Self {
        Self::named(KindName::exact(&id.group, &id.kind), Scope::of(&id.namespace), &id.name)
    }
}

impl From<Subject> for Selection {
    fn from(subject: Subject) -> Self {
        Self(vec![subject])
    }
}

impl Selection {
    pub fn of<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        Self(objects.into_iter().map(|object| Subject::from(&object.id())).collect())
    }
}

impl Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.without_group())?;
        match (&self.scope, &self.name) {
            (Scope::In(namespace), Some(name)) => write!(f, " {namespace}/{name}")?,
            (_, Some(name)) => write!(f, " {name}")?,
            (Scope::In(namespace), None) => write!(f, " in {namespace}")?,
            (Scope::All, None) => write!(f, " in any namespace")?,
            (Scope::Default, None) => {}
        }
        let labels = Some(self.labels.to_string()).filter(|labels| !labels.is_empty());
        let fields = self.fields.iter().map(|(path, value)| format!("{path}={value}"));
        match labels.into_iter().chain(fields).collect::<Vec<_>>().as_slice() {
            [] => Ok(()),
            filters => write!(f, " with {}", filters.join(",")),
        }
    }
}

impl Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_slice() {
            [subject] => subject.fmt(f),
            subjects => f.write_str(&text::count(subjects.len(), "object")),
        }
    }
}
