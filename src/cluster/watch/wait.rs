//! Waiting until a selection meets a goal, or never can.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::circumstances::LAST_LOOK;
use super::feed::{FeedKey, Part};
use super::tally::{Counter, Tally};
use crate::base::error::{Error, Result, bail};
use crate::base::text;
use crate::cluster::objects::access::of_selection;
use crate::cluster::transport::gaps;
use crate::cluster::{Cluster, Goal, Selection, Subject};
use crate::event::{Kind, Waiting};
use crate::manifest::Object;
use crate::readiness::{State, Status};

/// How often the line that says what is awaited may change.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

impl Cluster {
    /// Returns the objects that meet the goal. A dry-run handle only lists the wait, and returns none.
    pub async fn wait(
        &self,
        selection: &Selection,
        goal: &Goal<'_>,
        timeout: Duration,
    ) -> Result<Vec<Object>> {
        let met = self.wait_with_reasons(selection, goal, timeout).await?;
        Ok(met.into_iter().map(|(object, _)| object).collect())
    }

    /// As [`Self::wait`], and says of each object why it meets the goal.
    pub async fn wait_with_reasons(
        &self,
        selection: &Selection,
        goal: &Goal<'_>,
        timeout: Duration,
    ) -> Result<Vec<(Object, Status)>> {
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
        let timed_out = format!("timed out after {} waiting for {awaited}", text::duration(timeout));
        let headline = match (tally.blind.take(), tally.unknown_kind.take(), tally.final_failure()) {
            (.., Some(failure)) => failure.headline(),
            (Some(error), ..) => return Err(of_selection(error).within(format!("waiting for {awaited}"))),
            _ if tally.is_loading => bail!("waiting for {awaited}: {} does not answer", self.endpoint()),
            (_, Some(error), _) => return Err(error.within(timed_out)),
            _ if tally.unmet.is_empty() => {
                return Ok(tally
                    .met
                    .into_iter()
                    .map(|(met, why)| (Arc::unwrap_or_clone(met), why))
                    .collect());
            }
            _ => timed_out,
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
        if old.is_empty() && !self.is_dry_run {
            bail!("there is nothing to be replaced: the old objects of {selection} are none");
        }
        let mut selection = selection.clone();
        for subject in &mut selection.0 {
            let is_own = |object: &&Object| subject.matches(object, self.endpoint().default_namespace());
            subject.at_least = subject.at_least.max(old.iter().filter(is_own).count());
        }
        let goal = Goal::Replaced(old.iter().map(|object| object.uid().into()).collect());
        self.wait(&selection, &goal, timeout).await.map(drop)
    }

    /// When an operation with this deadline stops waiting for the server. A patient run waits a gap out.
    pub(in crate::cluster) fn last_moment(&self, deadline: Instant) -> Instant {
        deadline.max(Instant::now()) + if self.is_patient() { gaps::LONGEST } else { LAST_LOOK }
    }

    async fn watch_until(
        &self,
        selection: &Selection,
        goal: &Goal<'_>,
        deadline: Instant,
        may_widen: bool,
    ) -> Result<Tally> {
        let Ok(subjects) =
            timeout_at(self.last_moment(deadline), self.with_feeds(selection, may_widen)).await
        else {
            return Ok(Tally { is_loading: true, ..Tally::default() });
        };
        let (subjects, mut counter) = (subjects?, Counter::new(self, goal));
        let (waiting, mut next_progress, mut end) = (self.events.waiting(), Instant::now(), deadline);
        loop {
            let view = &mut counter.circumstances.view;
            if !view.is_last_look && Instant::now() >= deadline {
                view.take_last_look();
                end = self.last_moment(deadline);
            }
            let tally = counter.tally(&subjects)?;
            if counter.circumstances.learn().await {
                continue;
            }
            let view = &mut counter.circumstances.view;
            if tally.is_decided() || (view.is_last_look && (tally.has_seen_all() || Instant::now() >= end)) {
                return Ok(tally);
            }
            let mut wake = end.min(Instant::now() + Waiting::REMINDER);
            if Instant::now() < next_progress {
                wake = wake.min(next_progress);
            } else if !tally.is_loading {
                waiting.show(tally.progress(selection, goal));
                next_progress = Instant::now() + PROGRESS_INTERVAL;
            }
            timeout_at(wake, view.advance()).await.ok();
        }
    }

    /// A kind that is awaited in several namespaces gets one watch over all of them, if `may_widen`.
    async fn with_feeds(&self, selection: &Selection, may_widen: bool) -> Result<Vec<(Subject, FeedKey)>> {
        // It is for a feed to find out whether a kind is unserved, and whether a refusal lasts.
        let catalog = match self.cached_catalog().await {
            Err(error) if error.code == 403 => Arc::default(),
            catalog => catalog?,
        };
        let default = self.endpoint().default_namespace();
        let mut resources = HashMap::new();
        let mut namespaces = HashMap::<_, HashSet<_>>::new();
        let (mut parts, mut subjects) = (HashMap::<_, HashSet<_>>::new(), Vec::new());
        for subject in &selection.0 {
            if !resources.contains_key(&subject.kind) {
                resources.insert(&subject.kind, catalog.find(&subject.kind).map_err(of_selection)?);
            }
            let resource = resources[&subject.kind].as_deref();
            subject.check(resource)?;
            let kind = resource.map_or_else(|| subject.kind.clone(), |resource| resource.name());
            let namespace =
                subject.scope.namespace(default).filter(|_| resource.is_none_or(|it| it.is_namespaced));
            namespaces.entry(kind.clone()).or_default().insert(namespace);
            let key = FeedKey {
                kind: kind.clone(),
                namespace: namespace.map(String::from),
                part: Part::of(subject),
            };
            parts.entry(kind.clone()).or_default().insert(key.clone());
            subjects.push((Subject { kind, ..subject.located(resource, default) }, key));
        }
        for (_, key) in &mut subjects {
            key.namespace.take_if(|_| may_widen && namespaces[&key.kind].len() > 1);
            key.part.take_if(|_| parts[&key.kind].len() > 1);
        }
        Ok(subjects)
    }
}
