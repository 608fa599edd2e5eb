//! Deleting, in the reverse order of what depends on what, and waiting until the objects are gone.
//! No finalizer is ever removed: that would orphan whatever it guards.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};
use http::Method;
use serde_json::json;

use super::request::Request;
use super::{CONCURRENCY, Cluster, DEFAULT_TIMEOUT, Goal, Selection};
use crate::error::{Error, Result};
use crate::event::{Action, lock};
use crate::manifest::Object;
use crate::readiness::{self, flux};

pub struct DeleteOptions {
    pub wait: bool,
    pub timeout: Duration,
    pub grace_seconds: Option<u32>,
}

impl Default for DeleteOptions {
    fn default() -> Self {
        Self { wait: true, timeout: DEFAULT_TIMEOUT, grace_seconds: None }
    }
}

/// Each is gone before the next begins, so that an operator outlives the objects it has to finalize.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    CustomResources,
    /// Flux uninstalls with the sources, accounts and Secrets that the next phase removes.
    Releases,
    Rest,
    NamespacesAndDefinitions,
}

impl Phase {
    fn of(object: &Object) -> Self {
        match (object.group(), object.kind()) {
            ("", "Namespace") | ("apiextensions.k8s.io", _) => Self::NamespacesAndDefinitions,
            (group, "HelmRelease" | "Kustomization" | "ResourceSet") if flux::is_flux(group) => {
                Self::Releases
            }
            (group, _) if readiness::is_builtin(group) || flux::is_flux(group) => Self::Rest,
            _ => Self::CustomResources,
        }
    }
}

impl Cluster {
    /// Returns the objects as they were. A missing object or kind counts as deleted.
    pub async fn delete(&self, selection: &Selection, options: &DeleteOptions) -> Result<Vec<Object>> {
        let deadline = Instant::now() + options.timeout;
        let objects = self.list(selection).await?;
        let mut phases = BTreeMap::<Phase, Vec<&Object>>::new();
        objects.iter().for_each(|object| phases.entry(Phase::of(object)).or_default().push(object));
        for phase in phases.into_values() {
            let deletes = stream::iter(&phase).map(async |object| {
                self.delete_object(object, options).await.map_err(|error| error.within(object.id()))
            });
            deletes.buffer_unordered(CONCURRENCY).try_collect::<()>().await?;
            if options.wait && !self.is_dry_run {
                let goal = Goal::Deleted(phase.iter().map(|object| object.uid().into()).collect());
                let left = deadline.saturating_duration_since(Instant::now()).as_secs_f64().ceil();
                self.wait(&Selection::of(phase), &goal, Duration::from_secs_f64(left)).await?;
            }
        }
        Ok(objects)
    }

    async fn delete_object(&self, object: &Object, options: &DeleteOptions) -> Result<()> {
        // A plan asks nothing: admission may refuse today what it will allow once earlier steps have run.
        if self.is_dry_run {
            lock(&self.shared.planned_away).insert(object.uid().into());
        } else {
            // The UID keeps a retry from hitting a successor of the same name.
            let body = json!({
                "propagationPolicy": "Background",
                "gracePeriodSeconds": options.grace_seconds,
                "preconditions": {"uid": object.uid()},
            });
            let sent = async {
                let request = Request::new(Method::DELETE, self.path_of(object).await?);
                self.send(&request.body("application/json", &body)).await
            };
            if let Some(error) = sent.await.err().filter(|error| !matches!(error.code, 404 | 409)) {
                return Err(Error::from(error));
            }
        }
        self.report(&object.id(), Action::Deleted, String::new);
        Ok(())
    }
}
