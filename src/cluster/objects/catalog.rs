//! Which kinds the server has, and when a kind that it does not list is proven to be unserved.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::discovery::Resource;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::cluster::transport::api_error::{ApiError, ApiResult};
use crate::cluster::transport::request::{Backoff, DEFAULT_PATIENCE, Request};
use crate::cluster::{Cluster, KindName, Subject};
use crate::event::lock;
use crate::manifest::Object;
use crate::readiness::is_builtin;

/// Aggregated discovery answers for all groups even when one is broken.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

/// For how long discovery may lag behind a server's start, or behind a group's first or last CRD.
const SETTLING: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Catalog {
    /// Within a group the preferred version comes first.
    resources: Vec<Arc<Resource>>,
    /// What an earlier catalog of this run had. Such a kind is no misspelling.
    retired: Vec<Arc<Resource>>,
    /// The groups and versions whose server does not answer.
    stale: Vec<(String, String)>,
    /// Why kinds that the server has may be missing.
    doubt: Option<ApiError>,
}

#[derive(Default)]
pub struct Cache {
    latest: Mutex<Latest>,
    fetching: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Latest {
    catalog: Arc<Catalog>,
    is_valid: bool,
    /// When the server was asked whether it is ready, right before the fetch.
    checked: Option<Instant>,
}

/// An unserved kind that nobody has vouched for.
pub struct UnknownKind {
    pub error: Error,
    /// No CRD will bring it: it is a slip for a served kind, or in one of Kubernetes' own groups.
    pub is_mistake: bool,
}

impl Catalog {
    /// Each kind once, in its preferred version.
    pub fn kinds(&self) -> Vec<Arc<Resource>> {
        let mut seen = HashSet::new();
        self.resources.iter().filter(|resource| seen.insert(resource.name())).cloned().collect()
    }

    pub fn unreadable_groups(&self) -> Vec<String> {
        let mut groups: Vec<String> = self.stale.iter().map(|(group, _)| group.clone()).collect();
        groups.dedup();
        groups
    }

    /// `None` says only that this catalog lacks the kind.
    pub fn find(&self, kind: &KindName) -> ApiResult<Option<Arc<Resource>>> {
        let matches: Vec<_> = self.resources.iter().filter(|resource| kind.matches(resource)).collect();
        let Some(&first) = matches.iter().find(|resource| is_builtin(&resource.group)).or(matches.first())
        else {
            return Ok(None);
        };
        match matches.iter().find(|other| other.name() != first.name()) {
            Some(other) if !is_builtin(&first.group) => {
                let (one, other) = (first.name(), other.name());
                Err(ApiError::new(400, format!("the kind {kind} is ambiguous: write {one} or {other}")))
            }
            _ => Ok(Some(first.clone())),
        }
    }

    /// For a kind that it lacks: whether some cluster could have it.
    fn check_possible(&self, kind: &KindName) -> ApiResult<()> {
        let is_category = |resource: &Arc<Resource>| {
            resource.categories.iter().any(|category| category.eq_ignore_ascii_case(&kind.to_string()))
        };
        let message = if self.has_retired(kind) {
            return Ok(());
        } else if !kind.is_well_formed() {
            format!(
                "{:?} is not one kind, such as cm, Deployment or Certificate.cert-manager.io",
                kind.to_string()
            )
        } else if self.resources.iter().any(is_category) {
            format!("{kind} is a category of kinds: name each kind")
        } else if self.meant_by(kind).is_some_and(|meant| is_builtin(&meant.group)) {
            self.not_served(kind)
        } else {
            return Ok(());
        };
        Err(ApiError::new(400, message))
    }

    /// For a kind that it lacks: whether every group that might have it has answered.
    fn check_answered(&self, kind: &KindName) -> ApiResult<()> {
        // A group that has answered before keeps its kinds in discovery.
        let has_kinds = |group: &String| self.resources.iter().any(|resource| resource.group == *group);
        let might_have_it = |(group, version): &&(String, String)| {
            kind.may_be_in(group, version) && (kind.has_group() || !has_kinds(group))
        };
        let Some((group, _)) = self.stale.iter().find(might_have_it) else { return Ok(()) };
        let advice = if kind.has_group() { "" } else { ", and may have the kind: write it as KIND.GROUP" };
        Err(ApiError::new(503, format!("the API group {group} does not answer{advice}")))
    }

