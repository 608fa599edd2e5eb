//! What a write changes, without the server's bookkeeping and without any Secret's values.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Object, to_yaml};
use crate::event::secrets::{self, LAST_APPLIED, MASK};

pub fn differs(before: &Object, after: &Object) -> bool {
    content(before) != content(after)
}

/// A unified diff. `before` is absent for a new object.
pub fn unified(before: Option<&Object>, after: &Object) -> String {
    let (mut old, mut new) = (before.map(content), content(after));
    mask_values(after, old.as_mut(), &mut new);
    // A diff puts `-` before the lines of a value, and leaves some out.
    if old.is_some() {
        mask(old.as_mut(), Some(&mut new), &redacted);
    }
    let (old, new) = (old.as_ref().map(to_yaml).unwrap_or_default(), to_yaml(&new));
    similar::TextDiff::from_lines(&old, &new).unified_diff().context_radius(2).to_string()
}

/// A manifest as YAML, without any secret.
pub fn masked(object: &Object) -> String {
    let mut shown = content(object);
    mask_values(object, None, &mut shown);
    mask(None, Some(&mut shown), &redacted);
    to_yaml(&shown)
}

fn redacted(value: &Value) -> Value {
    value.as_str().map_or_else(|| value.clone(), |text| secrets::redact(text).into())
}

/// If the object is a Secret.
fn mask_values(object: &Object, mut old: Option<&mut Value>, new: &mut Value) {
    if secrets::is_secret(object) {
        let sides = old.as_deref().into_iter().chain([&*new]);
        let fields: BTreeSet<String> =
            sides.filter_map(Value::as_object).flat_map(|it| it.keys().cloned()).collect();
        for field in fields.iter().filter(|field| secrets::holds_values(object, field)) {
            mask(old.as_mut().and_then(|old| old.get_mut(field)), new.get_mut(field), &|_| MASK.into());
        }
    }
}

/// kubectl's annotation goes too: it repeats the whole manifest, secret values included.
fn content(object: &Object) -> Value {
    let bookkeeping = ["managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"];
    let mut value = object.0.clone();
    if let Some(metadata) = value.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|name, field| {
            if let ("annotations", Some(annotations)) = (name.as_str(), field.as_object_mut()) {
                annotations.remove(LAST_APPLIED);
                return !annotations.is_empty();
            }
            !bookkeeping.contains(&name.as_str())
        });
    }
    value.as_object_mut().map(|fields| fields.remove("status"));
    value
}

/// Replaces each plain value by what is `shown` of it, and marks a change that this would hide.
fn mask(old: Option<&mut Value>, new: Option<&mut Value>, shown: &impl Fn(&Value) -> Value) {
    let is_plain = |value: &Value| !value.is_object() && !value.is_array();
    match (old, new) {
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys()).cloned().collect::<BTreeSet<_>>() {
                mask(old.get_mut(&key), new.get_mut(&key), shown);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            (0..old.len().max(new.len())).for_each(|at| mask(old.get_mut(at), new.get_mut(at), shown));
        }
        (Some(old), Some(new)) if is_plain(old) && is_plain(new) => {
            let is_changed = old != new;
            *old = shown(old);
            *new = if is_changed { shown(new) } else { old.clone() };
            if let Value::String(text) = new
                && is_changed
                && old.as_str() == Some(text.as_str())
            {
                text.push_str(" (changed)");
            }
        }
        (old, new) => {
            for value in old.into_iter().chain(new) {
                match value {
                    Value::Object(fields) => {
                        fields.values_mut().for_each(|field| mask(None, Some(field), shown))
                    }
                    Value::Array(items) => items.iter_mut().for_each(|item| mask(None, Some(item), shown)),
                    plain => *plain = shown(plain),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_shows_which_key_changes_and_no_value() {
        let secret = |a: &str| {
            let metadata = json!({"name": "s", "annotations": {LAST_APPLIED: a}});
            Object(json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": metadata,
                "data": {"a": a, "b": "Qg"},
            }))
        };
        let diff = unified(Some(&secret("b2xk")), &secret("bmV3"));
        assert_eq!(diff.matches("(changed)").count(), 1, "{diff}");
        assert!(["b2xk", "bmV3", "Qg"].iter().all(|value| !diff.contains(value)), "{diff}");
    }

    #[test]
    fn a_secret_that_another_object_loses_is_masked_and_the_change_still_shows() {
        let (old, new) = ("alpha\nbravo\ncharlie\ndelta", "alpha\nbravo\ncharlie\nfoxtrot");
        [old, new].into_iter().for_each(secrets::register);
        let holding = |text: &str| Object(json!({"kind": "ConfigMap", "data": {"a": [text]}}));
        let diff = unified(Some(&holding(old)), &holding(new));
        assert!(diff.contains("(changed)") && !diff.contains("charlie") && !diff.contains("delta"), "{diff}");
    }
}
