//! The lab's lock: a Lease that keeps two changing runs apart. Without it a run can write nothing more.

mod writes;

use std::task::Poll;
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::api_error::{ApiError, ApiResult, found};
use super::request::Request;
use crate::base::error::{Error, Result, bail};
use crate::cluster::{Cluster, DEFAULT_TIMEOUT, Goal, KindName, NAMESPACE, Scope, Selection, Subject};
use crate::event::lock;
use crate::manifest::Object;

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/labrig-system/leases";
const PATH: &str = "/apis/coordination.k8s.io/v1/namespaces/labrig-system/leases/labrig";
const KEPT: &str = "labrig.dev/kept";
const PROCESS: &str = "labrig.dev/process";

/// A holder that has not renewed for this long is dead.
const DURATION: Duration = Duration::from_secs(30);
const RENEWAL: Duration = Duration::from_secs(2);

/// The time that a namespace without finalizers gets to go.
const REMOVAL: Duration = Duration::from_secs(120);

/// A holder stops writing this long after its last renewal, well before anyone may take over.
const TRUSTED: Duration = Duration::from_secs(20);

/// These purposes wait for each other, as the clean-ups of parallel CI jobs on one cluster have to.
const DELETIONS: [&str; 3] = ["delete", "down", "teardown"];

/// Whether this process may write.
#[derive(Clone, Default)]
pub enum Fence {
    /// It has not asked for the lock.
    #[default]
    Open,
    Held {
        until: Instant,
        /// Why the last renewal failed.
        obstacle: Option<String>,
    },
    Lost(String),
}

pub struct Lease {
    cluster: Cluster,
    pub holder: String,
    renewal: AbortOnDropHandle<()>,
}

impl Cluster {
    /// Refuses while another run holds the lab, and waits out one that has died.
    /// `on_loss` gets the reason if the lock is taken away later.
    pub async fn lock(&self, purpose: &str, on_loss: impl FnOnce(String) + Send + 'static) -> Result<Lease> {
        let host = nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
        let started = jiff::Timestamp::now().strftime("%FT%TZ");
        let holder = format!("{purpose} (pid {} on {host}, since {started})", std::process::id());
        // A run that has lost the lock once does not get it back for its clean-up.
        self.check_fence()?;
        let (waiting, mut first_seen) = (self.events.waiting(), None);
        let is_deletion = |holder: &str| DELETIONS.iter().any(|it| holder.starts_with(&format!("{it} (")));
        loop {
            self.create_system_namespace().await?;
            let current = self.lease().await?;
            if let Some(other) =
                current.as_ref().filter(|lease| ![holder.as_str(), ""].contains(&holder_of(lease)))
            {
                // Only this machine's clock is used: the holder's may be anywhere.
                let (version, since) =
                    first_seen.get_or_insert_with(|| (other.resource_version().to_string(), Instant::now()));
                if version != other.resource_version() {
                    if !is_deletion(&holder) || !is_deletion(holder_of(other)) {
                        bail!("the lab is locked by {}", holder_of(other));
                    }
                    (*version, *since) = (other.resource_version().into(), Instant::now());
                }
                if !has_ended_here(other) && since.elapsed() < DURATION {
                    waiting.show(format!("the lock of {} to lapse", holder_of(other)));
                    sleep(RENEWAL / 4).await;
                    continue;
                }
                self.events.note(format!("taking over the lock of {}, which has died", holder_of(other)));
            }
            match self.claim(&holder, current.as_ref()).await {
                Err(error) if error.code == 409 || has_lost_namespace(&error) => continue,
                claimed => claimed?,
            }
            let renewal = AbortOnDropHandle::new(tokio::spawn(self.silent().renew(holder.clone(), on_loss)));
            return Ok(Lease { cluster: self.silent(), holder, renewal });
        }
    }

    pub async fn lock_holder(&self) -> Result<Option<String>> {
        Ok(self.lease().await?.map(|lease| holder_of(&lease).into()))
    }

