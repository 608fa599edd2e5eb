//! The faults that can be injected. Each proves that it landed.

use std::fmt::{self, Display};
use std::time::Duration;

use crate::cluster::{Cluster, DeleteOptions, Selection};
use crate::error::{Class, Error, Result, bail};
use crate::manifest::Object;

#[derive(Clone)]
pub enum Fault {
    /// Deletes pods with no grace period. Their controller brings them back, so there is nothing to undo.
    KillPods(Selection),
}

/// A fault that has landed.
#[derive(Clone)]
pub struct Injection {
    selection: Selection,
    victims: Vec<Object>,
}

impl Fault {
    /// Finds what the fault would hit. A selector that matches nothing is the script's mistake.
    pub(super) async fn aim(&self, cluster: &Cluster) -> Result<Injection> {
        let Self::KillPods(selection) = self;
        let victims = cluster
            .list_existing(selection)
            .await
            .map_err(|error| Error { class: Class::Harness, ..error })?;
        if let Some(other) = victims.iter().find(|victim| !victim.is("", "Pod")) {
            bail!("only pods can be killed, and {} is none", other.id());
        }
        Ok(Injection { selection: selection.clone(), victims })
    }
}

impl Injection {
    pub(super) async fn land(&self, cluster: &Cluster) -> Result<()> {
        let options = DeleteOptions { grace_seconds: Some(0), timeout: Duration::from_secs(30), wait: true };
        match cluster.delete(&Selection::of(&self.victims), &options).await {
            Ok(deleted) if deleted.len() == self.victims.len() => Ok(()),
            Ok(_) => {
                Err(Error::inconclusive("the fault did not land: a pod went away before it could be killed"))
            }
            Err(error) => Err(Error::inconclusive(error.within("the fault did not land"))),
        }
    }

    /// Waits until as many new pods are ready as were killed.
    pub async fn wait_replaced(&self, cluster: &Cluster, timeout: Duration) -> Result<()> {
        cluster.wait_replaced(&self.selection, &self.victims, timeout).await
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::KillPods(selection) = self;
        write!(f, "kill {selection}")
    }
}

impl Display for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<String> = self.victims.iter().map(|victim| victim.id().to_string()).collect();
        write!(f, "killed {}", names.join(", "))
    }
}
