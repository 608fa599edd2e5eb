//! Deleting, in the reverse order of what depends on what, and waiting until the objects are gone.
//! No finalizer is ever removed: that would orphan whatever it guards.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use http::Method;
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::access::says_absent;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::cluster::transport::request::{Backoff, DEFAULT_PATIENCE, Request};
use crate::cluster::{CONCURRENCY, Cluster, DEFAULT_TIMEOUT, Goal, Selection};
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
    /// Returns the objects as they were. What is proven absent counts as deleted.
    pub async fn delete(&self, selection: &Selection, options: &DeleteOptions) -> Result<Vec<Object>> {
        let deadline = Instant::now() + options.timeout;
        let late = |_| {
            let (endpoint, timeout) = (self.endpoint(), text::duration(options.timeout));
            Error::harness(format!("deleting {selection}: {endpoint} has not answered within {timeout}"))
        };
        let end = self.last_moment(deadline);
        let objects = timeout_at(end, self.list(selection)).await.map_err(late)??;
        let mut phases = BTreeMap::<Phase, Vec<&Object>>::new();
        objects.iter().for_each(|object| phases.entry(Phase::of(object)).or_default().push(object));
        for phase in phases.into_values() {
            let deletes = stream::iter(&phase).map(async |object| {
                self.delete_object(object, options).await.map_err(|error| error.within(object.id()))
            });
            timeout_at(end, deletes.buffer_unordered(CONCURRENCY).try_collect::<()>())
                .await
                .map_err(late)??;
            if options.wait && !self.is_dry_run {
                let goal = Goal::Deleted(phase.iter().map(|object| object.uid().into()).collect());
                let left = deadline.saturating_duration_since(Instant::now()).as_secs_f64().ceil();
                self.wait(&Selection::of(phase), &goal, Duration::from_secs_f64(left)).await?;
            }
        }
        Ok(objects)
    }

    /// Asks again for as long as a disruption budget refuses.
    pub async fn evict(&self, pod: &Object, patience: Duration) -> Result<()> {
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": pod.namespace(), "name": pod.name()},
            "deleteOptions": {"preconditions": {"uid": pod.uid()}},
        });
        let request = Request::new(Method::POST, format!("{}/eviction", self.path_of(pod).await?));
        match self.send(&request.body("application/json", &eviction).patience(patience)).await {
            Err(error) if error.code == 429 => Err(Error::lab(error.message).within(pod.id())),
            answer => Ok(answer.map(drop)?),
        }
    }

    async fn delete_object(&self, object: &Object, options: &DeleteOptions) -> Result<()> {
        // A plan asks nothing: admission may refuse today what it will allow once earlier steps have run.
        if self.is_dry_run {
            lock(&self.shared.planned_away).insert(object.uid().into());
        } else {
            self.send_delete(object, options).await?;
        }
        self.report(&object.id(), Action::Deleted, String::new);
        Ok(())
    }

    async fn send_delete(&self, object: &Object, options: &DeleteOptions) -> Result<()> {
        // The UID keeps a retry from hitting a successor of the same name.
        let body = json!({
            "propagationPolicy": "Background",
            "gracePeriodSeconds": options.grace_seconds,
            "preconditions": {"uid": object.uid()},
        });
        let mut backoff = Backoff::within(DEFAULT_PATIENCE);
        loop {
            let sent = async {
                let request = Request::new(Method::DELETE, self.path_of(object).await?);
                self.send(&request.body("application/json", &body)).await
            };
            let error = match sent.await {
                Err(error) if says_absent(&error, object.name()) => return Ok(()),
                Err(error) if matches!(error.code, 404 | 409) => error,
                answer => return Ok(answer.map(drop)?),
            };
            // A successor gives a conflict, and a kind that has gone a bare 404. But so do other things.
            let live = self.list(&Selection::of([object])).await?;
            if !live.iter().any(|live| live.uid() == object.uid() && !live.is_deleting()) {
                return Ok(());
            }
            if backoff.is_over() {
                return Err(Error::harness(format!(
                    "it is still there, and its delete gets: {}",
                    error.message
                )));
            }
            backoff.pause().await;
        }
    }
}