    fn has_retired(&self, kind: &KindName) -> bool {
        self.retired.iter().any(|resource| kind.matches(resource))
    }

    fn meant_by(&self, kind: &KindName) -> Option<&Arc<Resource>> {
        self.resources.iter().find(|resource| kind.resembles(resource))
    }

    fn not_served(&self, kind: &KindName) -> String {
        let in_another_group = || self.resources.iter().find(|resource| kind.has_name_of(resource));
        let suggestion = match self.meant_by(kind).or_else(in_another_group) {
            Some(meant) if kind.has_group() => format!("; did you mean \"{}\"?", meant.name()),
            Some(meant) => format!("; did you mean {:?}?", meant.kind),
            None => {
                text::suggestion(kind.without_group(), self.resources.iter().map(|each| each.kind.as_str()))
            }
        };
        format!("the server does not serve the kind {kind}{suggestion}")
    }

    fn add(&mut self, document: &Value) {
        fn list(value: &Value) -> impl Iterator<Item = &Value> {
            value.as_array().into_iter().flatten()
        }
        for group in list(&document["items"]) {
            let name = group["metadata"]["name"].as_str().unwrap_or_default();
            for entry in list(&group["versions"]) {
                let version = entry["version"].as_str().unwrap_or_default();
                if entry["freshness"] == "Stale" {
                    self.stale.push((name.into(), version.into()));
                }
                let resources =
                    list(&entry["resources"]).map(|each| Resource::discovered(name, version, each));
                self.resources.extend(resources.map(Arc::new));
            }
        }
        if !document["items"].is_array() {
            let message = "the server has no aggregated discovery, which came with Kubernetes 1.27";
            self.doubt = Some(ApiError::new(406, message));
        }
    }

    fn succeed(&mut self, earlier: &Self) {
        let mut served: HashSet<_> = self.resources.iter().map(|resource| resource.name()).collect();
        let known = earlier.resources.iter().chain(&earlier.retired);
        self.retired = known.filter(|resource| served.insert(resource.name())).cloned().collect();
    }
}

impl Cluster {
    /// `None` only if the kind could exist, and a server that is ready has just said that it does not.
    pub(in crate::cluster) async fn resolve(&self, kind: &KindName) -> ApiResult<Option<Arc<Resource>>> {
        self.resolve_within(kind, DEFAULT_PATIENCE).await
    }

    pub(in crate::cluster) async fn resolve_within(
        &self,
        kind: &KindName,
        patience: Duration,
    ) -> ApiResult<Option<Arc<Resource>>> {
        let mut settling = Backoff::within(patience.min(SETTLING));
        loop {
            let (found, catalog) = self.look_up(patience, |catalog| catalog.find(kind)).await?;
            if found.is_some() {
                return Ok(found);
            }
            catalog.check_possible(kind)?;
            match catalog.check_answered(kind) {
                Err(_) if !settling.is_over() => settling.pause().await,
                answered => return answered.map(|()| None),
            }
        }
    }

    pub(in crate::cluster) async fn resolve_version(
        &self,
        api_version: &str,
        kind: &str,
    ) -> ApiResult<Option<Arc<Resource>>> {
        let is_wanted =
            |resource: &&Arc<Resource>| resource.kind == kind && resource.api_version() == api_version;
        let find = |catalog: &Catalog| Ok(catalog.resources.iter().find(is_wanted).cloned());
        Ok(self.look_up(DEFAULT_PATIENCE, find).await?.0)
    }

    /// All that the server has now.
    pub(in crate::cluster) async fn fresh_catalog(&self) -> ApiResult<Arc<Catalog>> {
        Ok(self.look_up(DEFAULT_PATIENCE, |_| Ok(None)).await?.1)
    }

