//! What an object does not say about itself: its source, its storage class, its CRD, and how it ended.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::feed::FeedKey;
use super::view::{Sight, View};
use crate::base::error::Result;
use crate::cluster::objects::selection::Source;
use crate::cluster::transport::request::{Backoff, Request};
use crate::cluster::{Cluster, KindName, LabelSelector, Subject};
use crate::manifest::{Object, ObjectId};
use crate::readiness::{self, State, Status, flux};

/// How long the server has to answer once a timeout has run out. So even a timeout of zero gets to look once.
pub const LAST_LOOK: Duration = Duration::from_secs(5);

/// A controller writes an event a moment after what it tells of.
const EVENT_DELAY: Duration = Duration::from_secs(3);

/// The reasons of the event with which the Job controller gives a Job up.
const JOB_FAILURES: [&str; 5] = [
    "BackoffLimitExceeded",
    "DeadlineExceeded",
    "PodFailurePolicy",
    "FailedIndexes",
    "MaxFailedIndexesExceeded",
];

pub struct Circumstances<'a> {
    cluster: &'a Cluster,
    pub view: View,
    /// Set by a look-up whose answer is still to come.
    pub is_loading: bool,
    /// By kind: whether its CRD leaves no room for a status.
    statusless: HashMap<KindName, bool>,
    /// By UID: a Job that has gone, with the outcome that its events tell.
    ended: HashMap<String, Arc<Object>>,
    /// Examples of the kinds, and the Jobs, that [`Self::learn`] is to ask about.
    open_kinds: HashMap<KindName, Arc<Object>>,
    open_jobs: Vec<Arc<Object>>,
}

impl<'a> Circumstances<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let (statusless, ended, open_kinds, open_jobs) = Default::default();
        Self {
            cluster,
            view: View::new(cluster),
            is_loading: false,
            statusless,
            ended,
            open_kinds,
            open_jobs,
        }
    }

    /// Corrects `own`, the verdict of a built-in rule that saw only the object.
    pub fn reconsider(&mut self, subject: &Subject, object: &Arc<Object>, own: Status) -> Status {
        if own.state != State::Pending {
            let mut is_loading = false;
            let status = flux::beside_source(object, own, &mut |id| self.find(id, &mut is_loading));
            self.is_loading |= is_loading;
            if is_loading { Status::pending("its source has not been read yet") } else { status }
        } else if object.is_deleting() {
            own
        } else if object.is("", "PersistentVolumeClaim") {
            self.unused_claim(subject, object).unwrap_or(own)
        } else if readiness::judged_by_convention(object) {
            self.without_rule(object, own)
        } else {
            own
        }
    }

    /// The failure of a pending Flux object that waits for one that will never be ready.
    pub fn hopeless(&mut self, object: &Object) -> Option<Status> {
        let mut is_loading = false;
        flux::hopeless(object, &mut |id| self.find(id, &mut is_loading)).filter(|_| !is_loading)
    }

    /// The last state of an object that has gone. A TTL may remove a Job before anybody has seen it end.
    pub fn last_state(&mut self, last_seen: Arc<Object>) -> Arc<Object> {
        if !last_seen.is("batch", "Job") || readiness::outcome(&last_seen).is_some() {
            return last_seen;
        }
        self.ended.get(last_seen.uid()).cloned().unwrap_or_else(|| {
            self.open_jobs.push(last_seen.clone());
            last_seen
        })
    }

    /// Answers the questions that judging has raised. Returns whether there were any, so that it is done again.
    pub async fn learn(&mut self) -> bool {
        let cluster = &self.cluster.silent();
        let kinds = self.open_kinds.drain().map(async |(kind, example)| {
            (kind, matches!(timeout(LAST_LOOK, cluster.is_statusless(&example)).await, Ok(Ok(true))))
        });
        let jobs = self.open_jobs.drain(..).map(async |job| {
            let mut ended = Object::clone(&job);
            if let Ok(Ok(Some(condition))) = timeout(LAST_LOOK, cluster.told_outcome(&job)).await {
                ended["status"] = json!({"conditions": [condition]});
            }
            (job.uid().to_string(), Arc::new(ended))
        });
        let (kinds, jobs) = futures::join!(join_all(kinds), join_all(jobs));
        let has_learnt = !(kinds.is_empty() && jobs.is_empty());
        self.statusless.extend(kinds);
        self.ended.extend(jobs);
        has_learnt
    }

    /// A claim that binds only for a pod, and has none. An apply has done all it can; who names it wants it bound.
    fn unused_claim(&mut self, subject: &Subject, claim: &Object) -> Option<Status> {
        let class = claim.text("/spec/storageClassName");
        let is_under_way = !claim.text("/spec/volumeName").is_empty()
            || !claim.text("/metadata/annotations/volume.kubernetes.io~1selected-node").is_empty();
        if class.is_empty() || is_under_way {
            return None;
        }
        let mut is_loading = false;
        let found = self.find(&ObjectId::new("storage.k8s.io", "StorageClass", "", class), &mut is_loading);
        self.is_loading |= is_loading;
        found.filter(|class| class.text("/volumeBindingMode") == "WaitForFirstConsumer")?;

        let pods = Subject::pods(claim.namespace(), LabelSelector::default());
        let key = FeedKey { kind: pods.kind.clone(), namespace: Some(claim.namespace().into()), part: None };
        let mirror = self.view.mirror(&key);
        self.is_loading |= mirror.sight.is_awaited();
        let mounts_it = |pod: &Arc<Object>| {
            let is_claim = |volume: &Value| volume["persistentVolumeClaim"]["claimName"] == claim.name();
            readiness::outcome(pod).is_none() && pod.items("/spec/volumes").iter().any(is_claim)
        };
        let mode = format!("its class {class} binds for the first pod (WaitForFirstConsumer)");
        Some(match mirror.present(&pods, claim.namespace()).into_iter().find(mounts_it) {
            Some(pod) => Status::pending(format!("{mode}, and {} has no node yet", pod.id())),
            None if !matches!(mirror.sight, Sight::Current) => Status::pending(mode),
            None => {
                let state =
                    if matches!(subject.source, Source::Applied(_)) { State::Ready } else { State::Pending };
                Status::new(state, format!("{mode}, and no pod uses it"))
            }
        })
    }

    /// A pending custom resource that only the conventions can judge.
    fn without_rule(&mut self, object: &Arc<Object>, own: Status) -> Status {
        let is_blank = object["status"].as_object().is_none_or(|status| status.is_empty());
        let kind = KindName::exact(object.group(), object.kind());
        match self.statusless.get(&kind) {
            Some(true) => return Status::ready("it exists, and its CRD has no status"),
            None if is_blank => drop(self.open_kinds.insert(kind, object.clone())),
            _ => {}
        }
        if !(readiness::lacks_verdict(object) || (is_blank && self.view.is_last_look)) {
            return own;
        }
        Status::pending(format!(
            "{}; labrig has no rule for this kind, and a script declares one with readiness_rule({:?}, |object| ...)",
            own.reason,
            object.kind()
        ))
    }

    /// Looks up an object outside the selection, and follows it from then on.
    fn find(&mut self, id: &ObjectId, is_loading: &mut bool) -> Option<Arc<Object>> {
        let subject = Subject::from(id);
        let mut key = FeedKey { kind: subject.kind.clone(), namespace: None, part: None };
        if !self.view.follows(&key) && !id.namespace.is_empty() {
            key.namespace = Some(id.namespace.clone());
        }
        let mirror = self.view.mirror(&key);
        *is_loading |= mirror.sight.is_awaited();
        mirror.present(&subject, self.cluster.endpoint().default_namespace()).pop()
    }
}

