//! The conventions that controllers share: the rule for kinds without one, and what outranks a `Ready`.

use super::condition::{self, Condition};
use super::wording::{is_bad_news, is_under_way};
use super::{Rule, Status};
use crate::manifest::Object;

/// The first of these that an object has decides.
const SERVING: [&str; 2] = ["Ready", "Available"];
const FINISHED: [&str; 3] = ["Complete", "Completed", "Succeeded"];

pub(super) fn rule(object: &Object) -> Rule {
    condition::fails_on(object, "Stalled")?;
    let Some(verdict) = verdict(object) else {
        return objection(object).map_or_else(|| condition::is_true(object, "Ready"), Err);
    };
    let ready = verdict.require(verdict.is_true())?;
    // Some controllers call a job complete that has ended badly, and say so only in the reason.
    if !SERVING.iter().any(|name| verdict.is(name)) && is_bad_news(verdict.reason(), true) {
        return Err(Status::failed(verdict.to_string()));
    }
    Ok(ready)
}

/// The condition that says whether the object is ready.
pub(super) fn verdict(object: &Object) -> Option<Condition<'_>> {
    SERVING.iter().chain(&FINISHED).find_map(|name| Condition::find(object, name))
}

/// What the current status says against the object being ready. It is pending and never failed:
/// trouble heals, and a pause that an annotation has lifted leaves the generation as it was.
pub(super) fn objection(object: &Object) -> Option<Status> {
    let mut conditions = Condition::all_in(object, &object["status"]);
    if let Some(condition) = conditions.find(|condition| condition.is_current() && objects(condition)) {
        return Some(Status::pending(condition.to_string()));
    }
    ["phase", "state"].into_iter().find_map(|field| {
        let value = object["status"][field].as_str().filter(|value| is_bad_news(value, true))?;
        Some(super::stale(object).unwrap_or_else(|| Status::pending(format!("{field} {value}"))))
    })
}

fn objects(condition: &Condition) -> bool {
    let (name, reason, holds) = (condition.name(), condition.reason(), condition.is_true());
    match name {
        "Progressing" => is_bad_news(reason, true) || (holds && is_under_way(reason)),
        "Reconciling" => holds,
        _ if holds && SERVING.contains(&name) => is_bad_news(reason, true),
        _ => (holds || condition.is_false()) && is_bad_news(name, holds),
    }
}
