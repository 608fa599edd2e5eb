//! Server-side apply of a set of objects: foundations first, the rest at once.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{StreamExt, TryFutureExt, stream};
use http::Method;
use serde_json::Value;

use super::discovery::Resource;
use super::objects::received;
use super::request::{ApiError, ApiResult, Backoff, DEFAULT_PATIENCE, Request, found};
use super::{CONCURRENCY, Cluster, DeleteOptions, Goal, Selection, adopt};
use crate::error::{Error, Result};
use crate::event::{Action, secrets};
use crate::manifest::{Object, diff};
use crate::{readiness, text};

/// What the API server says of a field that only a new object can change.
const IMMUTABLE: [&str; 4] = [
    "is immutable",
    "cannot change roleRef",
    "may not change once set",
    "updates to statefulset spec for fields",
];

#[derive(Clone)]
pub struct ApplyOptions {
    /// Take back fields that someone else has changed.
    pub force: bool,
    /// Delete and create an object whose immutable field differs.
    pub replace: bool,
    /// For how long an unserved kind or an unreachable webhook is tried again.
    pub patience: Duration,
    pub field_manager: String,
}

impl Default for ApplyOptions {
    fn default() -> Self {
        Self { force: true, replace: false, patience: DEFAULT_PATIENCE, field_manager: "labrig".into() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    NamespacesAndDefinitions,
    Rest,
    /// Last, or they would block objects of the same apply that their own server needs.
    Webhooks,
}

impl Phase {
    fn of(object: &Object) -> Self {
        match (object.group(), object.kind()) {
            ("", "Namespace") | ("apiextensions.k8s.io", _) => Self::NamespacesAndDefinitions,
            ("admissionregistration.k8s.io", kind) if kind.ends_with("WebhookConfiguration") => {
                Self::Webhooks
            }
            _ => Self::Rest,
        }
    }
}

impl Cluster {
    /// Returns what was applied, to wait on. An object that fails does not stop the others of its phase.
    pub async fn apply(&self, objects: Vec<Object>, options: &ApplyOptions) -> Result<Selection> {
        // As with kubectl, the last of two manifests for one object wins.
        let objects: BTreeMap<_, _> = objects.into_iter().map(|object| (object.id(), object)).collect();
        let (total, waiting) = (objects.len(), self.events.waiting());
        let mut phases = BTreeMap::<Phase, Vec<Object>>::new();
        objects.into_values().for_each(|object| phases.entry(Phase::of(&object)).or_default().push(object));
        let mut applied = Selection::default();
        for objects in phases.into_values() {
            // One deadline for the phase, however many objects queue up behind the same missing kind.
            let deadline = std::time::Instant::now() + options.patience;
            let mut known = self.read_ahead(&objects).await;
            let results = stream::iter(objects).map(|object| {
                let patience = deadline.saturating_duration_since(std::time::Instant::now());
                let (id, known) = (object.id(), known.remove(&object.id()));
                self.apply_object(object, known, options, patience).map_err(|error| error.within(id))
            });
            let (mut results, mut failures, mut new_kinds) =
                (results.buffer_unordered(CONCURRENCY), vec![], vec![]);
            while let Some(result) = results.next().await {
                match result {
                    Ok(object) => {
                        applied.0.push((&object.id()).into());
                        if object.kind() == "CustomResourceDefinition"
                            && !readiness::judge(&object).is_ready()
                        {
                            new_kinds.push(object);
                        }
                    }
                    Err(error) => failures.push(error),
                }
            }
            summarize(failures, total - applied.0.len(), total)?;
            if !new_kinds.is_empty() {
                waiting.show(format!("{} to be established", text::count(new_kinds.len(), "CRD")));
                let (established, timeout) = (Goal::Ready, options.patience.max(DEFAULT_PATIENCE));
                self.silent().wait(&Selection::of(&new_kinds), &established, timeout).await?;
            }
        }
        Ok(applied)
    }

    /// Dry-runs each object once its kind and webhooks answer, and returns why any was rejected.
    pub async fn rejections(&self, objects: Vec<Object>, patience: Duration) -> Result<Vec<String>> {
        let (probe, options) = (self.clone().dry_run(), ApplyOptions::default());
        let mut rejections = Vec::new();
        for mut object in objects {
            let within = |error: ApiError, object: &Object| Error::from(error).within(object.id());
            let resource = self.served(&object, patience).await.map_err(|error| within(error, &object))?;
            self.prepare(&mut object, &resource);
            match probe.send_apply(&object, &resource, &options, patience).await {
                Err(error) if error.is_rejection() => rejections.push(within(error, &object).message),
                answer => drop(answer.map_err(|error| within(error, &object))?),
            }
        }
        Ok(rejections)
    }

    async fn apply_object(
        &self,
        mut object: Object,
        known: Option<Option<Object>>,
        options: &ApplyOptions,
        patience: Duration,
    ) -> Result<Object> {
        secrets::register_object(&object);
        // A plan does not wait for the kinds, namespaces and webhooks that its earlier steps would bring.
        let patience = if self.is_dry_run { Duration::ZERO } else { patience };
        let resource = match self.served(&object, patience).await {
            Err(error) if self.is_dry_run && error.is_not_found() => {
                return Ok(self.reported(None, object, Action::Created));
            }
            resource => resource?,
        };
        self.prepare(&mut object, &resource);
        let path = resource.path(object.namespace(), object.name())?;
        let live = match known {
            Some(live) => live,
            None => found(self.fetch(&Request::get(path)).await)?,
        };
        if let Some(live) = &live {
            if live.is_deleting() {
                self.events
                    .warn(format!("{} is being deleted, and will be gone though it is applied", live.id()));
            }
            self.adopt(live, &options.field_manager).await?;
        }
        let (after, action) = match (self.send_apply(&object, &resource, options, patience).await, &live) {
            (Ok(after), None) => (after, Action::Created),
            (Ok(mut after), Some(live)) => {
                if self.is_dry_run {
                    adopt::predict_removals(live, &object, &mut after);
                }
                let was_written = self.is_dry_run || live.resource_version() != after.resource_version();
                let is_changed = was_written && diff::differs(live, &after);
                (after, if is_changed { Action::Configured } else { Action::Unchanged })
            }
            (Err(error), None) if self.is_dry_run && (error.is_not_found() || error.is_transient()) => {
                (object, Action::Created)
            }
            (Err(error), Some(live)) if options.replace && is_immutable(&error) => {
                (self.replace(live, object, &resource, options).await?, Action::Replaced)
            }
            (Err(error), _) => return Err(error.into()),
        };
        Ok(self.reported(live.as_ref(), after, action))
    }

    fn reported(&self, before: Option<&Object>, after: Object, action: Action) -> Object {
        self.report(&after.id(), action, || diff::unified(before, &after));
        after
    }

    async fn replace(
        &self,
        live: &Object,
        object: Object,
        resource: &Resource,
        options: &ApplyOptions,
    ) -> Result<Object> {
        // Validation comes before the name is looked up, so "already exists" proves that the new object is valid.
        let create = Request::new(Method::POST, resource.collection(Some(object.namespace()))?);
        let trial = create
            .body("application/json", &object)
            .query("dryRun", "All")
            .query("fieldValidation", "Strict");
        if let Some(error) = self.send(&trial).await.err().filter(|error| error.code != 409) {
            return Err(error.into());
        }
        if self.is_dry_run {
            return Ok(object);
        }
        self.silent().delete(&Selection::of([live]), &DeleteOptions::default()).await?;
        Ok(self.send_apply(&object, resource, options, options.patience).await?)
    }

    async fn send_apply(
        &self,
        object: &Object,
        resource: &Resource,
        options: &ApplyOptions,
        patience: Duration,
    ) -> ApiResult<Object> {
        let request = Request::new(Method::PATCH, resource.path(object.namespace(), object.name())?)
            .body("application/apply-patch+yaml", object)
            .query("force", options.force)
            .query("fieldValidation", "Strict");
        let request = self.gated(request, &options.field_manager);
        let mut backoff = Backoff::within(patience);
        loop {
            match self.send(&request.clone().patience(patience)).await {
                // Discovery can name a new kind a moment before its path answers.
                Err(error)
                    if error.is_not_found()
                        && !error.message.starts_with("namespaces ")
                        && !backoff.is_over() =>
                {
                    backoff.pause().await;
                }
                answer => return Ok(received(answer?.json()?)),
            }
        }
    }

    async fn served(&self, object: &Object, patience: Duration) -> ApiResult<Arc<Resource>> {
        let (mut backoff, waiting) = (Backoff::within(patience), self.events.waiting());
        let kind = format!("{} of {}", object.kind(), object.api_version());
        loop {
            match self.resolve_version(object.api_version(), object.kind()).await? {
                Some(resource) => return Ok(resource),
                None if backoff.is_over() => {
                    return Err(ApiError::new(
                        404,
                        format!("the server does not serve the kind {kind}: is its CRD installed?"),
                    ));
                }
                None => waiting.show(format!("the kind {kind} to be served")),
            }
            backoff.pause().await;
        }
    }

    fn prepare(&self, object: &mut Object, resource: &Resource) {
        if !resource.is_namespaced {
            object["metadata"].as_object_mut().map(|metadata| metadata.remove("namespace"));
        } else if object.namespace().is_empty() {
            object["metadata"]["namespace"] = self.endpoint().default_namespace().into();
        }
        // The server turns `stringData` into `data` that nobody owns, so a removed key would stay for good.
        if object.is("", "Secret")
            && object["stringData"].is_object()
            && (object["data"].is_object() || object["data"].is_null())
        {
            let plain: Option<BTreeMap<String, String>> =
                serde_json::from_value(object["stringData"].clone()).ok();
            let Some(plain) = plain else { return };
            let mut data = object["data"].as_object().cloned().unwrap_or_default();
            data.extend(
                plain.into_iter().map(|(key, value)| (key, Value::from(BASE64_STANDARD.encode(value)))),
            );
            object["data"] = data.into();
            object.as_object_mut().map(|fields| fields.remove("stringData"));
        }
    }
}

/// A 422 alone is not enough: a plain invalid object gets one too, and must never be deleted for it.
fn is_immutable(error: &ApiError) -> bool {
    error.code == 422 && error.causes.iter().any(|cause| IMMUTABLE.iter().any(|words| cause.contains(words)))
}

fn summarize(mut failures: Vec<Error>, unapplied: usize, total: usize) -> Result<()> {
    failures.sort_by(|a, b| a.message.cmp(&b.message));
    match failures.as_slice() {
        [] => Ok(()),
        [only] if unapplied == 1 => Err(only.clone()),
        [first, ..] => {
            let lines = text::listing(failures.iter().map(|failure| failure.message.clone()).collect());
            Err(Error::new(first.class, format!("{unapplied} of {total} objects were not applied\n{lines}")))
        }
    }
}