impl Cluster {
    /// Whether the server would drop any status that a controller wrote to an object of this kind.
    async fn is_statusless(&self, example: &Object) -> Result<bool> {
        let resource = self.resolve_version(example.api_version(), example.kind()).await?;
        let Some(resource) = resource.filter(|resource| !resource.has_status_subresource) else {
            return Ok(false);
        };
        let name = format!("{}.{}", resource.plural, resource.group);
        let id = ObjectId::new("apiextensions.k8s.io", "CustomResourceDefinition", "", &name);
        let definition = self.get(&Subject::from(&id).into()).await?;
        let has_room = |version: &Value| {
            let schema = &version["schema"]["openAPIV3Schema"];
            schema["properties"].get("status").is_some()
                || schema["x-kubernetes-preserve-unknown-fields"] == true
        };
        Ok(!definition.flag("/spec/preserveUnknownFields")
            && !definition.items("/spec/versions").iter().any(has_room))
    }

    /// The condition with which a Job that has gone ended, by the Job controller's event.
    async fn told_outcome(&self, job: &Object) -> Result<Option<Value>> {
        let request = Request::get(format!("/api/v1/namespaces/{}/events", job.namespace()))
            .query("fieldSelector", format!("involvedObject.uid={}", job.uid()));
        let as_condition = |event: &Value| {
            let name = match event["reason"].as_str()? {
                "Completed" => "Complete",
                reason if JOB_FAILURES.contains(&reason) => "Failed",
                _ => return None,
            };
            Some(
                json!({"type": name, "status": "True", "reason": event["reason"], "message": event["message"]}),
            )
        };
        let has_ttl = job.int("/spec/ttlSecondsAfterFinished").is_some();
        let mut backoff = Backoff::within(if has_ttl { EVENT_DELAY } else { Duration::ZERO });
        loop {
            match self.fetch(&request).await?.items("/items").iter().find_map(as_condition) {
                None if !backoff.is_over() => backoff.pause().await,
                told => return Ok(told),
            }
        }
    }
}
