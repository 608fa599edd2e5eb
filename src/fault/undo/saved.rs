//! The undo of a user's own fault, which may hold any value of an object. It is kept in a Secret beside that
//! object, and reaches no further than that namespace: a record alone gives its writer no rights, and shows no data.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::kinds::Swap;
use super::record::{MARK, Progress, Record};
use crate::base::error::{Context, Result, bail};
use crate::cluster::{Cluster, Goal, Inventory, Subject};
use crate::manifest::{Object, ObjectId};

const TYPE: &str = "labrig.dev/undo";
const KEY: &str = "undo";
/// For an object that its finalizers still hold.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Saved {
    Field(Swap),
    Object { uid: String, manifest: Object },
}

impl Saved {
    pub fn whole(live: &Object) -> Self {
        let mut manifest = live.clone();
        let servers = json!({
            "status": null,
            "metadata": {
                "uid": null,
                "resourceVersion": null,
                "generation": null,
                "creationTimestamp": null,
                "managedFields": null,
            },
        });
        json_patch::merge(&mut manifest, &servers);
        Self::Object { uid: live.uid().into(), manifest }
    }

    pub fn object(&self) -> ObjectId {
        match self {
            Self::Field(swap) => swap.object.clone(),
            Self::Object { manifest, .. } => manifest.id(),
        }
    }

    pub fn secret(&self, name: &str) -> Object {
        Object(json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"namespace": self.object().namespace, "name": name},
            "type": TYPE,
            "immutable": true,
            "data": {KEY: BASE64_STANDARD.encode(json!(self).to_string())},
        }))
    }

    /// Puts back what the record's Secret holds. That may be absent only before the change and after its undo.
    pub async fn restore(cluster: &Cluster, record: &Record, object: &ObjectId) -> Result<()> {
        let secret = secret_of(record, object);
        let is_its = |it: &Object| it["type"] == TYPE && it["metadata"]["labels"][MARK] == record.id.as_str();
        let Some(stored) = find(cluster, &secret).await?.filter(is_its) else {
            let is_lost = match record.is_own() {
                true => record.progress() != Progress::Unmade,
                false => !record.is_creating,
            };
            if is_lost {
                bail!("{secret}, which held the undo, is gone");
            }
            return Ok(());
        };
        let bytes = BASE64_STANDARD.decode(stored.text(&format!("/data/{KEY}"))).context(&secret)?;
        // The parser's message would quote the data.
        let Ok(saved) = serde_json::from_slice::<Self>(&bytes) else { bail!("{secret} holds no undo") };
        if saved.object() != *object {
            bail!("{secret} holds the undo of another object");
        }
        check(object)?;
        match saved {
            Self::Field(swap) => swap.put_back(cluster, record).await,
            Self::Object { uid, manifest } => bring_back(cluster, &uid, &manifest).await,
        }
    }
}

pub fn secret_of(record: &Record, object: &ObjectId) -> ObjectId {
    ObjectId::new("", "Secret", &object.namespace, &record.id)
}

/// Refuses an object through which an undo could grant rights.
pub fn check(object: &ObjectId) -> Result<()> {
    if object.namespace.is_empty() || object.group == "rbac.authorization.k8s.io" {
        bail!("no fault changes {object}, since its undo could be forged to grant rights");
    }
    Ok(())
}

async fn find(cluster: &Cluster, id: &ObjectId) -> Result<Option<Object>> {
    Ok(cluster.list(&Subject::from(id).into()).await?.pop())
}

/// A successor that another has made stays as it is, and is not labrig's.
async fn bring_back(cluster: &Cluster, uid: &str, manifest: &Object) -> Result<()> {
    let id = manifest.id();
    if let Some(held) = find(cluster, &id).await?.filter(Object::is_deleting) {
        let gone = Goal::Deleted([held.uid().to_string()].into());
        cluster.wait(&Subject::from(&id).into(), &gone, PATIENCE).await?;
    }
    if find(cluster, &id).await?.is_none() {
        cluster.create(manifest, &CancellationToken::new()).await?;
    }
    let successor = cluster.get(&Subject::from(&id).into()).await?;
    match successor.items("/metadata/managedFields").iter().any(|entry| entry["manager"] == "labrig") {
        true => Inventory::hand_down(cluster, uid, &successor).await,
        false => Ok(()),
    }
}
