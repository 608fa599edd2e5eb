//! Reading conditions: by type, and only where they speak of the current spec.

use std::fmt::{self, Display};

use serde_json::Value;

use super::{Rule, Status, generation};
use crate::manifest::Object;

pub const NO_REPORT: &str = "no controller has reported yet";

#[derive(Clone, Copy)]
pub struct Condition<'a> {
    object: &'a Object,
    fields: &'a Value,
}

impl<'a> Condition<'a> {
    /// From `status.conditions`, of whatever generation.
    pub fn find(object: &'a Object, name: &str) -> Option<Self> {
        Self::find_in(object, &object["status"], name)
    }

    /// From the conditions of `holder`, a part of the object's status.
    pub fn find_in(object: &'a Object, holder: &'a Value, name: &str) -> Option<Self> {
        Self::all_in(object, holder).find(|condition| condition.is(name))
    }

    pub fn all_in(object: &'a Object, holder: &'a Value) -> impl Iterator<Item = Self> {
        holder["conditions"].as_array().into_iter().flatten().map(move |fields| Self { object, fields })
    }

    pub fn current(object: &'a Object, name: &str) -> Option<Self> {
        Self::find(object, name).filter(Self::is_current)
    }

    pub fn name(&self) -> &'a str {
        self.text("type")
    }

    pub fn is(&self, name: &str) -> bool {
        self.name().eq_ignore_ascii_case(name)
    }

    pub fn status(&self) -> &'a str {
        match self.fields["status"].as_bool() {
            Some(true) => "True",
            Some(false) => "False",
            None => self.text("status"),
        }
    }

    pub fn reason(&self) -> &'a str {
        self.text("reason")
    }

    pub fn is_true(&self) -> bool {
        self.status().eq_ignore_ascii_case("True")
    }

    pub fn is_false(&self) -> bool {
        self.status().eq_ignore_ascii_case("False")
    }

    pub fn is_current(&self) -> bool {
        self.staleness().is_none()
    }

    /// Ready if the condition is current and `is_wanted`.
    pub fn require(self, is_wanted: bool) -> Rule {
        match self.staleness() {
            Some(stale) => Err(Status::pending(format!("{}: {self}", stale.reason))),
            None if is_wanted => Ok(Status::ready(self.to_string())),
            None => Err(Status::pending(self.to_string())),
        }
    }

    fn staleness(&self) -> Option<Status> {
        let own = generation::named_in(self.fields);
        generation::behind(self.object, own.or_else(|| generation::of_status(self.object)))
    }

    pub(super) fn text(&self, field: &str) -> &'a str {
        self.fields[field].as_str().unwrap_or_default()
    }
}

impl Display for Condition<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name(), self.status())?;
        if !self.reason().is_empty() {
            write!(f, " ({})", self.reason())?;
        }
        if !self.text("message").is_empty() {
            write!(f, ": {}", self.text("message"))?;
        }
        Ok(())
    }
}

/// The condition, or why it is not there.
pub fn reported<'a>(object: &'a Object, name: &str) -> Result<Condition<'a>, Status> {
    Condition::find(object, name).ok_or_else(|| match object.items("/status/conditions") {
        [] => Status::pending(NO_REPORT),
        _ => Status::pending(format!("it has no {name} condition yet")),
    })
}

/// Ready if the condition is true for the current generation.
pub fn is_true(object: &Object, name: &str) -> Rule {
    let condition = reported(object, name)?;
    condition.require(condition.is_true())
}

/// Fails if the condition is true for the current generation. A stale failure counts for nothing.
pub fn fails_on(object: &Object, name: &str) -> Result<(), Status> {
    match Condition::current(object, name).filter(Condition::is_true) {
        Some(condition) => Err(Status::failed(condition.to_string())),
        None => Ok(()),
    }
}

/// Pending while the status is of an older generation.
pub fn caught_up(object: &Object) -> Result<(), Status> {
    generation::stale(object).map_or(Ok(()), Err)
}
