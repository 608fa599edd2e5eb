//! The inventory: a ConfigMap that says, by UID, which objects labrig made and which it only found.
//!
//! A UID exists only once its object does. So an entry is first written with a mark, which the create
//! then puts on the object: whenever a run is killed, one of the two proves whose the object is.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::base::error::{Context, Error, Result, bail};
use crate::base::text;
use crate::cluster::transport::api_error::found;
use crate::cluster::transport::lease::has_lost_namespace;
use crate::cluster::transport::request::Request;
use crate::cluster::{Cluster, NAMESPACE, Selection, Subject};
use crate::cluster::{KindName, LabelSelector, Scope};
use crate::event::lock;
use crate::manifest::{Object, ObjectId};

const VERSION: &str = "1";
const CONFIG_MAPS: &str = "/api/v1/namespaces/labrig-system/configmaps";
const LABEL: &str = "labrig.dev/inventory";
pub const MARK: &str = "labrig.dev/created";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// About to be created. `uid` holds the mark.
    Pending,
    Created,
    /// It was there before, and is never deleted.
    Found,
    Adopted,
    /// Made by the operator of an object that is labrig's.
    Derived,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub id: ObjectId,
    pub uid: String,
    pub origin: Origin,
    /// A claim for each task that applies the object.
    pub tasks: BTreeSet<String>,
}

#[derive(Serialize)]
pub struct Contents {
    /// When the inventory was made, by the API server's clock.
    since: String,
    entries: Vec<Entry>,
}

pub struct Inventory {
    pub name: String,
    mark: String,
    state: Mutex<State>,
    /// Held across a read or a write, so that those who queue behind a write share the next.
    transfer: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    /// `None` while the cluster has no such inventory.
    since: Option<String>,
    stored: BTreeMap<ObjectId, Entry>,
    unsaved: BTreeMap<ObjectId, Entry>,
    /// What this run has applied, or in a plan would have, and under which claim.
    applied: BTreeSet<(ObjectId, String)>,
    /// What a task keeps without applying it.
    spared: BTreeSet<(ObjectId, String)>,
}

/// Where an apply records its objects, and as whose.
#[derive(Clone)]
pub struct Recorder {
    pub inventory: Arc<Inventory>,
    pub task: String,
}

impl Origin {
    pub fn is_own(self) -> bool {
        self != Self::Found
    }
}

impl Inventory {
    /// Those that the cluster has.
    pub async fn names(cluster: &Cluster) -> Result<Vec<String>> {
        let maps = Subject::every(KindName::exact("", "ConfigMap"), Scope::of(NAMESPACE));
        let maps = cluster.list(&Subject { labels: LabelSelector::parse(LABEL)?, ..maps }.into()).await?;
        Ok(maps
            .iter()
            .filter_map(|map| map["metadata"]["labels"][LABEL].as_str().map(String::from))
            .collect())
    }

    pub fn named(name: &str) -> Result<Self> {
        text::require_label(name, "an inventory")?;
        let mark = format!("{:032x}", rand::random::<u128>());
        Ok(Self { name: name.into(), mark, state: Mutex::default(), transfer: Default::default() })
    }

    /// `None` if the cluster has none. No entry is pending: each is either created, or left out.
    pub async fn read(&self, cluster: &Cluster) -> Result<Option<Contents>> {
        self.refresh(cluster).await?;
        let (since, entries) = {
            let state = lock(&self.state);
            (state.since.clone(), state.stored.clone())
        };
        let (mut pending, mut entries): (BTreeMap<_, _>, _) =
            entries.into_iter().partition(|(_, entry)| entry.origin == Origin::Pending);
        for live in cluster.list(&Selection(pending.keys().map(Subject::from).collect())).await? {
            if let Some(entry) = pending.remove(&live.id()).filter(|entry| entry.has_marked(&live)) {
                entries.insert(live.id(), Entry { uid: live.uid().into(), origin: Origin::Created, ..entry });
            }
        }
        Ok(since.map(|since| Contents { since, entries: entries.into_values().collect() }))
    }

