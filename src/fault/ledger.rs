//! The undo records in the cluster, and the lock under which they are written and replayed.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::undo::{MARK, Undo};
use crate::cluster::{
    ApplyOptions, Cluster, DeleteOptions, KindName, LabelSelector, NAMESPACE, Selection, Subject,
};
use crate::error::{Error, Result, bail};
use crate::event::{Check, Kind, Verdict, lock};
use crate::manifest::{Object, ObjectId};
use crate::openstack::{Cloud, ResourceKind};
use crate::run::Scope;
use crate::text;

const VERSION: u32 = 1;
const LABEL: &str = "labrig.dev/undo";
const CLEAN_UP_LIMIT: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    version: u32,
    /// Later records sort after earlier ones. What the record covers carries it as a mark.
    pub id: String,
    pub what: String,
    pub holder: String,
    pub(super) undo: Undo,
}

pub struct Ledger {
    holder: String,
    run: String,
    next: AtomicUsize,
    is_open: Mutex<bool>,
}

/// The records in the cluster, the latest first: each by its name, read or with why it cannot be.
pub async fn open_records(cluster: &Cluster) -> Result<Vec<(String, Result<Record>)>> {
    let every = Subject::every(KindName::exact("", "ConfigMap"), crate::cluster::Scope::of(NAMESPACE));
    let maps = cluster.list(&Subject { labels: LabelSelector::parse(LABEL)?, ..every }.into()).await?;
    let read = |map: &Object| {
        let stored: Value = serde_json::from_str(map.text("/data/record")).map_err(Error::harness)?;
        if stored["version"] != VERSION {
            bail!("it has version {}, and this labrig reads version {VERSION}", stored["version"]);
        }
        Record::deserialize(stored).map_err(Error::harness)
    };
    let mut records: Vec<_> = maps.iter().map(|map| (map.name().to_string(), read(map))).collect();
    records.sort_by(|a, b| b.0.cmp(&a.0));
    Ok(records)
}

impl Ledger {
    /// Takes the lab's lock and undoes what earlier runs left. When the run ends, however it ends,
    /// its own records are replayed and the lock is released.
    pub fn open(scope: &Scope, cluster: &Cluster, purpose: &str) -> Result<Arc<Self>> {
        let on_loss = {
            let scope = scope.clone();
            move |detail| {
                scope.events.emit(Kind::Checked(Check {
                    name: "the run keeps the lab's lock".into(),
                    verdict: Verdict::Inconclusive,
                    detail,
                }));
                scope.stop_run();
            }
        };
        let lease = scope.block_on(cluster.lock(purpose, on_loss))?;
        let run = format!("{:x}{:04x}", jiff::Timestamp::now().as_millisecond(), rand::random::<u16>());
        let ledger =
            Arc::new(Self { holder: lease.holder.clone(), run, next: 0.into(), is_open: true.into() });
        let (closing, handle) = (ledger.clone(), cluster.clone());
        scope.defer("undo and unlock".into(), CLEAN_UP_LIMIT, move |scope| {
            *lock(&closing.is_open) = false;
            let has_stored = closing.next.load(Ordering::Relaxed) > 0;
            let replayed = if has_stored {
                scope.block_on(replay(&handle.reporting_to(scope.events.clone())))
            } else {
                Ok(())
            };
            // A cluster that the run has removed has no lock left to release.
            scope.block_to_the_end(async {
                tokio::time::timeout(Duration::from_secs(5), lease.release()).await.ok()
            });
            replayed
        });
        scope.block_on(replay(cluster))?;
        Ok(ledger)
    }

    pub fn is_open(&self) -> bool {
        *lock(&self.is_open)
    }

    pub(super) fn next_id(&self) -> String {
        format!("labrig-{}-{:05}", self.run, self.next.fetch_add(1, Ordering::Relaxed))
    }

