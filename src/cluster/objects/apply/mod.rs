//! Server-side apply of a set of objects: phase by phase, and within a phase at once.

mod adopt;
mod fields;
mod forecast;
mod order;
mod prepare;
mod read_ahead;
mod repair;
mod target;
mod unchanged;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(in crate::cluster) use forecast::Forecast;
use futures::{StreamExt, stream};
use http::Method;
use order::Phase;
use target::{Applied, Target, is_immutable};

use super::discovery::Resource;
use super::inventory;
use crate::base::error::{Error, Result, Stop};
use crate::base::text;
use crate::cluster::transport::api_error::{ApiError, ApiResult, found};
use crate::cluster::transport::deadline::Deadline;
use crate::cluster::transport::request::{Backoff, DEFAULT_PATIENCE, Request};
use crate::cluster::{CONCURRENCY, Cluster, DeleteOptions, Goal, Recorder, Selection};
use crate::event::{Action, Fact, lock, secrets};
use crate::manifest::{Object, diff, fingerprint};
use crate::readiness;

const DEFAULT_MANAGER: &str = "labrig";
/// For the writes that clear the way for an apply.
const REPAIR_MANAGER: &str = "labrig-repair";

/// What each applied object adds to the deadline, so that a long apply has retries left at its end.
const TIME_PER_OBJECT: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct ApplyOptions {
    /// Take back fields that someone else has changed, and remove those that rule the manifest out.
    pub force: bool,
    /// Delete and create an object whose immutable field differs.
    pub replace: bool,
    /// One deadline for all retries: of the server, an unserved kind or an unreachable webhook.
    pub patience: Duration,
    pub field_manager: String,
    /// The namespace of every object, in place of the context's. One that names another is refused.
    pub namespace: Option<String>,
    /// Whether other steps may come before it, which a plan does not take.
    pub is_step: bool,
    pub recorder: Option<Recorder>,
    /// Whether the run keeps a record of what it has tested.
    pub takes_fingerprints: bool,
}

impl Default for ApplyOptions {
    fn default() -> Self {
        Self {
            force: true,
            replace: false,
            patience: DEFAULT_PATIENCE,
            field_manager: DEFAULT_MANAGER.into(),
            namespace: None,
            is_step: false,
            recorder: None,
            takes_fingerprints: false,
        }
    }
}

/// One apply under way.
struct Applying<'a> {
    cluster: &'a Cluster,
    options: &'a ApplyOptions,
    deadline: Deadline,
    /// Whether it waits for what the server lacks. A plan does not, since nothing is going to come.
    waits: bool,
    /// Whether an earlier step of the plan starts software.
    follows_software: bool,
    /// By kind. Other kinds go on: the webhook's own server may be among them.
    dead_webhooks: Mutex<HashMap<String, ApiError>>,
    /// The objects of a plan that the server could not try.
    unchecked: AtomicUsize,
    fingerprints: Mutex<Vec<Fact>>,
}

struct Failure {
    place: usize,
    manifest: Object,
    error: Error,
}

impl Cluster {
    /// Returns what was applied, to wait on. An object that fails does not stop the others, unless
    /// it is a Namespace or a CRD; only the webhook configurations are then left out.
    pub async fn apply(&self, objects: Vec<Object>, options: &ApplyOptions) -> Result<Selection> {
        objects.iter().for_each(|object| secrets::register_object(object));
        let applying = Applying::new(self, options);
        let applied = applying.deadline.cover(Box::pin(applying.all(objects))).await;
        self.events.tested(std::mem::take(&mut lock(&applying.fingerprints)));
        applied
    }

    /// Dry-runs each object once its kind and webhooks answer, and returns why any was rejected.
    pub async fn rejections(&self, objects: Vec<Object>, patience: Duration) -> Result<Vec<String>> {
        let (probe, options) = (self.clone().dry_run(), ApplyOptions { patience, ..Default::default() });
        let applying = Applying { waits: true, ..Applying::new(&probe, &options) };
        let mut rejections = Vec::new();
        for manifest in &objects {
            let tried = async {
                let resource = applying.served(manifest).await?;
                let mut object = applying.prepared(manifest, &resource);
                applying.converge(&mut object, None, &resource, prepare::is_saved(manifest)).await
            };
            if let Err(refusal) = applying.deadline.cover(Box::pin(tried)).await {
                let is_rejection = refusal.is_rejection();
                let error = Error::from(refusal).within(manifest.id());
                if !is_rejection {
                    return Err(error);
                }
                rejections.push(error.message);
            }
        }
        Ok(rejections)
    }
}

