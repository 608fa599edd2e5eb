//! Waiting until a selection meets a goal, or never can.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::feed::FeedKey;
use super::request::{ApiError, DEFAULT_PATIENCE};
use super::view::{Sight, View};
use super::{Cluster, Goal, Selection, Subject};
use crate::error::{Error, Result, bail};
use crate::event::{Kind, Waiting};
use crate::manifest::{Object, ObjectId};
use crate::readiness::{self, State, Status, flux};
use crate::text;

/// How often the line that says what is awaited may change.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

/// An object that does not meet the goal, or a subject that lacks objects.
pub struct Unmet {
    pub name: String,
    pub status: Status,
    pub object: Option<Arc<Object>>,
}

impl Unmet {
    pub fn headline(&self) -> String {
        let verb = match self.status.state {
            State::Failed => " failed",
            State::Suspended => " is suspended",
            State::Pending | State::Ready => "",
        };
        format!("{}{verb}: {}", self.name, self.status.reason)
    }
}

#[derive(Default)]
struct Tally {
    met: Vec<Arc<Object>>,
    unmet: Vec<Unmet>,
    is_loading: bool,
    blind: Option<ApiError>,
}

struct Wait<'a> {
    goal: &'a Goal<'a>,
    subjects: Vec<(Subject, FeedKey)>,
    default_namespace: &'a str,
    view: View,
    /// By UID: the resource version that was judged, and how.
    judged: HashMap<String, (String, Status)>,
}

impl Cluster {
    /// Returns the objects that meet the goal. A dry-run handle only lists the wait, and returns none.
    pub async fn wait(
        &self,
        selection: &Selection,
        goal: &Goal<'_>,
        timeout: Duration,
    ) -> Result<Vec<Object>> {
        if selection.0.is_empty() && !goal.is_absence() {
            bail!("there is nothing to wait for: the selection is empty");
        }
        let awaited = format!("{selection} {goal}");
        if self.is_dry_run {
            self.events.emit(Kind::Listed { step: format!("wait for {awaited}") });
            return Ok(Vec::new());
        }
        let deadline = Instant::now() + timeout;
        let mut tally = self.watch_until(selection, goal, deadline, true).await?;
        // An account may be allowed into each namespace and not into all at once.
        if tally.blind.as_ref().is_some_and(|error| error.code == 403) {
            tally = self.watch_until(selection, goal, deadline, false).await?;
        }
        let headline = match (tally.blind.take(), tally.final_failure()) {
            (_, Some(failure)) => failure.headline(),
            (Some(error), _) => return Err(Error::from(error).within(format!("waiting for {awaited}"))),
            _ if tally.is_loading => bail!("waiting for {awaited}: {} does not answer", self.endpoint()),
            _ if tally.unmet.is_empty() => {
                return Ok(tally.met.into_iter().map(Arc::unwrap_or_clone).collect());
            }
            _ => format!("timed out after {} waiting for {awaited}", text::duration(timeout)),
        };
        if tally.final_failure().is_some() {
            tally.unmet.retain(|unmet| unmet.status.state != State::Pending);
        }
        Err(Error::lab(self.explain_unmet(headline, &tally.unmet, goal.is_absence()).await))
    }

    /// Waits until none of `old` is left, and the selection has as many ready objects in their place.
    pub async fn wait_replaced(
        &self,
        selection: &Selection,
        old: &[Object],
        timeout: Duration,
    ) -> Result<()> {
        let mut selection = selection.clone();
        for subject in &mut selection.0 {
            let is_own = |object: &&Object| subject.matches(object, self.endpoint().default_namespace());
            subject.at_least = subject.at_least.max(old.iter().filter(is_own).count());
        }
        let goal = Goal::Replaced(old.iter().map(|object| object.uid().into()).collect());
        self.wait(&selection, &goal, timeout).await.map(drop)
    }

    async fn watch_until(
        &self,
        selection: &Selection,
        goal: &Goal<'_>,
        deadline: Instant,
        may_widen: bool,
    ) -> Result<Tally> {
        let subjects = self.with_feeds(selection, may_widen).await?;
        let default_namespace = self.endpoint().default_namespace();
        let mut wait =
            Wait { goal, subjects, default_namespace, view: View::new(self), judged: HashMap::new() };
        let (waiting, mut next_progress) = (self.events.waiting(), Instant::now());
        // Even a timeout of zero gets to look once.
        let first_look = deadline.max(Instant::now() + DEFAULT_PATIENCE);
        loop {
            let tally = wait.tally()?;
            let mut wake = if tally.is_loading { first_look } else { deadline };
            if tally.is_decided() || Instant::now() >= wake {
                return Ok(tally);
            }
            if Instant::now() < next_progress {
                wake = wake.min(next_progress);
            } else if !tally.is_loading {
                waiting.show(tally.progress(selection, goal));
                next_progress = Instant::now() + PROGRESS_INTERVAL;
            }
            timeout_at(wake.min(Instant::now() + Waiting::REMINDER), wait.view.advance()).await.ok();
        }
    }

