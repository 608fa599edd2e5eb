//! What a write changes, without the server's bookkeeping and without any Secret's values.

use serde_json::Value;

use super::{Object, to_yaml};
use crate::event::secrets::MASK;

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub fn differs(before: &Object, after: &Object) -> bool {
    content(before) != content(after)
}

/// A unified diff. `before` is absent for a new object.
pub fn unified(before: Option<&Object>, after: &Object) -> String {
    let (mut old, mut new) = (before.map(content), content(after));
    if after.is("", "Secret") {
        mask(old.as_mut(), &mut new);
    }
    let (old, new) = (old.as_ref().map(to_yaml).unwrap_or_default(), to_yaml(&new));
    similar::TextDiff::from_lines(&old, &new).unified_diff().context_radius(2).to_string()
}

/// A copy that is fit to be stored or shown.
pub fn sanitized(object: &Object) -> Value {
    let mut value = without_metadata(object, &["managedFields"]);
    if object.is("", "Secret") {
        mask(None, &mut value);
    }
    value
}

fn content(object: &Object) -> Value {
    let bookkeeping = ["managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"];
    let mut value = without_metadata(object, &bookkeeping);
    value.as_object_mut().map(|fields| fields.remove("status"));
    value
}

/// kubectl's annotation goes too: it repeats the whole manifest, secret values included.
fn without_metadata(object: &Object, fields: &[&str]) -> Value {
    let mut value = object.0.clone();
    if let Some(metadata) = value.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|name, field| {
            if let ("annotations", Some(annotations)) = (name.as_str(), field.as_object_mut()) {
                annotations.remove(LAST_APPLIED);
                return !annotations.is_empty();
            }
            !fields.contains(&name.as_str())
        });
    }
    value
}

/// Replaces values by masks that still show which keys change.
fn mask(mut old: Option<&mut Value>, new: &mut Value) {
    for field in ["data", "stringData"] {
        let mut old = old.as_mut().and_then(|old| old.get_mut(field));
        for (key, value) in new.get_mut(field).and_then(Value::as_object_mut).into_iter().flatten() {
            let is_changed = old.as_ref().and_then(|old| old.get(key)).is_some_and(|old| old != value);
            *value = if is_changed { format!("{MASK} (changed)") } else { MASK.into() }.into();
        }
        let old = old.as_mut().and_then(|old| old.as_object_mut());
        old.into_iter().flatten().for_each(|(_, value)| *value = MASK.into());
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
}
