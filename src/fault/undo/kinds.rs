//! What an undo can be. It is data from this closed set and never a command: whoever can write a
//! record must not get to act with the rights of whoever replays it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::record::{MARK, Record};
use super::swap::Swap;
use crate::base::error::{Result, bail};
use crate::clients::openstack::{Cloud, ResourceKind, Source};
use crate::cluster::{Cluster, DeleteOptions, LabelSelector, NAMESPACE, Selection, Subject};
use crate::fault::inject::helper::Helper;
use crate::manifest::{Object, ObjectId};

const TIMEOUT: Duration = Duration::from_secs(120);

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

impl Undo {
    /// Safe to repeat, and safe where the change was never made.
    pub async fn perform(&self, cluster: &Cluster, record: &Record) -> Result<()> {
        let id = &record.id;
        match self {
            Self::Restore(swap) => swap.restore(cluster, record).await,
            Self::Remove { object } => {
                await_create(cluster, record, object).await?;
                remove(cluster, object, id).await
            }
            Self::Requeue(successors) => successors.requeue(cluster).await,
            Self::Lift(helper) => {
                await_create(cluster, record, &ObjectId::new("", "Pod", NAMESPACE, id)).await?;
                helper.lift(cluster, record).await
            }
            Self::OpenStack { source, auth_url, kind } => {
                let cloud = Cloud::connect(source, async { Ok(cluster.clone()) }).await?;
                if cloud.auth_url() != auth_url {
                    bail!("it was made at {auth_url}, but the credentials here are for {}", cloud.auth_url());
                }
                if record.is_creating {
                    let is_marked = |resource: &Value| resource["description"] == id.as_str();
                    let exists = async || Ok(cloud.list(*kind, Vec::new()).await?.iter().any(is_marked));
                    cluster.await_arrival(&record.what, exists).await?;
                }
                cluster.fenced(cloud.remove_marked(*kind, id, TIMEOUT, cluster.events())).await
            }
        }
    }

    pub fn covers_a_create(&self) -> bool {
        matches!(self, Self::Remove { .. } | Self::Lift(_) | Self::OpenStack { .. })
    }
}

/// A run that was killed may have left its create under way.
async fn await_create(cluster: &Cluster, record: &Record, object: &ObjectId) -> Result<()> {
    if record.is_creating {
        let exists = async || Ok(!cluster.list(&Subject::from(object).into()).await?.is_empty());
        cluster.await_arrival(&record.what, exists).await?;
    }
    Ok(())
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

pub async fn remove(cluster: &Cluster, object: &ObjectId, id: &str) -> Result<()> {
    let marked = Subject { fields: [(format!("metadata.labels.{MARK}"), id.into())].into(), ..object.into() };
    let deleted = cluster
        .silent()
        .delete(&marked.clone().into(), &DeleteOptions { timeout: TIMEOUT, ..DeleteOptions::default() })
        .await;
    match (deleted, cluster.list(&marked.into()).await?.pop()) {
        (Err(error), Some(stuck)) if crate::fault::inject::chaos_mesh::is_experiment(&stuck) => {
            Err(crate::fault::inject::chaos_mesh::unconfirmed(&stuck, error))
        }
        (deleted, _) => deleted.map(drop),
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
