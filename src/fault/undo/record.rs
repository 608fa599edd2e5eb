//! An undo record: its stored form, and what the run that stored it knows besides.

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::kinds::Undo;
use crate::base::error::{Error, Result, bail};
use crate::cluster::{
    ApplyOptions, Cluster, DeleteOptions, KindName, LabelSelector, NAMESPACE, PatchOptions, Scope, Selection,
    Subject,
};
use crate::event::lock;
use crate::manifest::{Object, ObjectId};

/// The label by which an object is known as the one that a record covers. It stands in for the UID,
/// which the object does not have yet when the record is stored.
pub const MARK: &str = "labrig.dev/record";

const VERSION: u32 = 1;
const LABEL: &str = "labrig.dev/undo";
/// A key beside the record, for as long as what the record covers is being created.
const CREATING: &str = "creating";

/// How far the change that a record covers has come.
#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    Unmade,
    /// A write of it may have been carried out, or may yet be.
    InDoubt,
    Made,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    version: u32,
    /// Later records sort after earlier ones. What the record covers carries it as a mark.
    pub id: String,
    pub what: String,
    pub holder: String,
    pub(in crate::fault) undo: Undo,
    /// That of its ConfigMap.
    #[serde(skip)]
    uid: String,
    /// Read from the cluster: its run had not yet seen the create end.
    #[serde(skip)]
    pub(in crate::fault) is_creating: bool,
    /// Only the run that stored the record knows it.
    #[serde(skip)]
    progress: Option<Arc<Mutex<Progress>>>,
}

/// The records in the cluster, the latest first: each by its name, read or with why it cannot be.
pub async fn open_records(cluster: &Cluster) -> Result<Vec<(String, Result<Record>)>> {
    let read = |map: &Object| {
        let stored: Value = serde_json::from_str(map.text("/data/record")).map_err(Error::harness)?;
        if stored["version"] != VERSION {
            bail!("it has version {}, and this labrig reads version {VERSION}", stored["version"]);
        }
        let record = Record::deserialize(stored).map_err(Error::harness)?;
        Ok(Record { uid: map.uid().into(), is_creating: map["data"][CREATING].is_string(), ..record })
    };
    let maps = config_maps(cluster).await?;
    let mut records: Vec<_> =
        maps.iter().filter(|map| !is_blank(map)).map(|map| (map.name().to_string(), read(map))).collect();
    records.sort_by(|a, b| b.0.cmp(&a.0));
    Ok(records)
}

/// Removes the ConfigMaps that never got their record, so that no change followed.
pub async fn sweep_blanks(cluster: &Cluster) -> Result<()> {
    for blank in config_maps(cluster).await?.iter().filter(|map| is_blank(map)) {
        delete(cluster, &Selection::of([blank])).await?;
    }
    Ok(())
}

async fn config_maps(cluster: &Cluster) -> Result<Vec<Object>> {
    let every = Subject::every(KindName::exact("", "ConfigMap"), Scope::of(NAMESPACE));
    cluster.list(&Subject { labels: LabelSelector::parse(LABEL)?, ..every }.into()).await
}

fn is_blank(map: &Object) -> bool {
    map["data"].is_null()
}

async fn delete(cluster: &Cluster, map: &Selection) -> Result<()> {
    cluster.silent().delete(map, &DeleteOptions { wait: false, ..DeleteOptions::default() }).await.map(drop)
}

impl Record {
    pub(in crate::fault) fn new(id: String, what: String, holder: String, undo: Undo) -> Self {
        let progress = Some(Arc::new(Progress::Unmade.into()));
        Self { version: VERSION, id, what, holder, undo, uid: String::new(), is_creating: false, progress }
    }

    /// In two steps, so that no late write brings a settled record back: a create carries no record, and
    /// the patch that does creates nothing.
    pub(in crate::fault) async fn store(mut self, cluster: &Cluster) -> Result<Self> {
        let metadata = json!({"namespace": NAMESPACE, "name": self.id, "labels": {LABEL: "true"}});
        let blank = Object(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
        cluster.silent().apply(vec![blank], &ApplyOptions::default()).await?;
        self.uid = cluster.get(&self.selection()).await?.uid().into();
        let creating = self.undo.covers_a_create().then_some("true");
        let data = json!({"record": format!("{:#}", json!(self)), CREATING: creating});
        self.patch(cluster, json!({"metadata": {"uid": self.uid}, "data": data})).await.map(|()| self)
    }

    /// Tells other runs that no create is under way. Should this fail, they only wait needlessly.
    pub(in crate::fault) async fn end_creating(&self, cluster: &Cluster) {
        self.patch(cluster, json!({"data": {CREATING: null}})).await.ok();
    }

    /// Tells every run that what the record covers may be absent again, as it was before its create.
    pub(in crate::fault) async fn let_go(&self, cluster: &Cluster) -> Result<()> {
        self.set_progress(Progress::Unmade);
        self.patch(cluster, json!({"data": {CREATING: "true"}})).await
    }

    pub(in crate::fault) async fn remove(&self, cluster: &Cluster) -> Result<()> {
        delete(cluster, &self.selection()).await
    }

    /// Marks an object as the one that this record covers. In the record's own namespace it also gets the record
    /// as its owner, so the cluster removes it should it ever outlast the record.
    pub(in crate::fault) fn mark(&self, mut object: Object) -> Object {
        json_patch::merge(&mut object, &json!({"metadata": {"labels": {MARK: self.id}}}));
        if object.namespace() == NAMESPACE && object["metadata"]["ownerReferences"].is_null() {
            let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": self.id, "uid": self.uid});
            object["metadata"]["ownerReferences"] = json!([owner]);
        }
        object
    }

    pub(in crate::fault) fn is_notice(&self) -> bool {
        matches!(self.undo, Undo::Notice {})
    }

    pub fn describe(&self) -> String {
        match self.is_notice() {
            true => format!("no undo is stored for {}, by {}", self.what, self.holder),
            false => format!("{}, by {}", self.what, self.holder),
        }
    }

    /// Whether this run stored it, so that it can be believed.
    pub(in crate::fault) fn is_own(&self) -> bool {
        self.progress.is_some()
    }

    pub(in crate::fault) fn progress(&self) -> Progress {
        self.progress.as_ref().map_or(Progress::InDoubt, |progress| *lock(progress))
    }

    pub(in crate::fault) fn set_progress(&self, progress: Progress) {
        self.progress.iter().for_each(|known| *lock(known) = progress);
    }

    async fn patch(&self, cluster: &Cluster, patch: Value) -> Result<()> {
        cluster.silent().patch(&self.selection(), &patch, &PatchOptions::default()).await
    }

    fn selection(&self) -> Selection {
        Subject::from(&ObjectId::new("", "ConfigMap", NAMESPACE, &self.id)).into()
    }
}
