//! Changing one field of one object, and changing it back.

use backon::BackoffBuilder;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::kinds::Swap;
use super::record::{Progress, Record};
use crate::base::error::{Error, Result, bail};
use crate::base::retry;
use crate::cluster::{Cluster, PatchOptions, Selection, Subject};
use crate::manifest::Object;

const ATTEMPTS: usize = 7;
/// Is on an object for a moment, to give it a new version.
const FENCE: &str = "labrig.dev/fence";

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

    /// Of any field. `injected` becomes what the server makes of the value, since that is what an undo will find.
    pub async fn of_any(cluster: &Cluster, object: &Object, pointer: &str, value: &Value) -> Result<Self> {
        let (id, prior) = (object.id(), field(object, pointer).clone());
        let parent = pointer.rsplit_once('/').and_then(|(parent, _)| object.pointer(parent));
        match parent.filter(|_| pointer.starts_with('/')) {
            Some(Value::Object(_)) => {}
            Some(Value::Array(_)) if !prior.is_null() && !value.is_null() => {}
            Some(Value::Array(_)) => bail!("to add or remove an item of a list, set the whole list"),
            _ => bail!("{id} has no place for {pointer:?}, which must be a JSON pointer such as /data/key"),
        }
        let injected = match prior == *value {
            true => prior.clone(),
            false => {
                let patched = cluster.preview_patch(object, &json!([change(object, pointer, value)])).await?;
                field(&patched, pointer).clone()
            }
        };
        Ok(Self { object: id, uid: object.uid().into(), pointer: pointer.into(), prior, injected })
    }

    pub async fn make(&self, cluster: &Cluster, record: &Record) -> Result<()> {
        match self.exchange(cluster, &self.prior, &self.injected, |now| record.set_progress(now)).await? {
            true => Ok(()),
            false => Err(Error::lab(format!("{} of {} has changed meanwhile", self.pointer, self.object))),
        }
    }

    pub async fn stands(&self, cluster: &Cluster) -> Result<bool> {
        Ok(self.live(cluster).await?.is_some_and(|live| self.has(&live, &self.injected)))
    }

    pub async fn restore(&self, cluster: &Cluster, record: &Record) -> Result<()> {
        self.check()?;
        self.put_back(cluster, record).await
    }

    /// Only who may change the object can do this, so a forged record restores nothing.
    pub async fn sign(&self, cluster: &Cluster, record: &Record) -> Result<()> {
        self.annotate(cluster, record, self.signature().into()).await
    }

    pub async fn restore_if_signed(&self, cluster: &Cluster, record: &Record) -> Result<()> {
        let is_signed =
            |live: &Object| live["metadata"]["annotations"][signature_key(record)] == self.signature();
        if self.live(cluster).await?.is_some_and(|live| is_signed(&live)) {
            self.put_back(cluster, record).await?;
            self.annotate(cluster, record, Value::Null).await?;
        }
        Ok(())
    }

    fn signature(&self) -> String {
        hex::encode(Sha256::digest(json!(self).to_string()))
    }

    async fn annotate(&self, cluster: &Cluster, record: &Record, value: Value) -> Result<()> {
        let patch = json!({"metadata": {"uid": self.uid, "annotations": {signature_key(record): value}}});
        cluster.silent().patch(&self.selection(), &patch, &PatchOptions::default()).await
    }

    pub async fn put_back(&self, cluster: &Cluster, record: &Record) -> Result<()> {
        if record.progress() == Progress::InDoubt {
            self.fence(cluster, &record.id).await?;
        }
        if !(self.stands(cluster).await? && self.exchange(cluster, &self.injected, &self.prior, drop).await?)
        {
            cluster.events().note(format!(
                "{} no longer has the injected {}, and is left as it is",
                self.object, self.pointer
            ));
        }
        Ok(())
    }

    /// An injecting write holds only for a version in which the field had its prior value. If the object
    /// is at such a version, this moves it on.
    async fn fence(&self, cluster: &Cluster, id: &str) -> Result<()> {
        let label = async |metadata: Value| {
            let patch = json!({"metadata": metadata});
            cluster.silent().patch(&self.selection(), &patch, &PatchOptions::default()).await
        };
        let Some(seen) = self.live(cluster).await? else { return Ok(()) };
        let version = seen.resource_version();
        let labelled = match self.has(&seen, &self.prior) {
            true => label(json!({"resourceVersion": version, "labels": {FENCE: id}})).await,
            false => Ok(()),
        };
        match self.live(cluster).await? {
            Some(live) if live["metadata"]["labels"][FENCE].is_string() => {
                label(json!({"labels": {FENCE: null}})).await
            }
            Some(live) if live.resource_version() == version => labelled,
            // Any other write has served as well.
            _ => Ok(()),
        }
    }

    /// Returns whether the field has the value `to`, which it gets only in place of `from`.
    /// The server makes the tests and the change in one step.
    async fn exchange(
        &self,
        cluster: &Cluster,
        from: &Value,
        to: &Value,
        report: impl Fn(Progress),
    ) -> Result<bool> {
        let (mut attempts, mut is_in_doubt, mut failure) = (0, false, None);
        let mut pauses = retry::pauses().build();
        loop {
            // After an error only the reply may have been lost, so the field decides.
            let live = match self.live(cluster).await? {
                Some(live) if self.has(&live, to) => break,
                Some(live) if self.has(&live, from) => live,
                _ => return Ok(false),
            };
            if let Some(error) = failure.filter(|_| attempts == ATTEMPTS) {
                return Err(error);
            }
            let patch = json!([
                {"op": "test", "path": "/metadata/uid", "value": self.uid},
                {"op": "test", "path": "/metadata/resourceVersion", "value": live.resource_version()},
                change(&live, &self.pointer, to),
            ]);
            report(Progress::InDoubt);
            let Err((error, may_land)) = cluster.try_patch(&live, &patch).await else { break };
            (attempts, is_in_doubt, failure) = (attempts + 1, is_in_doubt || may_land, Some(error));
            if !is_in_doubt {
                report(Progress::Unmade);
            }
            tokio::time::sleep(pauses.next().unwrap_or_default()).await;
        }
        report(Progress::Made);
        Ok(true)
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

    /// `None` if the object is gone or is another.
    async fn live(&self, cluster: &Cluster) -> Result<Option<Object>> {
        Ok(cluster.list(&self.selection()).await?.pop().filter(|live| live.uid() == self.uid))
    }

    fn has(&self, live: &Object, value: &Value) -> bool {
        field(live, &self.pointer) == value
    }

    fn selection(&self) -> Selection {
        Subject::from(&self.object).into()
    }
}

fn signature_key(record: &Record) -> String {
    format!("undo.labrig.dev/{}", record.id)
}

fn field<'a>(object: &'a Object, pointer: &str) -> &'a Value {
    object.pointer(pointer).unwrap_or(&Value::Null)
}

/// Kubernetes drops a map that has become empty, so an `add` may have to bring its parents along.
fn change(live: &Object, pointer: &str, to: &Value) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
    match (field(live, pointer), to) {
        (_, Value::Null) => json!({"op": "remove", "path": pointer}),
        (Value::Null, _) if field(live, parent).is_null() => {
            change(live, parent, &json!({key.replace("~1", "/").replace("~0", "~"): to}))
        }
        (Value::Null, _) => json!({"op": "add", "path": pointer, "value": to}),
        _ => json!({"op": "replace", "path": pointer, "value": to}),
    }
}
