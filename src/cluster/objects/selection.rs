//! Which objects are meant: by name or by selector, whether they exist yet or not.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::Arc;

use serde_json::Value;

use super::discovery::Resource;
use crate::base::error::{Error, Result};
use crate::base::text::{self, is_dns_label, is_dns_word};
use crate::cluster::watch::goal::runs_once;
use crate::cluster::{KindName, LabelSelector};
use crate::manifest::{Object, ObjectId};
use crate::readiness::is_builtin;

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
    /// Whether a kind that the server lacks has no objects, or is an error.
    pub may_be_unserved: bool,
    pub source: Source,
}

/// Where a subject's name comes from.
#[derive(Clone, Debug)]
pub enum Source {
    /// From a person, who may have mistyped it.
    Typed,
    /// From a manifest or a live object.
    Object,
    /// From an apply. A Job or Pod is kept as the server stored it, since it may be gone before a wait begins.
    Applied(Option<Arc<Object>>),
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
            may_be_unserved: false,
            source: Source::Typed,
        }
    }

    pub fn named(kind: KindName, scope: Scope, name: &str) -> Self {
        Self { name: Some(name.into()), ..Self::every(kind, scope) }
    }

    pub fn pods(namespace: &str, labels: LabelSelector) -> Self {
        Self { labels, ..Self::every(KindName::exact("", "Pod"), Scope::of(namespace)) }
    }

    /// From the server's reply to an apply.
    pub fn applied(object: &Object) -> Self {
        let kept = runs_once(object).then(|| Arc::new(object.clone()));
        Self { source: Source::Applied(kept), ..Self::from(&object.id()) }
    }

    /// Refuses a name or a namespace that no object can have: nothing could ever be learnt from its absence.
    pub(in crate::cluster) fn check(&self, resource: Option<&Resource>) -> Result<()> {
        if !matches!(self.source, Source::Typed) {
            return Ok(());
        }
        if let Some(name) = self.name.as_ref().filter(|name| !is_possible_name(name, resource)) {
            return Err(Error::script(format!(
                "{name:?} is not a valid name for one {}",
                self.kind.without_group()
            )));
        }
        match &self.scope {
            Scope::In(namespace) if namespace.is_empty() && resource.is_none_or(|it| !it.is_namespaced) => {
                Ok(())
            }
            Scope::In(namespace) if !is_dns_label(namespace) => {
                Err(Error::script(format!("{namespace:?} is not a valid namespace")))
            }
            _ => Ok(()),
        }
    }

    /// With the namespace that it is looked for in, so that a message names it.
    pub(in crate::cluster) fn located(&self, resource: Option<&Resource>, default_namespace: &str) -> Self {
        match self.scope == Scope::Default && resource.is_some_and(|resource| resource.is_namespaced) {
            true => Self { scope: Scope::of(default_namespace), ..self.clone() },
            false => self.clone(),
        }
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
        let named = Self::named(KindName::exact(&id.group, &id.kind), Scope::of(&id.namespace), &id.name);
        Self { may_be_unserved: !is_builtin(&id.group), source: Source::Object, ..named }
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

    /// These live objects by their UIDs, and no successor that has the name of one.
    pub fn exactly(objects: &[Object]) -> Result<Self> {
        let subject = |object: &Object| match object.uid() {
            "" => {
                Err(Error::harness(format!("{} has no UID: it was not read from the cluster", object.id())))
            }
            uid => Ok(Subject {
                fields: [("metadata.uid".into(), uid.into())].into(),
                ..Subject::from(&object.id())
            }),
        };
        objects.iter().map(subject).collect::<Result<_>>().map(Self)
    }

    pub fn if_served(self) -> Self {
        Self(self.0.into_iter().map(|subject| Subject { may_be_unserved: true, ..subject }).collect())
    }
}

/// Most kinds take a DNS subdomain. A few take any path segment, where a list or a pattern is still no name.
fn is_possible_name(name: &str, resource: Option<&Resource>) -> bool {
    let is_segment = !matches!(name, "" | "." | "..") && !name.contains(['/', '%', ',', '*']);
    match resource.map(|resource| (resource.group.as_str(), resource.kind.as_str())) {
        None
        | Some((
            "rbac.authorization.k8s.io" | "certificates.k8s.io" | "apiregistration.k8s.io" | "policy",
            _,
        ))
        | Some((_, "Event" | "IPAddress" | "CSIDriver" | "LeaseCandidate")) => is_segment,
        Some(("", "Namespace" | "Service")) => is_dns_label(name),
        // An aggregated API may name users or images.
        Some((group, _)) if !is_builtin(group) && name.contains([':', '@']) => is_segment,
        Some(_) => name.len() <= 253 && name.split('.').all(is_dns_word),
    }
}

impl Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.without_group())?;
        match (&self.scope, &self.name) {
            (Scope::In(namespace), Some(name)) if !namespace.is_empty() => write!(f, " {namespace}/{name}")?,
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
