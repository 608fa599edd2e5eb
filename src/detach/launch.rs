//! Starting a detached run.

use std::time::Duration;

use super::in_pod::STARTED;
use super::objects::{self, Order};
use crate::base::error::{Blame, Error, Result, bail};
use crate::base::text;
use crate::cluster::{ApplyOptions, Cluster, DEFAULT_TIMEOUT, Goal};
use crate::manifest::Object;
use crate::readiness::{self, Status};
use crate::run::Scope;

pub struct Launch {
    pub order: Order,
    pub archive: Vec<u8>,
    pub image: String,
    pub roles: Vec<String>,
}

/// Returns once the pod has taken over. If it does not, nothing is left.
pub fn launch(scope: &Scope, cluster: &Cluster, launch: &Launch) -> Result<()> {
    let (name, waiting) = (&launch.order.name, scope.events.waiting());
    waiting.show(format!("the pod of {name} to start"));
    let started = scope.block_on(start(&cluster.silent(), launch));
    if started.is_err() {
        let removal = async {
            tokio::time::timeout(Duration::from_secs(30), objects::remove(&cluster.silent(), name)).await
        };
        if !matches!(scope.block_to_the_end(removal), Ok(Ok(()))) {
            scope.events.warn(format!("its objects may be left: `labrig attach {name} --stop` removes them"));
        }
    }
    // The lab has not been tried.
    started.map_err(|error| if error.is(Blame::Lab) { error.blamed_on(Blame::Harness) } else { error })
}

async fn start(cluster: &Cluster, Launch { order, archive, image, roles }: &Launch) -> Result<()> {
    for role in roles {
        let path = format!("/apis/rbac.authorization.k8s.io/v1/clusterroles/{role}");
        cluster.get_path(&path).await.map_err(|error| Error::harness(error).within("--cluster-role"))?;
    }
    cluster.create_system_namespace().await?;
    let options = ApplyOptions::default();
    let anchor =
        cluster.get(&cluster.apply(vec![objects::anchor(&order.name, image)], &options).await?).await?;
    let secrets = objects::secrets(&anchor, order, archive);
    for secret in &secrets {
        cluster.create_unmasked(secret).await?;
    }
    cluster.apply(objects::job_and_rights(&anchor, &secrets, roles), &options).await?;

    let pods = objects::runner_pods(&order.name)?;
    let judge = |pod: &Object| {
        let status = readiness::judge(pod);
        let cannot_pull =
            ["ImagePullBackOff", "InvalidImageName"].iter().any(|it| status.reason.contains(it));
        Ok(if cannot_pull { Status::failed(status.reason) } else { status })
    };
    cluster.wait(&pods, &Goal::ReadyBy(&judge), DEFAULT_TIMEOUT).await?;
    let log = cluster.log_until(&cluster.get(&pods).await?, STARTED, DEFAULT_TIMEOUT).await?;
    if !log.is_complete {
        bail!("the pod did not start the run\n{}", text::listing(log.lines));
    }
    Ok(())
}
