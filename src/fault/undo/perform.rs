//! Carrying an undo out.

use super::kinds::{Successors, Undo};
use super::record::{MARK, Record};
use super::saved::{self, Saved};
use crate::base::error::{Result, bail};
use crate::clients::openstack::Cloud;
use crate::cluster::{Cluster, DeleteOptions, LabelSelector, NAMESPACE, Selection, Subject};
use crate::fault::inject::chaos_mesh;
use crate::manifest::ObjectId;
use serde_json::Value;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(120);

impl Undo {
    /// Safe to repeat, and safe where the change was never made.
    pub async fn perform(&self, cluster: &Cluster, record: &Record) -> Result<()> {
        let id = &record.id;
        match self {
            Self::Restore(swap) => swap.restore(cluster, record).await,
            Self::Signed(swap) => swap.restore_if_signed(cluster, record).await,
            Self::Saved { object } => {
                let secret = saved::secret_of(record, object);
                await_create(cluster, record, &secret).await?;
                Saved::restore(cluster, record, object).await?;
                record.let_go(cluster).await?;
                remove(cluster, &secret, id).await
            }
            Self::Notice {} => Ok(()),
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
        (Err(error), Some(stuck)) if chaos_mesh::is_experiment(&stuck) => {
            Err(chaos_mesh::unconfirmed(&stuck, error))
        }
        (deleted, _) => deleted.map(drop),
    }
}