    /// A kind that is awaited in several namespaces gets one watch over all of them, if `may_widen`.
    async fn with_feeds(&self, selection: &Selection, may_widen: bool) -> Result<Vec<(Subject, FeedKey)>> {
        let mut resources = HashMap::new();
        let mut namespaces = HashMap::<_, HashSet<_>>::new();
        let mut subjects = Vec::new();
        for subject in &selection.0 {
            if !resources.contains_key(&subject.kind) {
                resources.insert(&subject.kind, self.resolve(&subject.kind).await?);
            }
            let resource = resources[&subject.kind].as_ref();
            let kind = resource.map_or_else(|| subject.kind.clone(), |resource| resource.name());
            let namespace = subject.scope.namespace(self.endpoint().default_namespace());
            let namespace = namespace.filter(|_| resource.is_none_or(|resource| resource.is_namespaced));
            namespaces.entry(kind.clone()).or_default().insert(namespace);
            let key = FeedKey { kind: kind.clone(), namespace: namespace.map(String::from) };
            subjects.push((Subject { kind, ..subject.clone() }, key));
        }
        for (_, key) in &mut subjects {
            key.namespace.take_if(|_| may_widen && namespaces[&key.kind].len() > 1);
        }
        Ok(subjects)
    }
}

impl Wait<'_> {
    fn tally(&mut self) -> Result<Tally> {
        let mut tally = Tally::default();
        for (subject, key) in &self.subjects {
            let mirror = self.view.mirror(key);
            match &mirror.sight {
                Sight::NotListedYet => tally.is_loading = true,
                Sight::Blind(error) => tally.blind = Some(error.clone()),
                Sight::Current | Sight::Unserved => {}
            }
            let counted = tally.met.len() + tally.unmet.len();
            for object in mirror.present(subject, self.default_namespace) {
                let status = match self.judged.get(object.uid()) {
                    Some((version, status)) if version == object.resource_version() => status.clone(),
                    _ => self.goal.judge(&object)?,
                };
                self.judged.insert(object.uid().into(), (object.resource_version().into(), status.clone()));
                tally.count(object, status);
            }
            for object in mirror.departed(subject, self.default_namespace) {
                // A Job replaces the pods that it loses, so among pods a selector follows only outcomes.
                let counts =
                    subject.name.is_some() || object.kind() != "Pod" || readiness::outcome(&object).is_some();
                if let Some(status) = self.goal.judge_departed(&object)?.filter(|_| counts) {
                    tally.count(object, status);
                }
            }
            let matched = tally.met.len() + tally.unmet.len() - counted;
            if matched < subject.at_least && !self.goal.is_absence() {
                let status = Status::pending(shortfall(subject, matched, &mirror.sight));
                tally.unmet.push(Unmet { name: subject.to_string(), status, object: None });
            }
        }
        if self.goal.needs_readiness() {
            for unmet in tally.unmet.iter_mut().filter(|unmet| unmet.status.state == State::Pending) {
                if let Some((blocker, why)) =
                    unmet.object.as_ref().and_then(|object| self.hopeless_blocker(object))
                {
                    let verb = if why.state == State::Suspended { "is suspended" } else { "failed" };
                    unmet.status =
                        Status::failed(format!("it depends on {blocker}, which {verb}: {}", why.reason));
                }
            }
        }
        Ok(tally)
    }

    /// Follows `dependsOn` and sources, through objects that are not ready, to one that never will be.
    fn hopeless_blocker(&mut self, object: &Object) -> Option<(ObjectId, Status)> {
        let mut queue = VecDeque::from(flux::blockers(object));
        let mut visited = HashSet::new();
        while let Some(id) = queue.pop_front() {
            let subject = Subject::from(&id);
            let mut key = FeedKey { kind: subject.kind.clone(), namespace: None };
            if !self.view.follows(&key) {
                key.namespace = Some(id.namespace.clone());
            }
            let Some(blocker) = self.view.mirror(&key).present(&subject, self.default_namespace).pop() else {
                continue;
            };
            match readiness::judge(&blocker) {
                status if status.state == State::Failed => return Some((id, status)),
                status if status.state == State::Suspended && flux::blocks_while_suspended(&blocker) => {
                    return Some((id, status));
                }
                status if status.state == State::Pending && visited.insert(id) => {
                    queue.extend(flux::blockers(&blocker))
                }
                _ => {}
            }
        }
        None
    }
}

impl Tally {
    fn count(&mut self, object: Arc<Object>, status: Status) {
        if status.is_ready() {
            self.met.push(object);
        } else {
            self.unmet.push(Unmet { name: object.id().to_string(), status, object: Some(object) });
        }
    }

    fn final_failure(&self) -> Option<&Unmet> {
        self.unmet.iter().find(|unmet| unmet.status.state != State::Pending)
    }

    fn is_decided(&self) -> bool {
        match &self.blind {
            _ if self.final_failure().is_some() => true,
            Some(error) => !error.is_transient(),
            None => !self.is_loading && self.unmet.is_empty(),
        }
    }

    fn progress(&self, selection: &Selection, goal: &Goal) -> String {
        let (met, total) = (self.met.len(), self.met.len() + self.unmet.len());
        match (&self.blind, self.unmet.first()) {
            (Some(error), _) => format!("{selection} {goal}: {}", error.message),
            (None, Some(only)) if total == 1 => format!("{} {goal}: {}", only.name, only.status.reason),
            (None, Some(next)) => {
                format!("{selection} {goal} ({met} of {total}): {}: {}", next.name, next.status.reason)
            }
            (None, None) => format!("{selection} {goal}"),
        }
    }
}

fn shortfall(subject: &Subject, matched: usize, sight: &Sight) -> String {
    match sight {
        Sight::Unserved => format!("the server does not serve the kind {}", subject.kind),
        _ if subject.name.is_some() && subject.at_least == 1 => "it does not exist".into(),
        _ => format!("{} matched, and at least {} must", text::count(matched, "object"), subject.at_least),
    }
}