    /// As it was last read, with what this run has noted since.
    pub fn entries(&self) -> Vec<Entry> {
        let state = lock(&self.state);
        BTreeMap::from_iter(state.stored.iter().chain(&state.unsaved)).into_values().cloned().collect()
    }

    pub fn is_stored(&self) -> bool {
        lock(&self.state).since.is_some()
    }

    pub fn applied(&self) -> Vec<(ObjectId, String)> {
        lock(&self.state).applied.iter().cloned().collect()
    }

    /// Whether in this run the task of this claim has applied the object, or kept it.
    pub fn is_wanted(&self, id: &ObjectId, claim: &str) -> bool {
        let (state, key) = (lock(&self.state), (id.clone(), claim.to_string()));
        state.applied.contains(&key) || state.spared.contains(&key)
    }

    pub fn owns(&self, live: &Object) -> bool {
        self.origin_of(live).is_some_and(Origin::is_own)
    }

    pub fn pending_mark(&self, id: &ObjectId) -> Option<String> {
        lock(&self.state)
            .entry(id)
            .filter(|entry| entry.origin == Origin::Pending)
            .map(|entry| entry.uid.clone())
    }

    /// Stores these entries, and removes those of them that have no claim.
    pub async fn rewrite(&self, cluster: &Cluster, entries: Vec<Entry>) -> Result<()> {
        let _turn = self.transfer.lock().await;
        if !entries.is_empty() && !cluster.is_dry_run() {
            let line = |entry: &Entry| json!((!entry.tasks.is_empty()).then(|| json!(entry).to_string()));
            let data: Map<_, _> = entries.iter().map(|entry| (key_of(&entry.id), line(entry))).collect();
            self.write(cluster, data).await?;
        }
        let mut state = lock(&self.state);
        for entry in entries {
            state.unsaved.remove(&entry.id);
            state.stored.remove(&entry.id);
            state.stored.extend((!entry.tasks.is_empty()).then(|| (entry.id.clone(), entry)));
        }
        Ok(())
    }

    /// An object that a fault has deleted passes its entries on to the one that has taken its place.
    pub async fn hand_down(cluster: &Cluster, uid: &str, successor: &Object) -> Result<()> {
        for name in Self::names(cluster).await? {
            let inventory = Self::named(&name)?;
            inventory.refresh(cluster).await?;
            let its = inventory.entries().into_iter().filter(|it| it.id == successor.id() && it.uid == uid);
            its.for_each(|entry| inventory.note(entry.id, successor.uid(), entry.origin, []));
            inventory.save(cluster).await?;
        }
        Ok(())
    }

    /// Makes live objects labrig's. Those that are so already keep their origin.
    pub async fn take(&self, cluster: &Cluster, objects: &[Object], origin: Origin) -> Result<()> {
        if let Some(manifest) = objects.iter().find(|object| object.uid().is_empty()) {
            bail!("{} has no UID: only what was read from the cluster can be owned", manifest.id());
        }
        self.refresh(cluster).await?;
        for object in objects {
            let known = self.origin_of(object).filter(|known| *known != Origin::Found);
            let claims =
                self.applied().into_iter().filter(|(id, _)| *id == object.id()).map(|(_, claim)| claim);
            self.note(object.id(), object.uid(), known.unwrap_or(origin), claims);
        }
        self.save(cluster).await
    }

    pub async fn remove(&self, cluster: &Cluster) -> Result<()> {
        let stored = Subject::from(&ObjectId::new("", "ConfigMap", NAMESPACE, &self.config_map()));
        cluster.silent().delete(&stored.into(), &Default::default()).await?;
        *lock(&self.state) = State::default();
        Ok(())
    }