    /// For changes to the lab that do not go through the API server. `work` advances only while this run may
    /// write, so each of its steps and retries is fenced.
    pub async fn fenced<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        loop {
            self.await_fence().await?;
            let advance = std::future::poll_fn(|context| match self.check_fence() {
                Ok(()) => work.as_mut().poll(context).map(Some),
                Err(_) => Poll::Ready(None),
            });
            if let Some(result) = advance.await {
                return result;
            }
        }
    }

    /// Waits for a late renewal as a write to the API server would.
    pub async fn await_fence(&self) -> Result<()> {
        if self.check_fence().is_err() {
            self.send(&Request::get("/version".into()).behind_the_fence()).await?;
        }
        Ok(())
    }

    /// An error that passes by itself while a renewal is late, and a final one once the lock is lost.
    pub(in crate::cluster) fn check_fence(&self) -> ApiResult<()> {
        match lock(&self.shared.fence).clone() {
            Fence::Held { until, obstacle } if Instant::now() > until => {
                let why = obstacle.unwrap_or_else(|| "the server is slow to answer".into());
                Err(ApiError::unanswered(format!("the lab's lock could not be renewed: {why}")))
            }
            Fence::Lost(why) => Err(ApiError::new(ApiError::LOCK_LOST, why)),
            Fence::Open | Fence::Held { .. } => Ok(()),
        }
    }

    async fn renew(self, holder: String, on_loss: impl FnOnce(String)) {
        let taker = loop {
            sleep(RENEWAL).await;
            // While the server does not answer, the fence closes by itself, and nobody else can take over either.
            let renewed = match self.lease().await {
                Ok(Some(lease)) if holder_of(&lease) == holder => self.claim(&holder, Some(&lease)).await,
                Ok(Some(lease)) => break format!("{} holds it now", holder_of(&lease)),
                Ok(None) => break "it was deleted".into(),
                Err(error) => Err(error),
            };
            if let (Err(error), Fence::Held { obstacle, .. }) = (renewed, &mut *lock(&self.shared.fence)) {
                *obstacle = Some(error.message);
            }
        };
        on_loss(self.lose_lock(&taker));
    }

    fn lose_lock(&self, how: &str) -> String {
        let why = format!("this run has lost the lab's lock and changes nothing more: {how}");
        *lock(&self.shared.fence) = Fence::Lost(why.clone());
        why
    }

    async fn lease(&self) -> ApiResult<Option<Object>> {
        found(self.fetch(&Request::get(PATH.into())).await)
    }

    async fn claim(&self, holder: &str, current: Option<&Object>) -> ApiResult<()> {
        let lease = json!({
            "metadata": {
                "name": "labrig",
                "resourceVersion": current.map(Object::resource_version),
                "annotations": {PROCESS: format!("{} {}", std::process::id(), process_space())},
            },
            "spec": {
                "holderIdentity": holder,
                "leaseDurationSeconds": DURATION.as_secs(),
                "renewTime": jiff::Timestamp::now().strftime("%FT%T%.6fZ").to_string(),
            },
        });
        let request = current.map_or_else(
            || Request::new(Method::POST, LEASES.into()),
            |_| Request::new(Method::PUT, PATH.into()),
        );
        let sent = Instant::now();
        self.send(&request.body("application/json", &lease).past_the_fence()).await?;
        *lock(&self.shared.fence) = Fence::Held { until: sent + TRUSTED, obstacle: None };
        Ok(())
    }

    /// Outwaits its removal by a run that has deleted the last inventory.
    pub async fn create_system_namespace(&self) -> Result<()> {
        let (request, waiting) =
            (Request::get(format!("/api/v1/namespaces/{NAMESPACE}")), self.events.waiting());
        let deadline = Instant::now() + REMOVAL;
        while let Some(namespace) = found(self.fetch(&request).await)? {
            if namespace.text("/status/phase") != "Terminating" {
                return Ok(());
            } else if Instant::now() > deadline {
                bail!("the namespace {NAMESPACE} is being deleted, and does not go");
            }
            waiting.show(format!("the namespace {NAMESPACE} to go, to make it anew"));
            sleep(RENEWAL / 4).await;
        }
        // Helper pods are privileged.
        let namespace = json!({
            "metadata": {"name": NAMESPACE, "labels": {"pod-security.kubernetes.io/enforce": "privileged"}},
        });
        let create =
            Request::new(Method::POST, "/api/v1/namespaces".into()).body("application/json", &namespace);
        self.send(&create)
            .await
            .err()
            .filter(|error| error.code != 409)
            .map_or(Ok(()), |error| Err(Error::from(error)))
    }
}