    /// Good for finding a kind, but not for missing one.
    pub(in crate::cluster) async fn cached_catalog(&self) -> ApiResult<Arc<Catalog>> {
        self.catalog(None).await
    }

    /// For when a kind that was served has answered 404.
    pub(in crate::cluster) async fn forget_kinds(&self) {
        let _not_fetching = self.shared.catalog.fetching.lock().await;
        lock(&self.shared.catalog.latest).is_valid = false;
    }

    /// For a subject whose kind is unserved: `None` if that may simply mean that it has no objects.
    pub(in crate::cluster) fn unknown_kind(&self, subject: &Subject) -> Option<UnknownKind> {
        let (catalog, kind) = (self.latest_catalog(), &subject.kind);
        if subject.may_be_unserved || !self.shared.exists || catalog.has_retired(kind) {
            return None;
        }
        let is_mistake = kind.has_builtin_group() || catalog.meant_by(kind).is_some();
        let advice = "\nif its CRD may be absent, say so: if_served() on a selection, or wait --if-served";
        let message = catalog.not_served(kind) + if is_mistake { "" } else { advice };
        Some(UnknownKind { error: Error::script(message), is_mistake })
    }

    /// Whether `kind`, in any of its spellings, is the object's.
    pub async fn is_kind_of(&self, kind: &KindName, object: &Object) -> Result<bool> {
        let catalog = self.cached_catalog().await?;
        let is_own = |resource: &Resource| object.is(&resource.group, &resource.kind);
        match catalog.find(kind) {
            Ok(None) if catalog.meant_by(kind).is_some_and(|meant| is_own(meant)) => {
                Err(Error::script(catalog.not_served(kind)))
            }
            _ => Ok(catalog.resources.iter().any(|resource| is_own(resource) && kind.matches(resource))),
        }
    }

    /// One question, without retries. A server that has just started answers before it knows its CRDs and roles.
    pub(in crate::cluster) async fn ask_if_ready(&self) -> ApiResult<()> {
        self.silent().send(&Request::get("/readyz".into()).patience(Duration::ZERO)).await.map(drop)
    }

    fn latest_catalog(&self) -> Arc<Catalog> {
        lock(&self.shared.catalog.latest).catalog.clone()
    }

    /// A miss is never taken from the cache, nor from a catalog that is in doubt.
    async fn look_up(
        &self,
        patience: Duration,
        find: impl Fn(&Catalog) -> ApiResult<Option<Arc<Resource>>>,
    ) -> ApiResult<(Option<Arc<Resource>>, Arc<Catalog>)> {
        let cached = self.catalog(None).await?;
        if let Ok(Some(found)) = find(&cached) {
            return Ok((Some(found), cached));
        }
        let (mut backoff, waiting) = (Backoff::within(patience), self.events.waiting());
        loop {
            let catalog = self.catalog(Some(Instant::now())).await?;
            match (find(&catalog)?, catalog.doubt.clone()) {
                (None, Some(doubt)) if doubt.is_transient() && !backoff.is_over() => {
                    waiting.show(format!("an answer other than: {}", doubt.message));
                    backoff.pause().await;
                }
                (None, Some(doubt)) => return Err(doubt),
                (found, _) => return Ok((found, catalog)),
            }
        }
    }

