//! What an undo can be. It is data from this closed set and never a command: whoever can write a
//! record must not get to act with the rights of whoever replays it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::helper::Helper;
use crate::cluster::{Cluster, DeleteOptions, LabelSelector, PatchOptions, PatchType, Selection, Subject};
use crate::error::{Result, bail};
use crate::manifest::{Object, ObjectId};
use crate::openstack::{Cloud, ResourceKind, Source};

/// The label by which an object is known as the one that a record covers. It stands in for the UID,
/// which the object does not have yet when the record is stored.
pub const MARK: &str = "labrig.dev/record";

const TIMEOUT: Duration = Duration::from_secs(120);
const EXCHANGE_ATTEMPTS: usize = 10;
const EXCHANGE_PAUSE: Duration = Duration::from_millis(300);

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum Undo {
    /// Puts a field back, where it still has the injected value.
    Restore(Swap),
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

/// One field of one object, changed.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Swap {
    pub object: ObjectId,
    pub uid: String,
    pub pointer: String,
    pub prior: Value,
    pub injected: Value,
}

impl Undo {
    /// Safe to repeat, and safe where the change was never made.
    pub async fn perform(&self, cluster: &Cluster, id: &str) -> Result<()> {
        match self {
            Self::Restore(swap) => swap.restore(cluster).await,
            Self::Remove { object } => remove(cluster, object, id).await,
            Self::Requeue(successors) => successors.requeue(cluster).await,
            Self::Lift(helper) => helper.lift(cluster, id).await,
            Self::OpenStack { source, auth_url, kind } => {
                let cloud = Cloud::connect(source, async { Ok(cluster.clone()) }).await?;
                if cloud.auth_url() != auth_url {
                    bail!("it was made at {auth_url}, but the credentials here are for {}", cloud.auth_url());
                }
                cloud.remove_marked(*kind, id, TIMEOUT, cluster.events()).await
            }
        }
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

    async fn requeue(&self, cluster: &Cluster) -> Result<()> {
        let mut pods = cluster
            .list(&Subject::pods(&self.namespace, LabelSelector::of_pairs(self.labels.clone())?).into())
            .await?;
        pods.retain(|pod| {
            pod.text("/spec/nodeName").is_empty() && !pod.items("/metadata/ownerReferences").is_empty()
        });
        cluster
            .silent()
            .delete(&Selection::of(&pods), &DeleteOptions { wait: false, ..DeleteOptions::default() })
            .await
            .map(drop)
    }
}

impl Swap {
    /// Refuses any field but a number of replicas and a reference to a Secret.
    pub fn of(object: &Object, pointer: &str, injected: Value) -> Result<Self> {
        let Some(prior) = object.pointer(pointer).cloned() else {
            bail!("{} has no field {pointer}", object.id())
        };
        let swap =
            Self { object: object.id(), uid: object.uid().into(), pointer: pointer.into(), prior, injected };
        swap.check().map(|()| swap)
    }

    pub async fn make(&self, cluster: &Cluster) -> Result<()> {
        self.exchange(cluster, &self.prior, &self.injected).await
    }

    pub async fn stands(&self, cluster: &Cluster) -> Result<bool> {
        Ok(self.current(cluster).await?.as_ref() == Some(&self.injected))
    }

    /// `None` if the object is gone or is another.
    async fn current(&self, cluster: &Cluster) -> Result<Option<Value>> {
        let live = cluster.list(&self.selection()).await?.pop().filter(|live| live.uid() == self.uid);
        Ok(live.and_then(|live| live.pointer(&self.pointer).cloned()))
    }

    async fn restore(&self, cluster: &Cluster) -> Result<()> {
        self.check()?;
        if self.stands(cluster).await? {
            return self.exchange(cluster, &self.injected, &self.prior).await;
        }
        cluster.events().note(format!(
            "{} no longer has the injected {}, and is left as it is",
            self.object, self.pointer
        ));
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let is_replicas = self.pointer == "/spec/replicas" && self.prior.is_u64();
        let is_reference =
            ["/secretKeyRef/name", "/sharedSecretRef/name"].iter().any(|end| self.pointer.ends_with(end));
        // A reference is only ever turned back from a throwaway Secret, which has the name of a record.
        let is_throwaway = self.injected.as_str().is_some_and(|name| name.starts_with("labrig-"));
        if !(is_replicas || (is_reference && is_throwaway)) {
            bail!("{} is not a field that a fault may change", self.pointer);
        }
        Ok(())
    }

    /// The server makes the test and the change in one step.
    async fn exchange(&self, cluster: &Cluster, from: &Value, to: &Value) -> Result<()> {
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": self.uid},
            {"op": "test", "path": self.pointer, "value": from},
            {"op": "replace", "path": self.pointer, "value": to},
        ]);
        let options = PatchOptions { r#type: PatchType::Json, subresource: None };
        let mut attempts = 0;
        while let Err(error) = cluster.patch(&self.selection(), &patch, &options).await {
            attempts += 1;
            // Only the reply may have been lost, so the field decides.
            match self.current(cluster).await? {
                Some(value) if value == *to => break,
                Some(value) if value == *from && attempts < EXCHANGE_ATTEMPTS => {
                    tokio::time::sleep(EXCHANGE_PAUSE).await
                }
                _ => return Err(error),
            }
        }
        Ok(())
    }

    fn selection(&self) -> Selection {
        Subject::from(&self.object).into()
    }
}

pub async fn remove(cluster: &Cluster, object: &ObjectId, id: &str) -> Result<()> {
    let marked = Subject { fields: [(format!("metadata.labels.{MARK}"), id.into())].into(), ..object.into() };
    let deleted = cluster
        .silent()
        .delete(&marked.clone().into(), &DeleteOptions { timeout: TIMEOUT, ..DeleteOptions::default() })
        .await;
    match (deleted, cluster.list(&marked.into()).await?.pop()) {
        (Err(error), Some(stuck)) if super::chaos_mesh::is_experiment(&stuck) => {
            Err(super::chaos_mesh::unconfirmed(&stuck, error))
        }
        (deleted, _) => deleted.map(drop),
    }
}

#[cfg(test)]
mod tests {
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