    /// Returns once the record is in the cluster. Only then may the change be made.
    pub(super) async fn store(
        &self,
        cluster: &Cluster,
        id: String,
        what: String,
        undo: Undo,
    ) -> Result<Record> {
        let record = Record { version: VERSION, id, what, holder: self.holder.clone(), undo };
        let metadata = json!({"namespace": NAMESPACE, "name": record.id, "labels": {LABEL: "true"}});
        let map = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": metadata,
            "data": {"record": format!("{:#}", json!(record))},
        });
        let stored = cluster.silent().apply(vec![Object(map)], &ApplyOptions::default()).await;
        stored
            .map(|_| record)
            .map_err(|error| Error::harness(error).within("cannot store the undo, so nothing was changed"))
    }

    /// Marks `object` and stores its removal. `create` then makes it.
    pub(super) async fn cover(
        &self,
        cluster: &Cluster,
        id: String,
        what: String,
        object: &mut Object,
    ) -> Result<Record> {
        if !cluster.list(&Selection::of([&*object])).await?.is_empty() {
            bail!("{} exists already, and would be removed with the run", object.id());
        }
        json_patch::merge(object, &json!({"metadata": {"labels": {MARK: id}}}));
        self.store(cluster, id, what, Undo::Remove { object: object.id() }).await
    }

    /// Applies an object that is removed when the run ends, or by `labrig recover`.
    pub async fn create_temporary(&self, cluster: &Cluster, mut object: Object) -> Result<Selection> {
        if object.namespace().is_empty() {
            bail!("{} must name its namespace", object.id());
        }
        self.cover(cluster, self.next_id(), object.id().to_string(), &mut object).await?;
        cluster.apply(vec![object], &ApplyOptions::default()).await
    }

    /// Creates an OpenStack resource that is removed likewise.
    pub async fn create_in_cloud(
        &self,
        cluster: &Cluster,
        cloud: &Cloud,
        kind: ResourceKind,
        fields: Value,
    ) -> Result<Value> {
        if !kind.is_markable() {
            bail!("a {kind} cannot be marked for removal, so it is not created");
        }
        let what = fields["name"].as_str().map_or(format!("a {kind}"), |name| format!("the {kind} {name}"));
        let undo =
            Undo::OpenStack { source: cloud.source().clone(), auth_url: cloud.auth_url().into(), kind };
        let record = self.store(cluster, self.next_id(), what, undo).await?;
        cloud.create(kind, fields, &record.id).await
    }
}

impl Record {
    /// Undoes the change, and only then removes the record.
    pub(super) async fn settle(&self, cluster: &Cluster) -> Result<()> {
        self.undo
            .perform(cluster, &self.id)
            .await
            .map_err(|error| error.within(format!("{}: cannot undo {}", self.id, self.what)))?;
        let stored = Subject::from(&ObjectId::new("", "ConfigMap", NAMESPACE, &self.id));
        cluster
            .silent()
            .delete(&stored.into(), &DeleteOptions { wait: false, ..DeleteOptions::default() })
            .await
            .map(drop)
    }
}

/// One record that cannot be undone does not keep the others from it, and stays for the next try.
async fn replay(cluster: &Cluster) -> Result<()> {
    let (mut failures, mut undone) = (Vec::new(), Vec::new());
    for (name, record) in open_records(cluster).await? {
        let settled = match record {
            Ok(record) => record.settle(cluster).await.map(|()| undone.push(record.what)),
            Err(error) => Err(error.within(format!("{name} is no undo record that labrig can replay"))),
        };
        failures.extend(settled.err());
    }
    // One fault may have several records.
    undone.dedup();
    undone.into_iter().for_each(|what| cluster.events().emit(Kind::Undone { what }));
    let Some(first) = failures.first() else { return Ok(()) };
    let reasons = text::listing(failures.iter().map(|failure| failure.message.clone()).collect());
    Err(Error::new(
        first.class,
        format!(
            "{} still open: `labrig recover` tries again, \
             and deleting a ConfigMap in {NAMESPACE} gives one up\n{reasons}",
            text::count(failures.len(), "undo record")
        ),
    ))
}
