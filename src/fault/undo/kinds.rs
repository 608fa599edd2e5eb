//! What an undo can be. It is data from this closed set and never a command: whoever can write a
//! record must not get to act with the rights of whoever replays it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::error::{Result, bail};
use crate::clients::openstack::{ResourceKind, Source};
use crate::manifest::{Object, ObjectId};

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum Undo {
    /// Puts a field back, where it still has the injected value.
    Restore(Swap),
    /// Puts back a field or a whole object, from the Secret beside it that has the record's name.
    Saved { object: ObjectId },
    /// Puts back a field of an object without a namespace, if the object bears this record's signature.
    Signed(Swap),
    /// Nothing. Whoever finds it after its run has died says that the act was not undone.
    Notice {},
    /// Deletes an object that the run made.
    Remove { object: ObjectId },
    /// Deletes the held successors of a pod. The scheduler would look at them again only after five minutes.
    Requeue(Successors),
    /// Ends what a helper pod does on a node.
    Lift(Helper),
    #[serde(rename = "openstack")]
    OpenStack { source: Source, auth_url: String, kind: ResourceKind },
}

/// The pods that take the place of one: those with its labels, less the labels that differ between them.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Successors {
    pub namespace: String,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Swap {
    pub object: ObjectId,
    pub uid: String,
    pub pointer: String,
    /// Null stands for a field that is absent.
    pub prior: Value,
    pub injected: Value,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum NodeAction {
    /// Of the processes whose command line holds this text.
    Kill {
        process: String,
    },
    Freeze {
        process: String,
    },
    /// Drops what arrives at these TCP ports of the pod.
    Drop {
        ports: Vec<u16>,
    },
    SystemId {
        prior: String,
        injected: String,
    },
}

/// One action on one container.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Helper {
    pub node: String,
    pub pod_uid: String,
    pub container: String,
    pub image: String,
    pub does: NodeAction,
}

impl Undo {
    pub fn covers_a_create(&self) -> bool {
        matches!(self, Self::Saved { .. } | Self::Remove { .. } | Self::Lift(_) | Self::OpenStack { .. })
    }
}

impl Successors {
    pub fn of(pod: &Object) -> Result<Self> {
        const CHANGING: [&str; 3] =
            ["pod-template-hash", "controller-revision-hash", "pod-template-generation"];
        let mut labels =
            BTreeMap::<String, String>::deserialize(&pod["metadata"]["labels"]).unwrap_or_default();
        labels.retain(|name, _| !CHANGING.contains(&name.as_str()));
        if labels.is_empty() || pod.items("/metadata/ownerReferences").is_empty() {
            bail!("{} has no labels or no controller, so it has no successor to hold", pod.id());
        }
        Ok(Self { namespace: pod.namespace().into(), labels })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Records outlive the release that wrote them, so their form is pinned here.
    #[test]
    fn each_stored_form_reads_and_is_written_back_the_same() {
        let object = json!({"group": "apps", "kind": "Deployment", "namespace": "ns", "name": "a"});
        let lift = |does| json!({"action": "lift", "node": "n", "pod_uid": "u", "container": "c", "image": "i", "does": does});
        let source = json!({"cloud": null, "secret": "ns/clouds", "tunnel": null});
        for stored in [
            json!({
                "action": "restore",
                "object": object,
                "uid": "u",
                "pointer": "/spec/replicas",
                "prior": 2,
                "injected": 0,
            }),
            json!({"action": "saved", "object": object}),
            json!({"action": "signed", "object": object, "uid": "u", "pointer": "/a", "prior": null, "injected": 1}),
            json!({"action": "notice"}),
            json!({"action": "remove", "object": object}),
            json!({"action": "requeue", "namespace": "ns", "labels": {"app": "a"}}),
            lift(json!({"kind": "kill", "process": "p"})),
            lift(json!({"kind": "freeze", "process": "p"})),
            lift(json!({"kind": "drop", "ports": [1]})),
            lift(json!({"kind": "system_id", "prior": "a", "injected": "b"})),
            json!({
                "action": "openstack",
                "source": source,
                "auth_url": "http://keystone/v3",
                "kind": "server",
            }),
        ] {
            assert_eq!(json!(Undo::deserialize(&stored).unwrap()), stored);
        }
    }
}