impl<'a> Applying<'a> {
    fn new(cluster: &'a Cluster, options: &'a ApplyOptions) -> Self {
        Self {
            cluster,
            options,
            deadline: Deadline::after(options.patience),
            waits: !cluster.is_dry_run,
            follows_software: cluster.shared.forecast.runs_software(),
            dead_webhooks: Mutex::default(),
            unchecked: AtomicUsize::new(0),
            fingerprints: Mutex::default(),
        }
    }

    async fn all(&self, manifests: Vec<Object>) -> Result<Selection> {
        let manifests = self.cluster.distinct(manifests, self.options.namespace.as_deref()).await?;
        let (total, mut applied, mut failures) = (manifests.len(), Selection::default(), Vec::new());
        if let Some(recorder) = self.recorder() {
            recorder.inventory.refresh(self.cluster).await?;
        }
        let mut phases = order::in_phases(manifests);
        let [foundations, webhooks] = [Phase::NamespacesAndDefinitions, Phase::Webhooks]
            .map(|phase| Vec::from_iter(phases.remove(&phase)));
        for stage in [foundations, phases.into_values().collect(), webhooks] {
            let applied_before = applied.0.len();
            for phase in stage {
                failures.extend(self.at_once(phase, &mut applied).await?);
            }
            // A webhook may want to see an object that came earlier in the input, and was under way.
            if applied.0.len() > applied_before {
                failures.sort_by_key(|failure: &Failure| failure.place);
                let denied: Vec<_> =
                    failures.extract_if(.., |failure| failure.error.message.contains(" denied ")).collect();
                for Failure { place, manifest, .. } in denied {
                    failures.extend(self.at_once(vec![(place, manifest)], &mut applied).await?);
                }
            }
            let saved = self.save_inventory().await;
            summarize(std::mem::take(&mut failures), total - applied.0.len(), total).and(saved)?;
        }
        if let unchecked @ 1.. = self.unchecked.load(Ordering::Relaxed) {
            let objects = text::count(unchecked, "object");
            self.cluster.events.note(format!(
                "the server could not check {objects}, for want of what the plan has yet to make"
            ));
        }
        Ok(applied)
    }

    /// Returns once new CRDs are established.
    async fn at_once(&self, phase: Vec<(usize, Object)>, applied: &mut Selection) -> Result<Vec<Failure>> {
        let mut known = self.cluster.read_ahead(&phase, self.namespace()).await;
        if let Some(recorder) = self.recorder_of_writes().filter(|_| known.values().any(Option::is_none)) {
            // Their intents go into the inventory in one write.
            for (_, manifest) in phase.iter().filter(|(_, it)| matches!(known.get(&it.id()), Some(None))) {
                recorder.intend(self.prepared(manifest, &*self.served(manifest).await?).id());
            }
            self.save_inventory().await?;
        }
        let results = stream::iter(phase).map(|(place, manifest)| {
            let known = known.remove(&manifest.id());
            async move {
                let outcome = self.one(&manifest, known).await;
                outcome.map_err(|error| Failure { place, error: error.within(manifest.id()), manifest })
            }
        });
        let (mut results, mut failures, mut new_kinds) =
            (results.buffer_unordered(CONCURRENCY), vec![], vec![]);
        while let Some(result) = results.next().await {
            match result {
                Ok(object) => {
                    self.deadline.extend(TIME_PER_OBJECT);
                    applied.0.push(crate::cluster::Subject::applied(&object));
                    if object.kind() == "CustomResourceDefinition" && !readiness::judge(&object).is_ready() {
                        new_kinds.push(object);
                    }
                }
                Err(failure) => failures.push(failure),
            }
        }
        if !new_kinds.is_empty() && failures.is_empty() {
            self.save_inventory().await?;
            let (waiting, silent) = (self.cluster.events.waiting(), self.cluster.silent());
            waiting.show(format!("{} to be established", text::count(new_kinds.len(), "CRD")));
            let (new_kinds, timeout) =
                (Selection::of(&new_kinds), self.options.patience.max(DEFAULT_PATIENCE));
            self.deadline.set_aside(silent.wait(&new_kinds, &Goal::Ready, timeout)).await?;
        }
        Ok(failures)
    }

