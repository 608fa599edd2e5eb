//! Whether a fault could be injected, found out without injecting it.

use std::time::Duration;

use futures::future::join_all;

use super::helper::{self, Mode};
use crate::base::error::{Blame, Error, Exit, Result};
use crate::cluster::Cluster;
use crate::fault::undo::kinds::Helper;
use crate::fault::{Fault, Injection, Ledger};

impl Fault {
    /// Refuses what an injection would refuse.
    pub async fn check(&self, cluster: &Cluster, ledger: &Ledger, helper_image: &str) -> Result<()> {
        self.aim(cluster).await?.check_nodes(cluster, ledger, helper_image).await
    }
}

impl Injection {
    /// Asks a helper on each target's node whether the node has what the fault needs.
    pub(in crate::fault) async fn check_nodes(
        &self,
        cluster: &Cluster,
        ledger: &Ledger,
        image: &str,
    ) -> Result<()> {
        let Fault::OnNode { container, action, .. } = &self.fault else { return Ok(()) };
        let checks = self.targets.iter().map(async |pod| {
            let container = helper::container(pod, container.as_deref())?;
            let helper = Helper::on(pod, container, helper::image(image)?, action.clone());
            let id = ledger.next_id();
            let manifest = helper.manifest(&id, &id, Mode::Check, Duration::ZERO);
            let what = format!("the check of {}", helper.node);
            let record = ledger.cover(cluster, id.clone(), what, &manifest).await?;
            ledger.create(&cluster.silent(), &record, manifest).await?;
            let answer = helper.await_word(cluster, &id, "able", helper::START_TIMEOUT).await;
            answer.and(ledger.settle(cluster, &record).await)
        });
        // No check is dropped halfway, so each removes its pod.
        join_all(checks).await.into_iter().collect::<Result<()>>().map_err(|error| match error.exit {
            Exit::Failure(Blame::Lab) => {
                Error::inconclusive(error.message).within("a node could not be checked")
            }
            _ => error,
        })
    }
}
