//! The writes that bring one object to its manifest.

use http::Method;
use serde_json::{Map, Value, json};

use super::unchanged::is_unchanged;
use super::{ApplyOptions, REPAIR_MANAGER};
use crate::cluster::Cluster;
use crate::cluster::objects::access::received;
use crate::cluster::transport::api_error::{ApiError, ApiResult};
use crate::cluster::transport::request::{Backoff, Request};
use crate::manifest::Object;

/// What the API server says of a field that only a new object can change.
const IMMUTABLE: [&str; 4] = [
    "is immutable",
    "cannot change roleRef",
    "may not change once set",
    "updates to statefulset spec for fields",
];

/// A controller may write between a read and the write that rests on it.
const ATTEMPTS: usize = 8;

pub struct Target<'a> {
    pub cluster: &'a Cluster,
    pub options: &'a ApplyOptions,
    pub manifest: &'a Object,
    pub path: &'a str,
}

pub struct Applied {
    pub object: Object,
    pub is_new: bool,
    pub is_repeat: bool,
}

impl Applied {
    pub fn predicted(object: Object) -> Self {
        Self { object, is_new: false, is_repeat: false }
    }
}

impl Target<'_> {
    /// `live` is the object as it was read, if it exists.
    pub async fn converge(&self, live: Option<&Object>) -> ApiResult<Applied> {
        let Some(live) = live else { return self.send(self.cluster, self.manifest).await };
        let (mut outcome, mut backoff) = (self.update(live).await, Backoff::within(self.options.patience));
        for _ in 1..ATTEMPTS {
            if !outcome.as_ref().is_err_and(is_outdated) {
                break;
            }
            backoff.pause().await;
            outcome = self.update(&self.read().await?).await;
        }
        outcome
    }

    async fn update(&self, live: &Object) -> ApiResult<Applied> {
        let ownership = self.adopt(live).await?;
        if ownership.is_settled() && is_unchanged(live, self.manifest, &self.options.field_manager) {
            return Ok(Applied::predicted(live.clone()));
        }
        match self.send(self.cluster, self.manifest).await {
            // A dry run cannot adopt first, so its answer still has what the real apply would remove.
            Ok(applied) if self.cluster.is_dry_run && !ownership.is_settled() => {
                let pruned = ownership.without_dropped(&applied.object);
                self.overwrite(self.cluster, live, &pruned).await.map(Applied::predicted)
            }
            Err(error) if error.code == 422 && self.options.force && !is_immutable(&error) => {
                let repaired = self.repair().await?.ok_or(error)?;
                if self.cluster.is_dry_run {
                    return Ok(Applied::predicted(repaired));
                }
                self.adopt(&repaired).await?;
                self.send(self.cluster, self.manifest).await
            }
            answer => answer,
        }
    }

    pub async fn read(&self) -> ApiResult<Object> {
        self.cluster.fetch(&Request::get(self.path.into())).await
    }

    /// One server-side apply.
    pub async fn send(&self, through: &Cluster, manifest: &Value) -> ApiResult<Applied> {
        let request = Request::new(Method::PATCH, self.path.into())
            .body("application/apply-patch+yaml", manifest)
            .query("force", self.options.force)
            .query("fieldValidation", "Strict");
        let answer = through.send(&through.gated(request, &self.options.field_manager)).await?;
        Ok(Applied {
            object: received(answer.json()?),
            is_new: answer.code == 201,
            is_repeat: answer.is_repeat,
        })
    }

    /// Turns `live` into `wanted`. The real write is refused if another has come between.
    pub async fn overwrite(&self, through: &Cluster, live: &Object, wanted: &Object) -> ApiResult<Object> {
        let mut patch = merge_patch(live, wanted);
        let version = Some(live.resource_version()).filter(|_| !through.is_dry_run);
        json_patch::merge(
            &mut patch,
            &json!({"metadata": {"managedFields": null, "resourceVersion": version}}),
        );
        self.merge(through, &patch).await
    }

    pub async fn merge(&self, through: &Cluster, patch: &Value) -> ApiResult<Object> {
        let request =
            Request::new(Method::PATCH, self.path.into()).body("application/merge-patch+json", patch);
        through.fetch(&through.gated(request, REPAIR_MANAGER)).await
    }
}

/// A 422 alone is not enough: a plain invalid object gets one too, and must never be deleted for it.
pub fn is_immutable(error: &ApiError) -> bool {
    error.code == 422
        && error.causes.iter().any(|cause| IMMUTABLE.iter().any(|words| cause.message.contains(words)))
}

/// A conflict over the version, and not over who owns a field.
fn is_outdated(error: &ApiError) -> bool {
    error.code == 409 && error.causes.is_empty()
}

fn merge_patch(from: &Value, to: &Value) -> Value {
    let (Some(from), Some(to)) = (from.as_object(), to.as_object()) else { return to.clone() };
    let mut patch: Map<_, _> =
        from.keys().filter(|name| !to.contains_key(*name)).map(|name| (name.clone(), Value::Null)).collect();
    for (name, field) in to.iter().filter(|(name, field)| from.get(*name) != Some(*field)) {
        patch.insert(name.clone(), merge_patch(from.get(name).unwrap_or(&Value::Null), field));
    }
    patch.into()
}
