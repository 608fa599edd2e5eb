//! Kinds: as a user names one, and as the server's discovery describes it.

use std::fmt::{self, Display};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::cluster::transport::api_error::{ApiError, ApiResult};
use crate::readiness::is_builtin;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');

/// A kind as kubectl takes it: `hr`, `HelmRelease` or `helmreleases.helm.toolkit.fluxcd.io`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KindName {
    name: String,
    group: Option<String>,
}

#[derive(Debug)]
pub struct Resource {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub is_namespaced: bool,
    pub is_listable: bool,
    pub has_status_subresource: bool,
    pub plural: String,
    /// Such as `all`, which kubectl takes in place of a kind.
    pub categories: Vec<String>,
    aliases: Vec<String>,
}

impl KindName {
    pub fn parse(typed: &str) -> Self {
        match typed.trim().split_once('.') {
            Some((name, group)) => Self::exact(&group.to_lowercase(), name),
            None => Self { name: typed.trim().into(), group: None },
        }
    }

    pub fn exact(group: &str, kind: &str) -> Self {
        Self { name: kind.into(), group: Some(group.into()) }
    }

    /// Whether this names the kind of an object. Plurals and short names need discovery.
    /// `*.GROUP` names every kind of a group and of the groups below it.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        if let ("*", Some(own)) = (self.name.as_str(), &self.group) {
            return group == own || group.ends_with(&format!(".{own}"));
        }
        self.name.eq_ignore_ascii_case(kind) && self.group.as_ref().is_none_or(|own| own == group)
    }

    pub fn without_group(&self) -> &str {
        &self.name
    }

    /// Whether it names one of Kubernetes' own groups, to which no CRD adds a kind.
    pub(in crate::cluster) fn has_builtin_group(&self) -> bool {
        self.group.as_deref().is_some_and(is_builtin)
    }

    pub(in crate::cluster) fn has_group(&self) -> bool {
        self.group.is_some()
    }

    pub(in crate::cluster) fn is_well_formed(&self) -> bool {
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-')
        };
        is_word(&self.name) && self.group.iter().flat_map(|group| group.split_terminator('.')).all(is_word)
    }

    pub(in crate::cluster) fn matches(&self, resource: &Resource) -> bool {
        self.may_be_in(&resource.group, &resource.version) && self.has_name_of(resource)
    }

    /// Whether one slip, in the name or in the group, keeps it from matching.
    pub(in crate::cluster) fn resembles(&self, resource: &Resource) -> bool {
        match &self.group {
            Some(group) if !self.may_be_in(&resource.group, &resource.version) => {
                self.has_name_of(resource) && strsim::osa_distance(group, &resource.group) == 1
            }
            _ => resource.names().any(|name| is_slip(&self.name, name)),
        }
    }

    pub(in crate::cluster) fn has_name_of(&self, resource: &Resource) -> bool {
        resource.names().any(|name| name.eq_ignore_ascii_case(&self.name))
    }

    pub(in crate::cluster) fn may_be_in(&self, group: &str, version: &str) -> bool {
        self.group.as_ref().is_none_or(|own| own == group || own.split_once('.') == Some((version, group)))
    }
}

impl Display for KindName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group.as_deref() {
            None | Some("") => f.write_str(&self.name),
            Some(group) => write!(f, "{}.{group}", self.name),
        }
    }
}

impl Resource {
    /// From an entry of aggregated discovery.
    pub(in crate::cluster) fn discovered(group: &str, version: &str, entry: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
        let list = |field: &str| entry[field].as_array().into_iter().flatten();
        Self {
            group: group.into(),
            version: version.into(),
            kind: text(&entry["responseKind"]["kind"]),
            is_namespaced: entry["scope"] == "Namespaced",
            is_listable: list("verbs").any(|verb| verb == "list"),
            has_status_subresource: list("subresources").any(|sub| sub["subresource"] == "status"),
            plural: text(&entry["resource"]),
            categories: list("categories").map(text).collect(),
            aliases: list("shortNames").chain(entry.get("singularResource")).map(text).collect(),
        }
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        [&self.kind, &self.plural].into_iter().chain(&self.aliases)
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    pub fn name(&self) -> KindName {
        KindName::exact(&self.group, &self.kind)
    }

    /// The path of all objects in `namespace`, or in every namespace.
    pub fn collection(&self, namespace: Option<&str>) -> ApiResult<String> {
        let root = if self.group.is_empty() { "api" } else { "apis" };
        let scope = match namespace.filter(|_| self.is_namespaced) {
            Some(namespace) => format!("/namespaces/{}", segment(namespace)?),
            None => String::new(),
        };
        Ok(format!("/{root}/{}{scope}/{}", self.api_version(), self.plural))
    }

    pub fn path(&self, namespace: &str, name: &str) -> ApiResult<String> {
        Ok(format!("{}/{}", self.collection(Some(namespace))?, segment(name)?))
    }
}

/// A name stays one path segment: an empty one would address the whole collection.
pub fn segment(name: &str) -> ApiResult<String> {
    if matches!(name, "" | "." | "..") || name.contains(['/', '%']) {
        return Err(ApiError::new(400, format!("{name:?} is not a valid name")));
    }
    Ok(utf8_percent_encode(name, ESCAPED).to_string())
}

/// Whether `typed` is `known` with a slip of the finger. Short names must be closer: a Note is no Node.
fn is_slip(typed: &str, known: &str) -> bool {
    let (typed, known) = (typed.to_lowercase(), known.to_lowercase());
    let edits = strsim::osa_distance(&typed, &known);
    match typed.len().max(known.len()) {
        ..3 => false,
        3..6 => edits == 1 && strsim::levenshtein(&typed, &known) == 2,
        6..12 => edits == 1,
        _ => edits <= 2,
    }
}