    /// `known` is the live object, if it has been looked for.
    async fn one(&self, manifest: &Object, known: Option<Option<Object>>) -> Result<Object> {
        let resource = match self.served(manifest).await {
            Err(lack) if !self.waits && lack.is_not_found() => {
                let mut object = manifest.clone();
                if let Some(namespace) = self.options.namespace.as_deref() {
                    object["metadata"]["namespace"] = namespace.into();
                }
                let is_mistake = readiness::is_builtin(manifest.group());
                return self.foreseen(object, lack, is_mistake);
            }
            resource => resource?,
        };
        let mut object = self.prepared(manifest, &resource);
        if self.options.takes_fingerprints && !self.cluster.is_dry_run {
            lock(&self.fingerprints).push(fingerprint(&object));
        }
        let live = match known {
            Some(live) => live,
            None => found(
                self.cluster.fetch(&Request::get(resource.path(object.namespace(), object.name())?)).await,
            )?,
        };
        if let Some(live) = &live {
            if live.is_deleting() {
                self.cluster
                    .events
                    .warn(format!("{} is being deleted, and will be gone though it is applied", live.id()));
            }
            inventory::keep_mark(live, &mut object);
        } else if let Some(recorder) = self.recorder_of_writes() {
            recorder.announce(self.cluster, &mut object).await?;
        }
        let outcome = self.converge(&mut object, live.as_ref(), &resource, prepare::is_saved(manifest)).await;
        let (after, action) = match (outcome, &live) {
            (Ok(after), None) => (after, Action::Created),
            (Ok(after), Some(live)) => {
                let was_written =
                    self.cluster.is_dry_run || live.resource_version() != after.object.resource_version();
                let is_changed = was_written && diff::differs(live, &after.object);
                (after, if is_changed { Action::Configured } else { Action::Unchanged })
            }
            (Err(lack), None) if !self.waits && is_lack(&lack) => return self.foreseen(object, lack, false),
            (Err(error), Some(live)) if self.options.replace && is_immutable(&error) => {
                (self.replace(live, object, &resource).await?, Action::Replaced)
            }
            (Err(error), _) => return Err(error.into()),
        };
        if let Some(recorder) = self.recorder_of_writes() {
            recorder.record(
                live.as_ref(),
                &after.object,
                after.is_new || (live.is_none() && after.is_repeat),
            );
        }
        Ok(self.reported(live.as_ref(), after.object, action))
    }

    /// Applies one object as soon as the server has what it needs.
    async fn converge(
        &self,
        object: &mut Object,
        live: Option<&Object>,
        resource: &Resource,
        is_saved: bool,
    ) -> ApiResult<Applied> {
        if let Some(error) = lock(&self.dead_webhooks).get(object.kind()) {
            return Err(error.of_an_earlier_request());
        }
        let (cluster, options, path) =
            (self.cluster, self.options, resource.path(object.namespace(), object.name())?);
        let (mut backoff, waiting) = (Backoff::until(self.deadline.clone()), cluster.events.waiting());
        loop {
            let outcome = Target { cluster, options, manifest: object, path: &path }.converge(live).await;
            let Err(error) = outcome else { return outcome };
            // Nothing but this apply was going to make the namespace, and it has had its turn.
            let may_come = is_lack(&error) && !error.message.starts_with("namespaces ");
            if may_come && self.waits && !backoff.is_over() {
                waiting.show(format!("an answer other than: {}", error.message));
                backoff.pause().await;
            } else if !(is_saved && prepare::give_up_assigned(object, &error)) {
                if error.is_webhook_down() {
                    lock(&self.dead_webhooks).insert(object.kind().into(), error.clone());
                }
                return Err(error);
            }
        }
    }

