//! How a wait's objects measure up to its goal, at one moment.

use std::collections::HashMap;
use std::sync::Arc;

use super::circumstances::Circumstances;
use super::feed::FeedKey;
use super::view::Sight;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::cluster::objects::selection::Source;
use crate::cluster::transport::api_error::ApiError;
use crate::cluster::{Cluster, Goal, Selection, Subject};
use crate::manifest::Object;
use crate::readiness::{self, State, Status};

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
pub struct Tally {
    pub met: Vec<(Arc<Object>, Status)>,
    pub unmet: Vec<Unmet>,
    pub is_loading: bool,
    pub blind: Option<ApiError>,
    /// A kind that is waited for, but that may as well be misspelt.
    pub unknown_kind: Option<Error>,
}

pub struct Counter<'a> {
    cluster: &'a Cluster,
    goal: &'a Goal<'a>,
    pub circumstances: Circumstances<'a>,
    /// By UID.
    judged: HashMap<String, Judged>,
}

struct Judged {
    resource_version: String,
    status: Status,
    /// The goal is readiness, and no rule of the caller's has said otherwise than the built-in one.
    is_builtin_readiness: bool,
}

impl<'a> Counter<'a> {
    pub fn new(cluster: &'a Cluster, goal: &'a Goal<'a>) -> Self {
        Self { cluster, goal, circumstances: Circumstances::new(cluster), judged: HashMap::new() }
    }

    pub fn tally(&mut self, subjects: &[(Subject, FeedKey)]) -> Result<Tally> {
        // All feeds first, so that a look-up finds those that it can share.
        for (_, key) in subjects {
            self.circumstances.view.mirror(key);
        }
        let mut tally = Tally::default();
        for (subject, key) in subjects {
            self.count_subject(subject, key, &mut tally)?;
        }
        tally.is_loading |= std::mem::take(&mut self.circumstances.is_loading);
        Ok(tally)
    }

    fn count_subject(&mut self, subject: &Subject, key: &FeedKey, tally: &mut Tally) -> Result<()> {
        let (mirror, default) =
            (self.circumstances.view.mirror(key), self.cluster.endpoint().default_namespace());
        let (present, mut departed) = (mirror.present(subject, default), mirror.departed(subject, default));
        let sight = mirror.sight.clone();
        match (&sight, &subject.source) {
            (Sight::NotListedYet, _) => tally.is_loading = true,
            (Sight::Blind(error), _) if tally.blind.as_ref().is_none_or(ApiError::is_transient) => {
                tally.blind = Some(error.clone());
            }
            (Sight::Unserved, _) => match self.cluster.unknown_kind(subject) {
                Some(unknown) if unknown.is_mistake || self.goal.is_absence() => return Err(unknown.error),
                Some(unknown) => tally.unknown_kind = Some(unknown.error),
                None => {}
            },
            (Sight::Current, Source::Applied(Some(applied))) if present.is_empty() && departed.is_empty() => {
                departed.push(applied.clone());
            }
            _ => {}
        }
        let counted = tally.total();
        for object in present {
            let status = self.judge(subject, &object)?;
            tally.count(object, status);
        }
        if self.goal.is_absence() {
            return Ok(());
        }
        for object in departed {
            let object = self.circumstances.last_state(object);
            // A Job replaces the pods that it loses, so among pods a selector follows only outcomes.
            let counts =
                subject.name.is_some() || object.kind() != "Pod" || readiness::outcome(&object).is_some();
            if let Some(status) = self.goal.judge_departed(&object)?.filter(|_| counts) {
                tally.count(object, status);
            }
        }
        let matched = tally.total() - counted;
        if matched < subject.at_least {
            let status = Status::pending(shortfall(subject, matched, &sight));
            tally.unmet.push(Unmet { name: subject.to_string(), status, object: None });
        }
        Ok(())
    }

    fn judge(&mut self, subject: &Subject, object: &Arc<Object>) -> Result<Status> {
        if self
            .judged
            .get(object.uid())
            .is_none_or(|judged| judged.resource_version != object.resource_version())
        {
            let status = self.goal.judge(object)?;
            let is_builtin_readiness =
                matches!(self.goal, Goal::Ready | Goal::ReadyBy(_)) && status == readiness::judge(object);
            let resource_version = object.resource_version().into();
            self.judged
                .insert(object.uid().into(), Judged { resource_version, status, is_builtin_readiness });
        }
        let judged = &self.judged[object.uid()];
        let mut status = judged.status.clone();
        if judged.is_builtin_readiness {
            status = self.circumstances.reconsider(subject, object, status);
        }
        if status.state == State::Pending && self.goal.needs_readiness() {
            status = self.circumstances.hopeless(object).unwrap_or(status);
        }
        Ok(status)
    }
}

impl Tally {
    fn count(&mut self, object: Arc<Object>, status: Status) {
        if status.is_ready() {
            self.met.push((object, status));
        } else {
            self.unmet.push(Unmet { name: object.id().to_string(), status, object: Some(object) });
        }
    }

    fn total(&self) -> usize {
        self.met.len() + self.unmet.len()
    }

    pub fn final_failure(&self) -> Option<&Unmet> {
        self.unmet.iter().find(|unmet| unmet.status.state != State::Pending)
    }

    pub fn has_seen_all(&self) -> bool {
        !self.is_loading && self.blind.is_none()
    }

    pub fn is_decided(&self) -> bool {
        self.final_failure().is_some()
            || self.blind.as_ref().is_some_and(|error| !error.is_transient())
            || (self.has_seen_all() && self.unmet.is_empty())
    }

    pub fn progress(&self, selection: &Selection, goal: &Goal) -> String {
        let (met, total) = (self.met.len(), self.total());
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