impl Cluster {
    /// Comes after a record has been created without the lock. Returns false if that is going with its namespace.
    pub(in crate::cluster) async fn keep_system_namespace(&self) -> Result<bool> {
        let touch = json!({"metadata": {"annotations": {KEPT: format!("{:08x}", rand::random::<u32>())}}});
        let request = Request::new(Method::PATCH, format!("/api/v1/namespaces/{NAMESPACE}"))
            .body("application/merge-patch+json", &touch)
            .query("fieldManager", "labrig-keep");
        match found(self.fetch(&request).await) {
            // Such an account was given a namespace that somebody else has made.
            Err(error) if error.code == 403 => Ok(true),
            touched => Ok(touched?.is_some_and(|namespace| !namespace.is_deleting())),
        }
    }
}

impl Lease {
    pub async fn release(self) -> Result<()> {
        self.renewal.abort();
        // Once it has ended, it cannot take this release for a loss.
        self.renewal.await.ok();
        let Some(lease) = self.cluster.lease().await? else { return Ok(()) };
        if holder_of(&lease) != self.holder {
            self.cluster.lose_lock(&format!("{} holds it now", holder_of(&lease)));
        } else {
            let only_ours: Value = json!({"preconditions": {"resourceVersion": lease.resource_version()}});
            let delete = Request::new(Method::DELETE, PATH.into()).body("application/json", &only_ours);
            // If this fails the Lease lapses by itself.
            self.cluster.send(&delete.past_the_fence()).await.ok();
            *lock(&self.cluster.shared.fence) = Fence::Open;
        }
        Ok(())
    }

    /// Releases the lock by deleting its namespace, unless that holds a record or labrig did not make it.
    pub async fn release_with_namespace(self) -> Result<()> {
        let namespace = Subject::named(KindName::exact("", "Namespace"), Scope::Default, NAMESPACE);
        let records = Subject::every(KindName::exact("", "ConfigMap"), Scope::of(NAMESPACE));
        let namespace = self.cluster.get(&namespace.into()).await?;
        let is_ours =
            namespace.items("/metadata/managedFields").iter().any(|entry| entry["manager"] == "labrig");
        let records = self.cluster.list(&records.into()).await?;
        if !is_ours || records.iter().any(|record| record.name() != "kube-root-ca.crt") {
            return self.release().await;
        }
        // Whoever has stored a record since has also touched the namespace.
        let unchanged = json!({"preconditions": {"resourceVersion": namespace.resource_version()}});
        let delete = Request::new(Method::DELETE, format!("/api/v1/namespaces/{NAMESPACE}"));
        self.renewal.abort();
        let deleted = found(self.cluster.send(&delete.body("application/json", &unchanged)).await);
        if let Err(error) = deleted {
            // The conflict may be with an earlier try of this delete.
            let present = self.cluster.list(&Selection::of([&namespace])).await?;
            if error.code != 409 {
                return Err(error.into());
            } else if present.iter().any(|namespace| !namespace.is_deleting()) {
                return self.release().await;
            }
        }
        self.renewal.await.ok();
        let gone = Goal::Deleted([namespace.uid().into()].into());
        self.cluster.wait(&Selection::of([&namespace]), &gone, DEFAULT_TIMEOUT).await.map(drop)
    }
}

/// The refusal of a create, if another run has just removed the namespace.
pub(in crate::cluster) fn has_lost_namespace(error: &ApiError) -> bool {
    error.message.contains("because it is being terminated")
        || error.message.contains(&format!("namespaces \"{NAMESPACE}\" not found"))
}

fn holder_of(lease: &Object) -> &str {
    lease.text("/spec/holderIdentity")
}

/// Names the set of processes in which a pid means one thing. Empty where that cannot be told.
fn process_space() -> String {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id");
    let namespace = std::fs::read_link("/proc/self/ns/pid");
    boot.and_then(|boot| Ok(format!("{}/{}", boot.trim(), namespace?.display()))).unwrap_or_default()
}

/// A holder that ran on this machine, and is gone, need not be waited out.
fn has_ended_here(lease: &Object) -> bool {
    let process =
        lease["metadata"]["annotations"][PROCESS].as_str().and_then(|process| process.split_once(' '));
    process.is_some_and(|(pid, space)| {
        !space.is_empty() && space == process_space() && !std::path::Path::new("/proc").join(pid).exists()
    })
}
