//! Reading and patching objects. Absent is only what a server that could know has said to be so.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};
use http::Method;
use serde::Deserialize;
use serde_json::Value;

use super::discovery::{Resource, segment};
use crate::base::error::{Error, Result, Stop};
use crate::cluster::transport::api_error::{ApiError, ApiResult};
use crate::cluster::transport::request::{Backoff, DEFAULT_PATIENCE, Request, TOUCHED};
use crate::cluster::{CONCURRENCY, Cluster, KindName, NAMESPACE, Scope, Selection, Subject};
use crate::event::{Action, lock, secrets};
use crate::manifest::{Object, diff};

/// Not the manager that applies, so that the next apply takes patched fields back.
const PATCH_MANAGER: &str = "labrig-patch";
const GLANCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PatchType {
    #[default]
    Merge,
    Strategic,
    Json,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PatchOptions {
    pub r#type: PatchType,
    pub subresource: Option<String>,
}

/// What a sweep over many kinds found, and what it could not see.
#[derive(Default)]
pub struct Sweep {
    pub objects: Vec<Object>,
    pub unreadable: Vec<String>,
}

/// The selectors of a list.
#[derive(Default)]
pub struct Filter {
    pub labels: String,
    pub fields: String,
}

pub struct Listing {
    pub resource: Arc<Resource>,
    pub objects: Vec<Object>,
    /// From which a watch goes on.
    pub version: String,
}

impl Cluster {
    /// Every object that the selection matches now, each once.
    pub async fn list(&self, selection: &Selection) -> Result<Vec<Object>> {
        let lists = selection
            .0
            .iter()
            .map(|subject| self.list_subject(subject).map_err(move |error| error.within(subject)));
        let lists = stream::iter(lists.collect::<Vec<_>>());
        let mut objects: Vec<Object> = lists.buffered(CONCURRENCY).try_concat().await?;
        let mut seen = HashSet::new();
        objects.retain(|object| seen.insert(object.id()) && !self.is_planned_away(object));
        Ok(objects)
    }

    /// Those in which the run has acted or looked, but labrig's own.
    pub fn touched_namespaces(&self) -> BTreeSet<String> {
        lock(&TOUCHED).iter().filter(|name| *name != NAMESPACE).cloned().collect()
    }

    /// Namespace by namespace, as an account may be allowed into some only. Goes on past a refusal, and returns one.
    pub async fn list_within(
        &self,
        kind: KindName,
        namespaces: &BTreeSet<String>,
    ) -> (Vec<Object>, Option<Error>) {
        let everything = Filter::default();
        let lists =
            stream::iter(namespaces).map(|name| self.list_kind(&kind, Some(name), &everything, GLANCE));
        let (mut objects, mut refusal) = (Vec::new(), None);
        for listed in lists.buffered(CONCURRENCY / 4).collect::<Vec<_>>().await {
            match listed {
                Ok(listed) => objects.extend(listed.into_iter().flat_map(|listing| listing.objects)),
                Err(error) => refusal = refusal.or(Some(error.into())),
            }
        }
        (objects, refusal)
    }

    /// As [`Self::list`], but a subject that matches nothing is an error.
    pub async fn list_existing(&self, selection: &Selection) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        for subject in &selection.0 {
            let matched = self.list(&subject.clone().into()).await?;
            if matched.is_empty() {
                let resource = self.resolve(&subject.kind).await?;
                let subject = subject.located(resource.as_deref(), self.endpoint().default_namespace());
                return Err(self.absent(format!("there is no {subject}")));
            }
            objects.extend(matched);
        }
        if objects.is_empty() { Err(Error::harness("the selection is empty")) } else { Ok(objects) }
    }

    pub async fn get(&self, selection: &Selection) -> Result<Object> {
        match <[Object; 1]>::try_from(self.list_existing(selection).await?) {
            Ok([object]) => Ok(object),
            Err(objects) => Err(Error::lab(format!("expected one {selection}, but found {}", objects.len()))),
        }
    }

    pub async fn serves(&self, kind: &KindName) -> Result<bool> {
        self.forget_kinds().await;
        Ok(self.resolve(kind).await.map_err(of_selection)?.is_some())
    }

    /// The JSON at a path of the API server, for what is no object, such as `/version`.
    pub async fn get_path(&self, path: &str) -> Result<Value> {
        if !path.starts_with('/') || path.contains(['?', '#']) {
            return Err(Error::harness(format!("{path:?} is not a path such as /version, without a query")));
        }
        let fetched = self.fetch(&Request::get(path.into())).await;
        let answer = fetched.map_err(|error| Error::from(error).within(path))?;
        if answer.kind() == "SecretList" {
            for item in answer.items("/items") {
                received(serde_json::json!({"kind": "Secret", "data": item["data"]}));
            }
        }
        Ok(answer.0)
    }

    /// Lists every kind that `is_wanted` by its group, going on past those that do not answer.
    pub async fn sweep(&self, scope: &Scope, is_wanted: impl Fn(&str) -> bool) -> Result<Sweep> {
        let catalog = self.fresh_catalog().await?;
        let namespace = scope.namespace(self.endpoint().default_namespace());
        let unreadable_groups = catalog.unreadable_groups();
        let unreadable = unreadable_groups.iter().filter(|group| is_wanted(group)).cloned().collect();
        let mut sweep = Sweep { objects: Vec::new(), unreadable };
        let kinds = catalog.kinds().into_iter().filter(|resource| {
            let is_in_scope = resource.is_namespaced || namespace.is_none();
            let is_broken = unreadable_groups.contains(&resource.group);
            resource.is_listable
                && is_in_scope
                && !is_broken
                && resource.kind != "Event"
                && is_wanted(&resource.group)
        });
        let everything = Filter::default();
        let lists = stream::iter(kinds).map(async |resource| {
            (self.list_kind(&resource.name(), namespace, &everything, DEFAULT_PATIENCE).await, resource)
        });
        for (listed, resource) in lists.buffered(CONCURRENCY).collect::<Vec<_>>().await {
            match listed {
                Ok(listed) => sweep.objects.extend(listed.into_iter().flat_map(|listing| listing.objects)),
                Err(_) => sweep.unreadable.push(resource.name().to_string()),
            }
        }
        sweep.objects.retain(|object| !self.is_planned_away(object));
        Ok(sweep)
    }

    /// For a Secret of labrig's own files, which are too large to be masked and are never shown.
    pub async fn create_unmasked(&self, secret: &Object) -> Result<()> {
        let path = format!("/api/v1/namespaces/{}/secrets", segment(secret.namespace())?);
        let created = self.send(&Request::new(Method::POST, path).body("application/json", secret)).await;
        created
            .err()
            .filter(|error| error.code != 409)
            .map_or(Ok(()), |error| Err(Error::from(error).within(secret.id())))
    }

    pub async fn patch(&self, selection: &Selection, patch: &Value, options: &PatchOptions) -> Result<()> {
        for object in self.list_existing(selection).await? {
            let patched = self.patch_object(&object, patch, options).await;
            let patched = patched.map_err(|error| Error::from(error).within(object.id()))?;
            // The reply of `scale` is a Scale, which cannot be compared with the object.
            let is_scale = patched.kind() != object.kind();
            let is_changed = match is_scale {
                true => {
                    patched.int("/spec/replicas").unwrap_or(0) != object.int("/spec/replicas").unwrap_or(1)
                }
                false => diff::differs(&object, &patched) || object["status"] != patched["status"],
            };
            let action = if is_changed { Action::Configured } else { Action::Unchanged };
            self.report(&object.id(), action, || match is_scale {
                true => format!("+replicas: {}\n", patched.int("/spec/replicas").unwrap_or(0)),
                false => diff::unified(Some(&object), &patched),
            });
        }
        Ok(())
    }

    pub(in crate::cluster) async fn patch_object(
        &self,
        object: &Object,
        patch: &Value,
        options: &PatchOptions,
    ) -> ApiResult<Object> {
        let mut path = self.path_of(object).await?;
        if let Some(subresource) = &options.subresource {
            path = format!("{path}/{}", segment(subresource)?);
        }
        if object.is("", "Secret") {
            secrets::register_patch(patch);
        }
        // A JSON patch that was carried out, and whose reply was lost, must not be carried out again.
        let (content_type, patience) = match options.r#type {
            PatchType::Merge => ("application/merge-patch+json", DEFAULT_PATIENCE),
            PatchType::Strategic => ("application/strategic-merge-patch+json", DEFAULT_PATIENCE),
            PatchType::Json => ("application/json-patch+json", Duration::ZERO),
        };
        let request = Request::new(Method::PATCH, path).body(content_type, patch).patience(patience);
        self.fetch(&self.gated(request.query("fieldValidation", "Strict"), PATCH_MANAGER)).await
    }

    pub(in crate::cluster) async fn path_of(&self, object: &Object) -> ApiResult<String> {
        let resource = match self.resolve_version(object.api_version(), object.kind()).await? {
            None => self.resolve(&KindName::exact(object.group(), object.kind())).await?,
            in_its_version => in_its_version,
        };
        let resource = resource.ok_or_else(|| ApiError::new(404, "its kind is no longer served"))?;
        resource.path(object.namespace(), object.name())
    }

    pub(in crate::cluster) async fn fetch(&self, request: &Request) -> ApiResult<Object> {
        Ok(received(self.send(request).await?.json()?))
    }

    /// `None` if the kind is not served. A 404 alone does not say so: a proxy or a starting server gives one too.
    pub(in crate::cluster) async fn list_kind(
        &self,
        kind: &KindName,
        namespace: Option<&str>,
        filter: &Filter,
        patience: Duration,
    ) -> ApiResult<Option<Listing>> {
        let mut backoff = Backoff::within(patience);
        loop {
            let Some(resource) = self.resolve_within(kind, patience).await? else { return Ok(None) };
            match self.list_page_by_page(resource, namespace, filter, patience).await {
                Err(error) if error.is_not_found() => self.forget_kinds().await,
                listed => return listed.map(Some),
            }
            if backoff.is_over() {
                return Err(ApiError::new(
                    503,
                    format!("the server has the kind {kind}, but answers 404 for it"),
                ));
            }
            backoff.pause().await;
        }
    }

    async fn list_page_by_page(
        &self,
        resource: Arc<Resource>,
        namespace: Option<&str>,
        filter: &Filter,
        patience: Duration,
    ) -> ApiResult<Listing> {
        let request = Request::get(resource.collection(namespace)?).patience(patience);
        let request = request
            .query("labelSelector", &filter.labels)
            .query("fieldSelector", &filter.fields)
            .query("limit", 500);
        let (mut objects, mut next) = (Vec::new(), String::new());
        loop {
            let mut page = self.fetch(&request.clone().query("continue", next)).await?;
            if page.get("items").is_none() {
                return Err(ApiError::unanswered(format!("the reply is no list of {}", resource.plural)));
            }
            objects.extend(items_of(&mut page, &resource).map(received));
            next = page.text("/metadata/continue").into();
            if next.is_empty() {
                return Ok(Listing { resource, objects, version: page.resource_version().into() });
            }
        }
    }

    fn is_planned_away(&self, object: &Object) -> bool {
        lock(&self.shared.planned_away).contains(object.uid())
    }

    /// Under a plan, what is missing may be something that an earlier step would have made.
    fn absent(&self, message: String) -> Error {
        if self.is_dry_run { Error::new(Stop::Unknown, message) } else { Error::lab(message) }
    }

    async fn list_subject(&self, subject: &Subject) -> Result<Vec<Object>> {
        let resource = self.resolve(&subject.kind).await.map_err(of_selection)?;
        subject.check(resource.as_deref())?;
        let Some(resource) = resource else {
            // A plan has not installed the CRDs that its earlier steps would.
            let unknown = self.unknown_kind(subject).filter(|unknown| unknown.is_mistake || !self.is_dry_run);
            return unknown.map_or(Ok(Vec::new()), |unknown| Err(unknown.error));
        };
        let default = self.endpoint().default_namespace();
        let namespace = subject.scope.namespace(default);
        let is_meant = |object: &Object| subject.matches(object, default);
        if let (Some(name), Some(namespace)) = (&subject.name, namespace) {
            match self.fetch(&Request::get(resource.path(namespace, name)?)).await {
                Err(error) if says_absent(&error, name) => return Ok(Vec::new()),
                Err(error) if error.is_not_found() => {}
                fetched => return Ok([fetched?].into_iter().filter(is_meant).collect()),
            }
        }
        let filter = Filter { labels: subject.labels.to_string(), ..Filter::default() };
        let listed = self.list_kind(&subject.kind, namespace, &filter, DEFAULT_PATIENCE).await?;
        Ok(listed.into_iter().flat_map(|listing| listing.objects).filter(is_meant).collect())
    }
}

/// A read that is refused as a bad request has a selection that no cluster could answer.
pub fn of_selection(error: ApiError) -> Error {
    if error.code == 400 { Error::script(error.message) } else { error.into() }
}

/// Whether a 404 is about the object, and not about the path to it.
pub fn says_absent(error: &ApiError, name: &str) -> bool {
    error.is_not_found() && error.message.contains(&format!("{name}\" not found"))
}

/// Takes the items out of a list. Those of a built-in one do not say what they are.
pub fn items_of<'a>(list: &mut Object, resource: &'a Resource) -> impl Iterator<Item = Value> + use<'a> {
    let items = list.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
    items.into_iter().map(|mut item| {
        item["apiVersion"] = resource.api_version().into();
        item["kind"] = resource.kind.as_str().into();
        item
    })
}

/// Every object from the server passes here, so that no Secret's value is shown afterwards.
pub fn received(value: Value) -> Object {
    secrets::register_object(&value);
    Object(value)
}