    pub async fn refresh(&self, cluster: &Cluster) -> Result<()> {
        let _turn = self.transfer.lock().await;
        let id = ObjectId::new("", "ConfigMap", NAMESPACE, &self.config_map());
        let stored = cluster.list(&Subject::from(&id).into()).await?.pop();
        let entries = stored.as_ref().map(parse).transpose().map_err(|error| error.within(&id))?;
        let mut state = lock(&self.state);
        state.since = stored.map(|stored| stored.text("/metadata/creationTimestamp").into());
        state.stored = entries.unwrap_or_default();
        Ok(())
    }

    pub async fn save(&self, cluster: &Cluster) -> Result<()> {
        let _turn = self.transfer.lock().await;
        let unsaved = lock(&self.state).unsaved.clone();
        if unsaved.is_empty() || cluster.is_dry_run() {
            return Ok(());
        }
        // A key for each object, so that a merge patch cannot lose what another run has written.
        let data: Map<_, _> =
            unsaved.iter().map(|(id, entry)| (key_of(id), json!(entry).to_string().into())).collect();
        self.write(cluster, data).await?;
        let mut state = lock(&self.state);
        state.unsaved.retain(|id, entry| unsaved.get(id) != Some(entry));
        state.stored.extend(unsaved);
        Ok(())
    }

    async fn write(&self, cluster: &Cluster, mut data: Map<String, Value>) -> Result<()> {
        data.insert("version".into(), VERSION.into());
        let written = self.send(cluster, data).await;
        written.map_err(|error| Error::harness(error).within("cannot write the inventory"))
    }

    async fn send(&self, cluster: &Cluster, mut data: Map<String, Value>) -> Result<()> {
        let patch = Request::new(Method::PATCH, format!("{CONFIG_MAPS}/{}", self.config_map()))
            .body("application/merge-patch+json", &json!({"data": data}));
        data.retain(|_, line| !line.is_null());
        let map =
            json!({"metadata": {"name": self.config_map(), "labels": {LABEL: self.name}}, "data": data});
        let create = Request::new(Method::POST, CONFIG_MAPS.into()).body("application/json", &map);
        while found(cluster.send(&patch).await)?.is_none() {
            cluster.create_system_namespace().await?;
            match cluster.send(&create).await {
                Err(error) if error.code == 409 || has_lost_namespace(&error) => {}
                Err(error) => return Err(error.into()),
                Ok(_) if cluster.keep_system_namespace().await? => return Ok(()),
                Ok(_) => cluster.create_system_namespace().await?,
            }
        }
        Ok(())
    }

    /// What the inventory says of this very object, and not of another that had its name.
    fn origin_of(&self, live: &Object) -> Option<Origin> {
        let entry = lock(&self.state).entry(&live.id())?.clone();
        match entry.origin {
            Origin::Pending => entry.has_marked(live).then_some(Origin::Created),
            origin => (entry.uid == live.uid()).then_some(origin),
        }
    }

    fn has_uid_of(&self, live: &Object) -> bool {
        lock(&self.state).entry(&live.id()).is_some_and(|entry| entry.uid == live.uid())
    }

    fn note(&self, id: ObjectId, uid: &str, origin: Origin, claims: impl IntoIterator<Item = String>) {
        let mut state = lock(&self.state);
        let before = state.entry(&id);
        let mut tasks = before.map(|entry| entry.tasks.clone()).unwrap_or_default();
        tasks.extend(claims);
        let entry = Entry { id: id.clone(), uid: uid.into(), origin, tasks };
        if before != Some(&entry) {
            state.unsaved.insert(id, entry);
        }
    }

    fn config_map(&self) -> String {
        format!("inventory-{}", self.name)
    }
}

impl Recorder {
    /// The task has applied this object, or in a plan would have.
    pub fn keep(&self, id: &ObjectId) {
        lock(&self.inventory.state).applied.insert((id.clone(), self.task.clone()));
    }

    /// The task's claim on this object stands, if it has one.
    pub fn spare(&self, id: &ObjectId) {
        lock(&self.inventory.state).spared.insert((id.clone(), self.task.clone()));
    }

