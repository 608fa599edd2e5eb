//! A valid manifest can be refused for what the live object has besides: a default that its change
//! rules out, or a hand edit. Dry runs find the fewest such leftovers, and one write removes them.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Target;
use super::adopt::Ownership;
use super::fields::{self, Fields, Path};
use crate::cluster::transport::api_error::{ApiError, ApiResult};
use crate::manifest::Object;

/// The names and indices that lead to a value.
type Place = Vec<String>;

/// The live object with the manifest laid over it, as an apply would.
struct Merged {
    object: Object,
    /// What only the live object has, in the order of the object.
    leftovers: Vec<Place>,
}

impl Target<'_> {
    /// Writes the manifest without the leftovers in its way. `None` if the refusal is not for those.
    pub(super) async fn repair(&self) -> ApiResult<Option<Object>> {
        let live = self.read().await?;
        let entries = self.managed_fields(&live).await?;
        let ownership = Ownership::of(&entries, &live, self.manifest, &self.options.field_manager);
        let known: Fields = entries.iter().flat_map(fields::of).collect();
        let merged = Merged::new(ownership.without_dropped(&live), self.manifest, &known);
        let probe = self.cluster.clone().dry_run();

        let mut removed = BTreeSet::new();
        while let Some(refusal) = refusal(self.overwrite(&probe, &live, &merged.without(&removed)).await)? {
            let before = removed.len();
            removed.extend(merged.suspects(&refusal));
            if removed.len() == before {
                return Ok(None);
            }
        }
        for suspect in removed.clone() {
            removed.remove(&suspect);
            if refusal(self.overwrite(&probe, &live, &merged.without(&removed)).await)?.is_some() {
                removed.insert(suspect);
            }
        }
        let repaired = self.overwrite(self.cluster, &live, &merged.without(&removed)).await?;
        for place in removed.iter().map(|&leftover| merged.leftovers[leftover].join(".")) {
            self.cluster.events.note(format!("{}: {place} goes, as the manifest rules it out", live.id()));
        }
        Ok(Some(repaired))
    }
}

fn refusal(answer: ApiResult<Object>) -> ApiResult<Option<ApiError>> {
    answer.map(|_| None).or_else(|error| if error.is_rejection() { Ok(Some(error)) } else { Err(error) })
}

impl Merged {
    fn new(mut object: Object, manifest: &Object, known: &Fields) -> Self {
        let mut leftovers = lay_over(&mut object, manifest, &mut Path::new(), known);
        leftovers.retain(|place| !matches!(place[0].as_str(), "metadata" | "status"));
        Self { object, leftovers }
    }

    /// The leftovers beside each refused field, and in the list that it is in.
    fn suspects(&self, refusal: &ApiError) -> Vec<usize> {
        let is_near = |place: &Place, field: &str| {
            let mut around: Vec<_> = field.split(['.', '[', ']']).filter(|step| !step.is_empty()).collect();
            let is_named = around.pop().is_some();
            around.pop_if(|step| step.parse::<usize>().is_ok());
            is_named && place.iter().zip(around).all(|(own, other)| own == other)
        };
        let is_suspect = |place| refusal.causes.iter().any(|cause| is_near(place, &cause.field));
        (0..self.leftovers.len()).filter(|&index| is_suspect(&self.leftovers[index])).collect()
    }

    fn without(&self, leftovers: &BTreeSet<usize>) -> Object {
        let mut object = self.object.clone();
        // From the end, so that the indices of the others hold.
        for (last, parents) in leftovers.iter().rev().filter_map(|&index| self.leftovers[index].split_last())
        {
            let parent = parents.iter().fold(&mut object.0, |value, step| match step.parse::<usize>() {
                Ok(index) if value.is_array() => &mut value[index],
                _ => &mut value[step],
            });
            match (parent, last.parse()) {
                (Value::Array(items), Ok(index)) => drop(items.remove(index)),
                (Value::Object(fields), _) => drop(fields.remove(last)),
                _ => {}
            }
        }
        object
    }
}

/// Returns the leftovers. Only the `known` fields tell by which keys a list is merged, if at all.
fn lay_over(live: &mut Value, manifest: &Value, path: &mut Path, known: &Fields) -> Vec<Place> {
    let items: BTreeSet<_> = match manifest {
        Value::Array(_) => fields::below(known, path).map(|below| below[path.len()].clone()).collect(),
        _ => BTreeSet::new(),
    };
    let mut descend = |live: &mut Value, manifest: &Value, step: String, name: String| {
        path.push(step);
        let mut leftovers = lay_over(live, manifest, path, known);
        path.pop();
        leftovers.iter_mut().for_each(|place| place.insert(0, name.clone()));
        leftovers
    };
    let mut leftovers = Vec::new();
    match (live, manifest) {
        (Value::Object(live), Value::Object(manifest)) => {
            for (name, wanted) in manifest {
                let field = live.entry(name).or_insert(Value::Null);
                leftovers.extend(descend(field, wanted, format!("f:{name}"), name.clone()));
            }
            leftovers.extend(
                live.keys().filter(|name| !manifest.contains_key(*name)).map(|name| vec![name.clone()]),
            );
        }
        (Value::Array(live), Value::Array(manifest)) if !items.is_empty() => {
            let mut others = std::mem::take(live);
            for (index, wanted) in manifest.iter().enumerate() {
                let mut steps = items.iter().filter(|step| fields::is_item(step, wanted));
                let same = steps.find_map(|step| {
                    Some((step, others.iter().position(|item| fields::is_item(step, item))?))
                });
                live.push(same.map_or_else(|| wanted.clone(), |(_, position)| others.remove(position)));
                if let Some((step, _)) = same {
                    leftovers.extend(descend(&mut live[index], wanted, step.clone(), index.to_string()));
                }
            }
            live.append(&mut others);
            leftovers.extend((manifest.len()..live.len()).map(|index| vec![index.to_string()]));
        }
        (live, _) => *live = manifest.clone(),
    }
    leftovers
}
