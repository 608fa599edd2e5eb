//! The undo records in the cluster, and the lock under which they are written and replayed.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::oneshot;

use super::expiry::Expiry;
use super::kinds::{Swap, Undo};
use super::record::{self, Progress, Record};
use super::saved::{self, Saved};
use super::under_way::UnderWay;
use crate::base::error::{Blame, Error, Result, bail};
use crate::base::text;
use crate::clients::openstack::{Cloud, ResourceKind};
use crate::cluster::{Cluster, DeleteOptions, NAMESPACE, Selection};
use crate::event::{Check, Kind, Verdict, lock};
use crate::manifest::{Object, ObjectId};
use crate::run::Scope;
use crate::target::Target;

const CLEAN_UP_LIMIT: Duration = Duration::from_secs(15 * 60);

pub struct Ledger {
    /// The one whose lock this is.
    pub cluster: Cluster,
    holder: String,
    run: String,
    next: AtomicUsize,
    is_open: Mutex<bool>,
    leaves_no_trace: AtomicBool,
    /// What runs that died have done and nothing could undo.
    unrepaired: Mutex<Vec<String>>,
    pub(in crate::fault) under_way: UnderWay,
    /// By their ids, the open records of this run, and the expiries that end with one.
    own: Mutex<BTreeMap<String, Record>>,
    expiries: Mutex<HashMap<String, Expiry>>,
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
        let ledger = Arc::new(Self {
            cluster: cluster.clone(),
            holder: lease.holder.clone(),
            run,
            next: 0.into(),
            is_open: true.into(),
            leaves_no_trace: false.into(),
            unrepaired: Mutex::default(),
            under_way: UnderWay::default(),
            own: Mutex::default(),
            expiries: Mutex::default(),
        });
        let closing = ledger.clone();
        scope.defer("undo and unlock".into(), CLEAN_UP_LIMIT, move |scope| {
            *lock(&closing.is_open) = false;
            let has_stored = closing.next.load(Ordering::Relaxed) > 0;
            let replayed = if has_stored {
                scope.block_on(closing.replay(&closing.cluster.reporting_to(scope.events.clone())))
            } else {
                Ok(())
            };
            if replayed.is_ok() && closing.leaves_no_trace.load(Ordering::Relaxed) {
                return scope.block_on(lease.release_with_namespace());
            }
            // A cluster that the run has removed has no lock left to release.
            scope.block_to_the_end(async {
                tokio::time::timeout(Duration::from_secs(5), lease.release()).await.ok()
            });
            replayed
        });
        scope.block_on(ledger.replay(cluster))?;
        Ok(ledger)
    }

    pub fn is_open(&self) -> bool {
        *lock(&self.is_open)
    }

    /// Has the lock's namespace removed at the end of the run, if nothing else is kept in it.
    pub fn leave_no_trace(&self) {
        self.leaves_no_trace.store(true, Ordering::Relaxed);
    }

    pub fn unrepaired(&self) -> Vec<String> {
        lock(&self.unrepaired).clone()
    }

    /// For what has no stored undo. If the run dies, the next one to take the lock names it.
    pub async fn give_notice(&self, what: String) -> Result<Record> {
        self.store(&self.cluster, self.next_id(), what, Undo::Notice {}).await
    }

    pub(in crate::fault) fn next_id(&self) -> String {
        format!("labrig-{}-{:05}", self.run, self.next.fetch_add(1, Ordering::Relaxed))
    }

    /// Returns once the record is in the cluster. Only then may the change be made.
    pub(in crate::fault) async fn store(
        &self,
        cluster: &Cluster,
        id: String,
        what: String,
        undo: Undo,
    ) -> Result<Record> {
        let record = Record::new(id.clone(), what, self.holder.clone(), undo);
        lock(&self.own).insert(id.clone(), record.clone());
        let cluster = cluster.clone();
        let stored = self.under_way.finish(async move |_| record.store(&cluster).await).await;
        let record = stored.map_err(|error| {
            let error = if error.is(Blame::Lab) { error.blamed_on(Blame::Harness) } else { error };
            error.within("cannot store the undo, so nothing was changed")
        })?;
        lock(&self.own).insert(id, record.clone());
        Ok(record)
    }

    pub(in crate::fault) async fn save(
        &self,
        cluster: &Cluster,
        what: String,
        saved: Saved,
    ) -> Result<Record> {
        let record =
            self.store(cluster, self.next_id(), what, Undo::Saved { object: saved.object() }).await?;
        let created = self.create(&cluster.silent(), &record, saved.secret(&record.id)).await;
        created
            .map_err(|error| Error::harness(error).within("cannot store the undo, so nothing was changed"))?;
        Ok(record)
    }

    /// Sets a field until the run ends.
    pub async fn change_field(
        &self,
        cluster: &Cluster,
        object: &Object,
        pointer: &str,
        to: &Value,
    ) -> Result<()> {
        let swap = Swap::of_any(cluster, object, pointer, to).await?;
        let what = format!("change {pointer} of {}", swap.object);
        let record = if object.namespace().is_empty() {
            let record = self.store(cluster, self.next_id(), what, Undo::Signed(swap.clone())).await?;
            swap.sign(cluster, &record).await.map(|()| record)?
        } else {
            saved::check(&swap.object)?;
            self.save(cluster, what, Saved::Field(swap.clone())).await?
        };
        swap.make(cluster, &record).await
    }

    /// Stores the removal of `object`. [`Self::create`] then makes it.
    pub(in crate::fault) async fn cover(
        &self,
        cluster: &Cluster,
        id: String,
        what: String,
        object: &Object,
    ) -> Result<Record> {
        if !cluster.list(&Selection::of([object])).await?.is_empty() {
            bail!("{} exists already, and would be removed with the run", object.id());
        }
        self.store(cluster, id, what, Undo::Remove { object: object.id() }).await
    }

    pub(in crate::fault) async fn create(
        &self,
        cluster: &Cluster,
        record: &Record,
        object: Object,
    ) -> Result<()> {
        let (cluster, object, record) = (cluster.clone(), record.mark(object), record.clone());
        self.under_way
            .finish(async move |abandoned| {
                let created = cluster.create(&object, &abandoned).await;
                if created.is_ok() {
                    record.set_progress(Progress::Made);
                }
                record.end_creating(&cluster).await;
                created
            })
            .await
    }

    /// Creates an object that is removed when the run ends, or by `labrig recover`.
    pub async fn create_temporary(&self, cluster: &Cluster, object: Object) -> Result<Selection> {
        if object.namespace().is_empty() {
            bail!("{} must name its namespace", object.id());
        }
        let record = self.cover(cluster, self.next_id(), object.id().to_string(), &object).await?;
        let created = Selection::of([&object]);
        self.create(cluster, &record, object).await.map(|()| created)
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
        let (cluster, cloud) = (cluster.clone(), cloud.clone());
        self.under_way
            .finish(async move |_| {
                let created = cluster.fenced(cloud.create(kind, fields, &record.id)).await;
                record.end_creating(&cluster).await;
                created
            })
            .await
    }

    /// Has the fields that these records cover put back after a time, unless the first is settled by then.
    /// The caller keeps the result until it has changed them.
    pub(in crate::fault) fn let_expire(
        &self,
        cluster: &Cluster,
        target: &Target,
        records: Vec<Record>,
        after: Duration,
    ) -> Result<oneshot::Sender<()>> {
        let (first, (landing, landed)) = (records[0].id.clone(), oneshot::channel());
        let expiry = Expiry::start(cluster, target, &self.under_way, records, after, landed)?;
        lock(&self.expiries).insert(first, expiry);
        Ok(landing)
    }

    /// Deletes an object, and lets no undo begin before the server has answered.
    pub(in crate::fault) async fn delete(&self, cluster: &Cluster, object: &Object) -> Result<()> {
        let (cluster, selection) = (cluster.clone(), Selection::exactly(std::slice::from_ref(object))?);
        let options = DeleteOptions { wait: false, ..DeleteOptions::default() };
        self.under_way.finish(async move |_| cluster.delete(&selection, &options).await.map(drop)).await
    }

    /// Settles this run's changes to an object, the latest first.
    pub async fn revert(&self, cluster: &Cluster, object: &ObjectId) -> Result<()> {
        let is_its = |record: &&Record| match &record.undo {
            Undo::Saved { object: changed } | Undo::Signed(Swap { object: changed, .. }) => changed == object,
            _ => false,
        };
        let records: Vec<_> = lock(&self.own).values().rev().filter(is_its).cloned().collect();
        for record in records {
            self.settle(cluster, &record).await?;
        }
        Ok(())
    }

    /// Undoes the change, and only then removes the record.
    pub(in crate::fault) async fn settle(&self, cluster: &Cluster, record: &Record) -> Result<()> {
        self.under_way.await_end().await;
        let undone = record.undo.perform(cluster, record).await;
        undone.map_err(|error| error.within(format!("{}: cannot undo {}", record.id, record.what)))?;
        lock(&self.expiries).remove(&record.id).into_iter().for_each(Expiry::dismiss);
        record.remove(cluster).await?;
        lock(&self.own).remove(&record.id);
        Ok(())
    }

    /// One record that cannot be undone does not keep the others from it, and stays for the next try.
    async fn replay(&self, cluster: &Cluster) -> Result<()> {
        self.under_way.await_end().await;
        let (mut failures, mut undone) = (Vec::new(), Vec::new());
        for (name, stored) in record::open_records(cluster).await? {
            let own = lock(&self.own).get(&name).cloned();
            let settled = match own.map_or(stored, Ok) {
                Ok(record) if record.is_notice() => {
                    if !record.is_own() {
                        cluster.events().warn(record.describe());
                        lock(&self.unrepaired).push(record.what.clone());
                    }
                    self.settle(cluster, &record).await
                }
                Ok(record) => self.settle(cluster, &record).await.map(|()| undone.push(record.what)),
                Err(error) => Err(error.within(format!("{name} is no undo record that labrig can replay"))),
            };
            failures.extend(settled.err());
        }
        // One fault may have several records.
        undone.dedup();
        undone.into_iter().for_each(|what| cluster.events().emit(Kind::Undone { what }));
        let Some(first) = failures.first() else { return record::sweep_blanks(cluster).await };
        let reasons = text::listing(failures.iter().map(|failure| failure.message.clone()).collect());
        Err(Error::new(
            first.exit,
            format!(
                "{} still open: `labrig recover` tries again, \
                 and deleting a ConfigMap in {NAMESPACE} gives one up\n{reasons}",
                text::count(failures.len(), "undo record")
            ),
        ))
    }
}