    /// Marks a manifest, and returns once the cluster holds the intent to create it.
    pub async fn announce(&self, cluster: &Cluster, manifest: &mut Object) -> Result<()> {
        set_mark(manifest, &self.inventory.mark);
        self.intend(manifest.id());
        let is_stored = !lock(&self.inventory.state).unsaved.contains_key(&manifest.id());
        if is_stored { Ok(()) } else { self.inventory.save(cluster).await }
    }

    /// The next `save` writes the intent to create it.
    pub fn intend(&self, id: ObjectId) {
        self.inventory.note(id, &self.inventory.mark, Origin::Pending, [self.task.clone()]);
    }

    /// `before` is the object as the apply found it. The entry is written by the next `save`.
    pub fn record(&self, before: Option<&Object>, after: &Object, was_created: bool) {
        let known = match self.inventory.origin_of(after) {
            _ if was_created => Some(Origin::Created),
            // Somebody else was faster, and it is this apply that has put the mark on their object.
            _ if before.is_none() && !self.inventory.has_uid_of(after) => None,
            known => known,
        };
        self.inventory.note(after.id(), after.uid(), known.unwrap_or(Origin::Found), [self.task.clone()]);
    }
}

impl State {
    fn entry(&self, id: &ObjectId) -> Option<&Entry> {
        self.unsaved.get(id).or(self.stored.get(id))
    }
}

impl Entry {
    fn has_marked(&self, live: &Object) -> bool {
        mark_of(live) == Some(&self.uid)
    }
}

/// An apply without the mark would remove it, and so change an object that is as intended.
pub(in crate::cluster) fn keep_mark(live: &Object, manifest: &mut Object) {
    if let Some(mark) = mark_of(live) {
        set_mark(manifest, mark);
    }
}

fn mark_of(object: &Object) -> Option<&str> {
    object["metadata"]["annotations"][MARK].as_str()
}

fn set_mark(manifest: &mut Object, mark: &str) {
    json_patch::merge(manifest, &json!({"metadata": {"annotations": {MARK: mark}}}));
}

/// A name may hold characters that a ConfigMap's key may not.
fn key_of(ObjectId { group, kind, namespace, name }: &ObjectId) -> String {
    hex::encode(&Sha256::digest(format!("{group}/{kind}/{namespace}/{name}"))[..8])
}

fn parse(stored: &Object) -> Result<BTreeMap<ObjectId, Entry>> {
    let version = stored.text("/data/version");
    if version != VERSION {
        bail!(
            "this inventory has the version {version:?}, and this labrig reads version {VERSION}: \
             use the labrig that wrote it, or delete the ConfigMap and run `labrig adopt`"
        );
    }
    let lines = stored["data"].as_object().into_iter().flatten().filter(|(key, _)| *key != "version");
    lines
        .map(|(key, line)| {
            let entry: Entry = serde_json::from_str(line.as_str().unwrap_or_default())
                .context(format!("the entry {key} is damaged; remove it, and run `labrig adopt`"))?;
            Ok((entry.id.clone(), entry))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_damage_panics_or_drops_an_entry(name in "\\PC{0,8}", place: prop::sample::Index, damage in "\\PC{0,3}") {
            let (id, tasks) = (ObjectId::new("", "Pod", "", &name), Default::default());
            let mut line = json!(Entry { id: id.clone(), uid: "u".into(), origin: Origin::Created, tasks }).to_string();
            line.insert_str(line.floor_char_boundary(place.index(line.len())), &damage);
            match parse(&Object(json!({"data": {"version": VERSION, "key": line}}))) {
                Ok(entries) => prop_assert!(entries.len() == 1 && (!damage.is_empty() || entries.contains_key(&id))),
                Err(error) => prop_assert!(!damage.is_empty() && error.message.contains("the entry key is damaged")),
            }
        }
    }
}
