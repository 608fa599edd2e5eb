//! Which generation of the spec a status speaks of.

use serde_json::Value;

use super::Status;
use super::wording::words;
use crate::manifest::Object;

/// What may stand before `generation` in a name for `observedGeneration`. Any other word, as in
/// `workloadObservedGeneration` or `lastAttemptedGeneration`, makes it the count of something else.
const QUALIFIERS: &str = "applied current evaluated handled last latest metadata observed processed reconcile \
    reconciled resource seen spec successful successfully synced";

/// Pending, if the status is of an older generation than the spec.
pub fn stale(object: &Object) -> Option<Status> {
    behind(object, of_status(object))
}

pub(super) fn behind(object: &Object, observed: Option<i64>) -> Option<Status> {
    let (generation, observed) = (object.generation()?, observed?);
    (observed < generation).then(|| {
        Status::pending(format!(
            "the spec is at generation {generation}, but the status is of generation {observed}"
        ))
    })
}

/// A status that names no generation is as new as its newest condition.
pub(super) fn of_status(object: &Object) -> Option<i64> {
    named_in(&object["status"]).or_else(|| of_newest_condition(object))
}

pub(super) fn of_newest_condition(object: &Object) -> Option<i64> {
    object.items("/status/conditions").iter().filter_map(named_in).max()
}

/// The generation that a status or a condition names.
pub(super) fn named_in(fields: &Value) -> Option<i64> {
    number(&fields["observedGeneration"]).or_else(|| {
        let synonyms = fields.as_object()?.iter().filter(|(name, _)| is_synonym(name));
        synonyms.filter_map(|(_, value)| number(value)).min()
    })
}

fn is_synonym(name: &str) -> bool {
    let is_qualifier = |word: &String| QUALIFIERS.split(' ').any(|qualifier| qualifier == word);
    name.ends_with("eneration")
        && words(name)
            .split_last()
            .is_some_and(|(last, rest)| last == "generation" && rest.iter().all(is_qualifier))
}

/// Some controllers keep a hash here, which says nothing of age.
fn number(value: &Value) -> Option<i64> {
    value.as_f64().map(|number| number as i64).or_else(|| value.as_str()?.trim().parse().ok())
}
