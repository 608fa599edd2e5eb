//! A run's one connection to its target.

use super::Target;
use crate::cluster::{Cluster, Endpoint};
use crate::error::Result;
use crate::event::{self, Events};

/// The connection is made on first use: the run may have to create its cluster first.
pub struct Lab {
    pub target: Target,
    pub is_plan: bool,
    /// Read once, so that a context which is switched during the run changes nothing.
    endpoint: Option<Result<Endpoint>>,
    cluster: tokio::sync::Mutex<Option<Cluster>>,
}

impl Lab {
    pub async fn new(target: Target, is_plan: bool) -> Self {
        let endpoint = match target {
            Target::External(_) | Target::Sandbox { is_own: false, .. } => Some(target.endpoint().await),
            _ => None,
        };
        Self { target, is_plan, endpoint, cluster: Default::default() }
    }

    pub fn describe(&self) -> String {
        match (&self.endpoint, &self.target) {
            (Some(Ok(endpoint)), _) => endpoint.to_string(),
            (Some(Err(_)), _) => "none".into(),
            (None, Target::Kind(kind)) => format!("the kind cluster {}", kind.name),
            (None, _) => "a sandbox of its own".into(),
        }
    }

    pub async fn cluster(&self, events: &Events) -> Result<Cluster> {
        let mut connected = self.cluster.lock().await;
        let cluster = match &mut *connected {
            Some(cluster) => cluster,
            none => none.insert(self.connect(events).await?),
        };
        Ok(cluster.reporting_to(events.clone()))
    }

    pub fn connected(&self) -> Option<Cluster> {
        self.cluster.try_lock().ok()?.clone()
    }

    /// For when the cluster has been deleted.
    pub async fn disconnect(&self) {
        self.cluster.lock().await.take();
    }

    async fn connect(&self, events: &Events) -> Result<Cluster> {
        let endpoint = match (&self.endpoint, &self.target) {
            (Some(endpoint), _) => endpoint.clone()?,
            (None, Target::Kind(kind)) if self.is_plan && !kind.exists().await? => {
                return Cluster::not_yet_created(kind.context(), events.clone());
            }
            (None, Target::Sandbox { .. }) if self.is_plan => {
                return Cluster::not_yet_created("labrig-sandbox".into(), events.clone());
            }
            (None, target) => {
                let endpoint = target.endpoint().await?;
                events.emit(event::Kind::Connected { cluster: endpoint.to_string() });
                endpoint
            }
        };
        let cluster = endpoint.connect(events.clone()).await?;
        Ok(if self.is_plan { cluster.dry_run() } else { cluster })
    }
}