    /// In a plan: a new object that the server could not try, for `lack` of something.
    fn foreseen(&self, object: Object, lack: ApiError, is_mistake: bool) -> Result<Object> {
        if self.cluster.shared.exists {
            let may_come = self.options.is_step && !is_mistake;
            match self.cluster.shared.forecast.brings(&object, &lack) || (may_come && self.follows_software) {
                true => self.unchecked.fetch_add(1, Ordering::Relaxed),
                // A step that the plan has only listed, such as a command, may bring it.
                false if may_come => return Err(Error::new(Stop::Unknown, lack.message)),
                false => return Err(lack.into()),
            };
        }
        Ok(self.reported(None, object, Action::Created))
    }

    async fn replace(&self, live: &Object, mut object: Object, resource: &Resource) -> Result<Applied> {
        // Validation comes before the name is looked up, so "already exists" proves that the new object is valid.
        let create = Request::new(Method::POST, resource.collection(Some(object.namespace()))?);
        let trial = create
            .body("application/json", &object)
            .query("dryRun", "All")
            .query("fieldValidation", "Strict");
        if let Some(error) = self.cluster.send(&trial).await.err().filter(|error| error.code != 409) {
            return Err(error.into());
        }
        if self.cluster.is_dry_run {
            return Ok(Applied::predicted(object));
        }
        let (silent, old) = (self.cluster.silent(), Selection::of([live]));
        self.deadline.set_aside(silent.delete(&old, &DeleteOptions::default())).await?;
        // Now that the old one is gone, the new one has the whole patience, whatever has become of the others.
        let anew = Applying::new(self.cluster, self.options);
        let created = async {
            if let Some(recorder) = self.recorder() {
                recorder.announce(self.cluster, &mut object).await?;
            }
            Ok(anew.converge(&mut object, None, resource, false).await?)
        };
        anew.deadline.cover(Box::pin(created)).await
    }

    async fn served(&self, object: &Object) -> ApiResult<Arc<Resource>> {
        let (mut backoff, waiting) = (Backoff::until(self.deadline.clone()), self.cluster.events.waiting());
        let kind = format!("{} of {}", object.kind(), object.api_version());
        loop {
            match self.cluster.resolve_version(object.api_version(), object.kind()).await? {
                Some(resource) => return Ok(resource),
                None if !self.waits || backoff.is_over() => {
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

    /// What stays unsaved is still told by its mark.
    async fn save_inventory(&self) -> Result<()> {
        match self.recorder() {
            Some(recorder) => recorder.inventory.save(self.cluster).await,
            None => Ok(()),
        }
    }

    fn namespace(&self) -> &str {
        self.options.namespace.as_deref().unwrap_or(self.cluster.endpoint().default_namespace())
    }

    fn prepared(&self, manifest: &Object, resource: &Resource) -> Object {
        prepare::prepared(manifest, resource, self.namespace())
    }

    fn recorder(&self) -> Option<&Recorder> {
        self.options.recorder.as_ref()
    }

    fn recorder_of_writes(&self) -> Option<&Recorder> {
        self.recorder().filter(|_| !self.cluster.is_dry_run)
    }

    fn reported(&self, before: Option<&Object>, after: Object, action: Action) -> Object {
        if self.cluster.is_dry_run && action != Action::Unchanged {
            self.cluster.shared.forecast.add(&after);
        }
        self.recorder().into_iter().for_each(|recorder| recorder.keep(&after.id()));
        self.cluster.report(&after.id(), action, || diff::unified(before, &after));
        after
    }
}

/// Whether the server lacks something that the object needs. That includes the path of a new kind,
/// which discovery can name a moment before it answers.
fn is_lack(error: &ApiError) -> bool {
    error.is_not_found() || error.is_lack_of_admission()
}

fn summarize(failures: Vec<Failure>, unapplied: usize, total: usize) -> Result<()> {
    let mut errors: Vec<_> = failures.into_iter().map(|failure| failure.error).collect();
    errors.sort_by_key(|error| {
        (!error.is_failure(), error.message.contains(ApiError::NOT_SENT), error.message.clone())
    });
    match errors.as_slice() {
        [] => Ok(()),
        [first, ..] if unapplied == 1 || !first.is_failure() => Err(first.clone()),
        [first, ..] => {
            let lines = text::listing(errors.iter().map(|error| error.message.clone()).collect());
            Err(Error::new(first.exit, format!("{unapplied} of {total} objects were not applied\n{lines}")))
        }
    }
}
