//! Taking over the fields of an earlier client-side `kubectl apply`. Without this, kubectl would stay
//! their owner, and a field that was removed from the manifest would stay on the object.

use serde_json::{Value, json};

use super::request::{ApiResult, Request};
use super::{Cluster, PatchOptions, PatchType};
use crate::manifest::Object;
use crate::manifest::diff::LAST_APPLIED;

const CLIENT_SIDE: &str = "kubectl-client-side-apply";

/// A controller may write between the read and the hand-over.
const ATTEMPTS: usize = 5;

impl Cluster {
    pub(super) async fn adopt(&self, live: &Object, manager: &str) -> ApiResult<()> {
        let mut reread = None;
        for attempt in 1.. {
            let live = reread.as_ref().unwrap_or(live);
            let Some(entries) = handed_over(live, manager).filter(|_| !self.is_dry_run) else { break };
            let patch = json!([
                {"op": "replace", "path": "/metadata/managedFields", "value": entries},
                {"op": "replace", "path": "/metadata/resourceVersion", "value": live.resource_version()},
            ]);
            let options = PatchOptions { r#type: PatchType::Json, subresource: None };
            match self.patch_object(live, &patch, &options).await {
                Err(error) if (error.code == 409 || error.is_transient()) && attempt < ATTEMPTS => {
                    reread = Some(self.fetch(&Request::get(self.path_of(live).await?)).await?);
                }
                patched => return patched.map(drop),
            }
        }
        Ok(())
    }
}

/// The object's managed fields with kubectl's folded into `manager`'s; `None` if kubectl has none.
fn handed_over(live: &Object, manager: &str) -> Option<Vec<Value>> {
    let is = |entry: &Value, name: &str, operation: &str| {
        entry["manager"] == name && entry["operation"] == operation && entry["subresource"].is_null()
    };
    let entries = live.items("/metadata/managedFields");
    let mut adopted = entries.iter().find(|entry| is(entry, CLIENT_SIDE, "Update"))?.clone();
    let (folded, mut kept): (Vec<_>, Vec<_>) = entries
        .iter()
        .cloned()
        .partition(|entry| is(entry, CLIENT_SIDE, "Update") || is(entry, manager, "Apply"));
    folded.iter().for_each(|entry| unite(&mut adopted["fieldsV1"], &entry["fieldsV1"]));
    adopted["manager"] = manager.into();
    adopted["operation"] = "Apply".into();
    kept.push(adopted);
    Some(kept)
}

/// In a field set an empty map owns the field itself; beside children that is spelled `"."`.
fn unite(set: &mut Value, other: &Value) {
    let (Some(set), Some(other)) = (set.as_object_mut(), other.as_object()) else { return };
    if set.is_empty() != other.is_empty() {
        set.insert(".".into(), json!({}));
    }
    for (key, child) in other {
        set.entry(key).and_modify(|own| unite(own, child)).or_insert_with(|| child.clone());
    }
}

/// A dry run cannot adopt first, so its answer still has what the real apply would remove.
pub fn predict_removals(live: &Object, manifest: &Object, predicted: &mut Object) {
    let last_applied =
        live["metadata"]["annotations"][LAST_APPLIED].as_str().map(serde_json::from_str::<Value>);
    if let Some(Ok(last_applied)) = last_applied {
        remove_dropped(&last_applied, manifest, predicted);
    }
}

fn remove_dropped(before: &Value, now: &Value, predicted: &mut Value) {
    let (Some(before), Some(fields)) = (before.as_object(), predicted.as_object_mut()) else { return };
    for (key, old) in before {
        match fields.get_mut(key) {
            Some(field) if old.is_object() => remove_dropped(old, &now[key], field),
            Some(_) if now[key].is_null() && key != "namespace" => drop(fields.remove(key)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_union_keeps_the_ownership_of_a_field_that_gains_children() {
        let mut set = json!({"f:data": {}, "f:a": {}});
        unite(&mut set, &json!({"f:data": {"f:x": {}}, "f:b": {}}));
        assert_eq!(set, json!({"f:data": {".": {}, "f:x": {}}, "f:a": {}, "f:b": {}}));
    }
}
