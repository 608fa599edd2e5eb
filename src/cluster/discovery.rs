//! Which kinds the server has. Aggregated discovery answers for all groups even when one is broken.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Instant;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::Cluster;
use super::request::{ApiError, ApiResult, Request};
use crate::readiness::is_builtin;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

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
    plural: String,
    aliases: Vec<String>,
}

#[derive(Default)]
pub struct Catalog {
    /// Within a group the preferred version comes first.
    resources: Vec<Arc<Resource>>,
    pub unreadable_groups: Vec<String>,
}

/// The catalog, and when its fetch began.
#[derive(Default)]
pub struct Cache(tokio::sync::Mutex<Option<(Instant, Arc<Catalog>)>>);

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
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.name.eq_ignore_ascii_case(kind) && self.group.as_ref().is_none_or(|own| own == group)
    }

    pub fn without_group(&self) -> &str {
        &self.name
    }

    fn matches(&self, resource: &Resource) -> bool {
        let in_group = |group: &String| {
            *group == resource.group || group.split_once('.') == Some((&resource.version, &resource.group))
        };
        let mut names = [&resource.kind, &resource.plural].into_iter().chain(&resource.aliases);
        self.group.as_ref().is_none_or(in_group) && names.any(|name| name.eq_ignore_ascii_case(&self.name))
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

impl Catalog {
    /// Each kind once, in its preferred version.
    pub fn kinds(&self) -> Vec<Arc<Resource>> {
        let mut seen = std::collections::HashSet::new();
        self.resources.iter().filter(|resource| seen.insert(resource.name())).cloned().collect()
    }

    fn find(&self, kind: &KindName) -> ApiResult<Option<Arc<Resource>>> {
        let matches: Vec<_> = self.resources.iter().filter(|resource| kind.matches(resource)).collect();
        let Some(&first) = matches.iter().find(|resource| is_builtin(&resource.group)).or(matches.first())
        else {
            return match kind.group.as_ref().filter(|group| self.unreadable_groups.contains(group)) {
                Some(group) => Err(ApiError::new(503, format!("the API group {group} does not answer"))),
                None => Ok(None),
            };
        };
        match matches.iter().find(|other| other.name() != first.name()) {
            Some(other) if !is_builtin(&first.group) => {
                let (one, other) = (first.name(), other.name());
                Err(ApiError::new(400, format!("the kind {kind} is ambiguous: write {one} or {other}")))
            }
            _ => Ok(Some(first.clone())),
        }
    }

    fn add(&mut self, document: &Value) {
        let list = |value: &'_ Value| value.as_array().cloned().unwrap_or_default();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
        for group in list(&document["items"]) {
            let name = text(&group["metadata"]["name"]);
            for version in list(&group["versions"]) {
                if version["freshness"] == "Stale" && !self.unreadable_groups.contains(&name) {
                    self.unreadable_groups.push(name.clone());
                }
                self.resources.extend(list(&version["resources"]).iter().map(|resource| {
                    Arc::new(Resource {
                        group: name.clone(),
                        version: text(&version["version"]),
                        kind: text(&resource["responseKind"]["kind"]),
                        is_namespaced: resource["scope"] == "Namespaced",
                        is_listable: list(&resource["verbs"]).contains(&"list".into()),
                        plural: text(&resource["resource"]),
                        aliases: list(&resource["shortNames"]).iter().map(text).collect(),
                    })
                }));
            }
        }
    }
}

impl Cluster {
    /// `None` if the server does not serve the kind. That answer is never taken from the cache.
    pub(super) async fn resolve(&self, kind: &KindName) -> ApiResult<Option<Arc<Resource>>> {
        self.look_up(|catalog| catalog.find(kind)).await
    }

    pub(super) async fn resolve_version(
        &self,
        api_version: &str,
        kind: &str,
    ) -> ApiResult<Option<Arc<Resource>>> {
        let is_wanted =
            |resource: &&Arc<Resource>| resource.kind == kind && resource.api_version() == api_version;
        self.look_up(|catalog| Ok(catalog.resources.iter().find(is_wanted).cloned())).await
    }

    pub(super) async fn fresh_catalog(&self) -> ApiResult<Arc<Catalog>> {
        self.catalog(Some(Instant::now())).await
    }

    /// For when a kind that was served has answered 404.
    pub(super) async fn forget_kinds(&self) {
        *self.shared.catalog.0.lock().await = None;
    }

    async fn look_up<T>(&self, find: impl Fn(&Catalog) -> ApiResult<Option<T>>) -> ApiResult<Option<T>> {
        let asked = Instant::now();
        match find(&*self.catalog(None).await?) {
            Ok(Some(found)) => Ok(Some(found)),
            _ => find(&*self.catalog(Some(asked)).await?),
        }
    }

    /// Callers that miss at the same moment share one fetch.
    async fn catalog(&self, newer_than: Option<Instant>) -> ApiResult<Arc<Catalog>> {
        if !self.shared.exists {
            return Ok(Arc::default());
        }
        let mut cached = self.shared.catalog.0.lock().await;
        if let Some((_, catalog)) =
            cached.as_ref().filter(|(fetched, _)| newer_than.is_none_or(|t| *fetched >= t))
        {
            return Ok(catalog.clone());
        }
        let started = Instant::now();
        let fetch = async |root: &str| self.send(&Request::get(root.into()).accept(AGGREGATED)).await?.json();
        let (core, groups) = futures::try_join!(fetch("/api"), fetch("/apis"))?;
        let mut catalog = Catalog::default();
        catalog.add(&core);
        catalog.add(&groups);
        Ok(cached.insert((started, Arc::new(catalog))).1.clone())
    }
}