    /// Callers that miss at the same moment share one fetch.
    async fn catalog(&self, checked_since: Option<Instant>) -> ApiResult<Arc<Catalog>> {
        let cache = &self.shared.catalog;
        let cached = || {
            let latest = lock(&cache.latest);
            let is_good = latest.is_valid && latest.checked >= checked_since;
            (is_good || !self.shared.exists).then(|| latest.catalog.clone())
        };
        if let Some(catalog) = cached() {
            return Ok(catalog);
        }
        let _fetching = cache.fetching.lock().await;
        if let Some(catalog) = cached() {
            return Ok(catalog);
        }
        let checked = checked_since.map(|_| Instant::now());
        let is_ready = checked.is_some() && self.has_started().await;
        let fetch = async |root: &str| self.send(&Request::get(root.into()).accept(AGGREGATED)).await;
        let (core, groups) = futures::try_join!(fetch("/api"), fetch("/apis"))?;
        // A request that had to be repeated may have outlasted the server that said it was ready.
        let doubt = (!is_ready || groups.is_repeat).then(|| {
            ApiError::new(503, format!("{} is not ready, and may not know all its kinds", self.endpoint()))
        });
        let mut catalog = Catalog { doubt, ..Catalog::default() };
        catalog.add(&core.json()?);
        catalog.add(&groups.json()?);
        catalog.succeed(&self.latest_catalog());
        let catalog = Arc::new(catalog);
        *lock(&cache.latest) = Latest { catalog: catalog.clone(), is_valid: true, checked };
        Ok(catalog)
    }

    /// Where `/readyz` is hidden, a server counts as started once it has been answering for a while.
    async fn has_started(&self) -> bool {
        let is_hidden = |error: &ApiError| matches!(error.code, 403 | 404);
        match self.ask_if_ready().await {
            Err(error) if is_hidden(&error) => {
                tokio::time::sleep(SETTLING).await;
                self.ask_if_ready().await.err().is_none_or(|error| is_hidden(&error))
            }
            answer => answer.is_ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn catalog(with_silent_group: bool) -> Catalog {
        let group = |name: &str, kinds: &[&str]| {
            let resource = |kind: &&str| {
                let plural = format!("{}s", kind.to_lowercase());
                json!({"resource": plural, "responseKind": {"kind": kind}, "categories": ["all"]})
            };
            let freshness = if kinds.is_empty() { "Stale" } else { "Current" };
            let resources: Vec<_> = kinds.iter().map(resource).collect();
            json!({"metadata": {"name": name}, "versions": [{"version": "v1", "freshness": freshness, "resources": resources}]})
        };
        let mut groups = vec![
            group("", &["Node", "Pod", "ConfigMap", "Secret", "PersistentVolumeClaim"]),
            group("apps", &["Deployment"]),
            group("gateway.networking.k8s.io", &["TCPRoute"]),
        ];
        groups.extend(with_silent_group.then(|| group("metrics.k8s.io", &[])));
        let mut catalog = Catalog::default();
        catalog.add(&json!({"items": groups}));
        catalog
    }

    #[test]
    fn a_slip_is_told_from_a_kind_that_may_yet_come() {
        let catalog = catalog(false);
        for (typed, said) in [
            ("confgimaps", "\"ConfigMap\"?"),
            ("Secrt", "\"Secret\"?"),
            ("pdo", "\"Pod\"?"),
            ("PersistantVolumClaim", "\"PersistentVolumeClaim\"?"),
            ("Deployment.app", "\"Deployment.apps\"?"),
            ("Deploymnt.v1.apps", "\"Deployment.apps\"?"),
            ("all", "category"),
            ("pod,secret", "not one kind"),
            ("apps/Deployment", "not one kind"),
            ("", "not one kind"),
        ] {
            let refusal = catalog.check_possible(&KindName::parse(typed)).unwrap_err();
            assert!(refusal.message.contains(said), "{typed}: {}", refusal.message);
        }
        for typed in ["Note", "Nova", "hr", "UDPRoute", "Secrt.vault.test", "Deployment.machines.test"] {
            let kind = KindName::parse(typed);
            assert!(catalog.check_possible(&kind).is_ok() && catalog.meant_by(&kind).is_none(), "{typed}");
        }
    }

    #[test]
    fn a_silent_group_may_have_any_kind_that_names_no_other() {
        let catalog = catalog(true);
        for typed in ["PodMetrics", "pods.metrics.k8s.io", "pods.v1.metrics.k8s.io"] {
            assert!(catalog.check_answered(&KindName::parse(typed)).is_err(), "{typed}");
        }
        assert!(catalog.check_answered(&KindName::parse("Widget.a.test")).is_ok());
    }
}
