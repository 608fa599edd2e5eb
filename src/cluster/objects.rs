//! Reading and patching objects. Only a definite "not found" or an unserved kind means absent.

use std::collections::HashSet;
use std::time::Duration;

use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};
use http::Method;
use serde::Deserialize;
use serde_json::Value;

use super::discovery::{Resource, segment};
use super::request::{ApiError, ApiResult, DEFAULT_PATIENCE, Request, found};
use super::{CONCURRENCY, Cluster, KindName, LabelSelector, Scope, Selection, Subject};
use crate::error::{Class, Error, Result};
use crate::event::{Action, lock, secrets};
use crate::manifest::{Object, diff};

/// Not the manager that applies, so that the next apply takes patched fields back.
const PATCH_MANAGER: &str = "labrig-patch";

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

impl Cluster {
    /// Every object that the selection matches now, each once.
    pub async fn list(&self, selection: &Selection) -> Result<Vec<Object>> {
        let lists = selection.0.iter().map(|subject| {
            self.list_subject(subject).map_err(move |error| Error::from(error).within(subject))
        });
        let lists = stream::iter(lists.collect::<Vec<_>>());
        let mut objects: Vec<Object> = lists.buffered(CONCURRENCY).try_concat().await?;
        let mut seen = HashSet::new();
        objects.retain(|object| seen.insert(object.id()) && !self.is_planned_away(object));
        Ok(objects)
    }

    /// As [`Self::list`], but a subject that matches nothing is an error.
    pub async fn list_existing(&self, selection: &Selection) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        for subject in &selection.0 {
            let matched = self.list(&subject.clone().into()).await?;
            if matched.is_empty() {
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
        Ok(self.resolve(kind).await?.is_some())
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
        let unreadable = catalog.unreadable_groups.iter().filter(|group| is_wanted(group)).cloned().collect();
        let mut sweep = Sweep { objects: Vec::new(), unreadable };
        let kinds = catalog.kinds().into_iter().filter(|resource| {
            let is_in_scope = resource.is_namespaced || namespace.is_none();
            let is_broken = catalog.unreadable_groups.contains(&resource.group);
            resource.is_listable
                && is_in_scope
                && !is_broken
                && resource.kind != "Event"
                && is_wanted(&resource.group)
        });
        let everything = LabelSelector::default();
        let lists = stream::iter(kinds).map(async |resource| {
            (found(self.list_page_by_page(&resource, namespace, &everything).await), resource)
        });
        for (listed, resource) in lists.buffered(CONCURRENCY).collect::<Vec<_>>().await {
            match listed {
                Ok(listed) => sweep.objects.extend(listed.unwrap_or_default().0),
                Err(_) => sweep.unreadable.push(resource.name().to_string()),
            }
        }
        sweep.objects.retain(|object| !self.is_planned_away(object));
        Ok(sweep)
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

    pub(super) async fn patch_object(
        &self,
        object: &Object,
        patch: &Value,
        options: &PatchOptions,
    ) -> ApiResult<Object> {
        let mut path = self.path_of(object).await?;
        if let Some(subresource) = &options.subresource {
            path = format!("{path}/{}", segment(subresource)?);
        }
        if object.is("", "Secret") && patch.is_object() {
            let mut as_secret = patch.clone();
            as_secret["kind"] = "Secret".into();
            secrets::register_object(&as_secret);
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

    pub(super) async fn path_of(&self, object: &Object) -> ApiResult<String> {
        let resource = self.resolve_version(object.api_version(), object.kind()).await?;
        let resource = resource.ok_or_else(|| ApiError::new(404, "its kind is no longer served"))?;
        resource.path(object.namespace(), object.name())
    }

    pub(super) async fn fetch(&self, request: &Request) -> ApiResult<Object> {
        Ok(received(self.send(request).await?.json()?))
    }

    /// The objects, and the version from which a watch goes on.
    pub(super) async fn list_page_by_page(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        labels: &LabelSelector,
    ) -> ApiResult<(Vec<Object>, String)> {
        let request =
            Request::get(resource.collection(namespace)?).query("labelSelector", labels).query("limit", 500);
        let (mut objects, mut next) = (Vec::new(), String::new());
        loop {
            let mut page = self.fetch(&request.clone().query("continue", next)).await?;
            objects.extend(items_of(&mut page, resource).map(received));
            next = page.text("/metadata/continue").into();
            if next.is_empty() {
                return Ok((objects, page.resource_version().into()));
            }
        }
    }

    fn is_planned_away(&self, object: &Object) -> bool {
        lock(&self.shared.planned_away).contains(object.uid())
    }

    /// Under a plan, what is missing may be something that an earlier step would have made.
    fn absent(&self, message: String) -> Error {
        if self.is_dry_run { Error::new(Class::Unknown, message) } else { Error::lab(message) }
    }

    async fn list_subject(&self, subject: &Subject) -> ApiResult<Vec<Object>> {
        let Some(resource) = self.resolve(&subject.kind).await? else { return Ok(Vec::new()) };
        let default = self.endpoint().default_namespace();
        let mut objects = match (&subject.name, subject.scope.namespace(default)) {
            (Some(name), Some(namespace)) => {
                Vec::from_iter(found(self.fetch(&Request::get(resource.path(namespace, name)?)).await)?)
            }
            (_, namespace) => {
                found(self.list_page_by_page(&resource, namespace, &subject.labels).await)?
                    .unwrap_or_default()
                    .0
            }
        };
        objects.retain(|object| subject.matches(object, default));
        Ok(objects)
    }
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
