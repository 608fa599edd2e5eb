//! What a wait waits for, and how one object measures up to it.

use std::collections::HashSet;
use std::fmt::{self, Display};

use serde_json::Value;

use crate::base::error::{Error, Result};
use crate::manifest::Object;
use crate::readiness::condition::{self, Condition};
use crate::readiness::{self, State, Status};

pub type Judge<'a> = &'a dyn Fn(&Object) -> Result<Status>;

pub enum Goal<'a> {
    Ready,
    /// Ready by the given rules in place of the built-in ones.
    ReadyBy(Judge<'a>),
    RolledOut,
    Exists,
    /// A Job or Pod has ended, well or badly.
    Finished,
    Condition {
        name: String,
        status: String,
    },
    Reason {
        name: String,
        reason: String,
    },
    Field {
        path: String,
        value: Value,
    },
    Predicate {
        what: String,
        judge: Judge<'a>,
    },
    Gone,
    /// The objects with these UIDs are gone, whatever has taken their names.
    Deleted(HashSet<String>),
    /// The objects with these UIDs are gone, and others are ready.
    Replaced(HashSet<String>),
}

impl Goal<'_> {
    /// From `Available`, or `Degraded=False`.
    pub fn condition(text: &str) -> Self {
        let (name, status) = text.split_once('=').unwrap_or((text, "True"));
        Self::Condition { name: name.trim().into(), status: status.trim().into() }
    }

    /// Absence is the one goal that zero objects meet.
    pub(in crate::cluster) fn is_absence(&self) -> bool {
        matches!(self, Self::Gone | Self::Deleted(_))
    }

    /// Whether an object that can never be ready can never meet this goal either.
    pub(in crate::cluster) fn needs_readiness(&self) -> bool {
        matches!(self, Self::Ready | Self::ReadyBy(_) | Self::Condition { .. } | Self::Reason { .. })
    }

    pub(in crate::cluster) fn judge(&self, object: &Object) -> Result<Status> {
        let status = match self {
            Self::Deleted(uids) if !uids.contains(object.uid()) => return Ok(Status::ready("a new object")),
            Self::Gone | Self::Deleted(_) => return Ok(still_there(object)),
            Self::Replaced(uids) if uids.contains(object.uid()) => return Ok(still_there(object)),
            Self::Ready | Self::Replaced(_) => readiness::try_judge(object)?,
            Self::ReadyBy(judge) => judge(object)?,
            Self::Predicate { judge, .. } => by_predicate(object, *judge)?,
            Self::Finished if !object.is("batch", "Job") && !object.is("", "Pod") => {
                return Err(Error::script(format!(
                    "{} never finishes: only a Job or a Pod does",
                    object.id()
                )));
            }
            Self::RolledOut => readiness::rollout(object),
            Self::Exists => readiness::deleting(object).unwrap_or_else(|| Status::ready("it exists")),
            Self::Finished => match readiness::outcome(object) {
                Some(outcome) => Status::ready(outcome.reason),
                None => Status::pending(readiness::judge(object).reason),
            },
            Self::Condition { name, status } => {
                by_condition(object, name, |found| found.status().eq_ignore_ascii_case(status))
            }
            Self::Reason { name, reason } => by_condition(object, name, |found| found.reason() == reason),
            Self::Field { path, value } => by_field(object, path, value),
        };
        // A Job or Pod that has ended will not change again.
        Ok(match readiness::outcome(object).filter(|_| runs_once(object) && status.state == State::Pending) {
            Some(outcome) if matches!(self, Self::Ready | Self::ReadyBy(_)) => outcome,
            Some(outcome) => Status::failed(format!("it has ended ({}): {}", outcome.reason, status.reason)),
            None => status,
        })
    }

    /// A Job or Pod that was deleted, as by a TTL, is judged by its last state. Others may come back.
    pub(in crate::cluster) fn judge_departed(&self, last: &Object) -> Result<Option<Status>> {
        if !runs_once(last) || self.is_absence() || matches!(self, Self::Replaced(_) | Self::Exists) {
            return Ok(None);
        }
        let mut last = last.clone();
        last["metadata"]["deletionTimestamp"].take();
        Ok(Some(match readiness::outcome(&last) {
            Some(_) => self.judge(&last)?,
            None => Status::failed("it was deleted before any outcome was seen"),
        }))
    }
}

impl Display for Goal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ready | Self::ReadyBy(_) => write!(f, "to be ready"),
            Self::RolledOut => write!(f, "to roll out"),
            Self::Exists => write!(f, "to exist"),
            Self::Finished => write!(f, "to finish"),
            Self::Condition { name, status } => write!(f, "to have {name}={status}"),
            Self::Reason { name, reason } => write!(f, "to have {name} with reason {reason}"),
            Self::Field { path, value } => write!(f, "to have {path}={value}"),
            Self::Predicate { what, .. } => write!(f, "until {what}"),
            Self::Gone | Self::Deleted(_) => write!(f, "to be gone"),
            Self::Replaced(_) => write!(f, "to be replaced"),
        }
    }
}

pub(in crate::cluster) fn runs_once(object: &Object) -> bool {
    object.is("batch", "Job")
        || (object.is("", "Pod") && matches!(object.text("/spec/restartPolicy"), "Never" | "OnFailure"))
}

fn still_there(object: &Object) -> Status {
    readiness::deleting(object).unwrap_or_else(|| Status::pending("it is still there"))
}

fn by_condition(object: &Object, name: &str, is_wanted: impl Fn(&Condition) -> bool) -> Status {
    if let Some(status) = readiness::deleting(object).or_else(|| readiness::suspended(object)) {
        return status;
    }
    let met = condition::reported(object, name).and_then(|found| found.require(is_wanted(&found)));
    met.unwrap_or_else(|pending| {
        Some(readiness::judge(object)).filter(|status| status.state == State::Failed).unwrap_or(pending)
    })
}

/// While the status is stale, an answer counts only if it is the same without the status.
fn by_predicate(object: &Object, judge: Judge) -> Result<Status> {
    let answer = judge(object)?;
    let Some(stale) = readiness::stale(object).filter(|_| answer.state != State::Pending) else {
        return Ok(answer);
    };
    let mut bare = object.clone();
    bare["status"] = serde_json::json!({});
    match judge(&bare) {
        Ok(without) if without.state == answer.state => Ok(answer),
        Err(stop) if !stop.is_failure() => Err(stop),
        _ => Ok(stale),
    }
}

fn by_field(object: &Object, path: &str, wanted: &Value) -> Status {
    let stale = match path.split('.').collect::<Vec<_>>().as_slice() {
        ["status", "conditions", index, ..] => {
            let read =
                index.parse().ok().and_then(|index| Condition::all_in(object, &object["status"]).nth(index));
            read.and_then(|condition| condition.require(true).err()).or_else(|| readiness::stale(object))
        }
        ["status", ..] => readiness::stale(object),
        _ => None,
    };
    if let Some(stale) = stale {
        return stale;
    }
    match Object::field(object, path) {
        Some(found) if found == wanted => Status::ready(format!("{path} is {found}")),
        Some(found) => Status::pending(format!("{path} is {found}")),
        None => Status::pending(format!("{path} is not set")),
    }
}
