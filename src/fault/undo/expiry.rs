//! Ending a changed field in time. Nothing in the cluster would, so the run does, and a deputy process
//! takes over if the run is killed.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::kinds::Undo;
use super::record::{Record, open_records};
use super::saved::Saved;
use super::under_way::UnderWay;
use crate::base::error::{Context, Result};
use crate::base::text;
use crate::cluster::Cluster;
use crate::event::Events;
use crate::target::{Lab, Target};

/// Makes `labrig recover` a deputy.
const ORDER: &str = "LABRIG_DEPUTY";
const POLL: Duration = Duration::from_secs(5);
/// For how long past the time a deputy goes on trying.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Expiry {
    _timer: AbortOnDropHandle<()>,
    deputy: Child,
}

/// What a deputy is to do.
#[derive(Serialize, Deserialize)]
pub struct Order {
    records: Vec<String>,
    after: Duration,
    #[serde(skip, default = "Instant::now")]
    received: Instant,
}

impl Expiry {
    /// The run's own time counts from when `landed` is closed, so that it never ends ahead of the change.
    pub(in crate::fault) fn start(
        cluster: &Cluster,
        target: &Target,
        under_way: &UnderWay,
        records: Vec<Record>,
        after: Duration,
        landed: oneshot::Receiver<()>,
    ) -> Result<Self> {
        let ids = records.iter().map(|record| record.id.clone()).collect();
        let order = Order { records: ids, after, received: Instant::now() };
        let mut deputy = Command::new(std::env::current_exe().context("labrig's own path")?);
        deputy.arg("recover").env(ORDER, json!(order).to_string());
        aim(&mut deputy, target, &cluster.endpoint().context);
        // In a group of its own it gets no signal that is meant for the run.
        deputy.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        let deputy = deputy.spawn().context("cannot start the process that makes the fault expire")?;

        let (cluster, under_way) = (cluster.clone(), under_way.clone());
        let timer = tokio::spawn(async move {
            landed.await.ok();
            tokio::time::sleep(after).await;
            let (events, what) = (cluster.events().clone(), records[0].what.clone());
            match under_way.finish(async move |_| restore(&cluster, &records).await).await {
                Ok(()) => events.note(format!("expired after {}: {what}", text::duration(after))),
                Err(error) => events.warn(format!("{what} could not expire: {error}")),
            }
        });
        Ok(Self { _timer: AbortOnDropHandle::new(timer), deputy })
    }

    /// For a fault that has been undone. An expiry that is merely dropped leaves its deputy at work.
    pub(in crate::fault) fn dismiss(mut self) {
        self.deputy.kill().and_then(|()| self.deputy.wait()).ok();
    }
}

/// The deputy acts only where it finds its records, so it cannot harm another cluster.
fn aim(deputy: &mut Command, target: &Target, context: &str) {
    let kubeconfig = match target {
        Target::Kind(kind) => {
            deputy.args(["--target", "kind"]).env("CLUSTER_NAME", &kind.name);
            return;
        }
        Target::External(choice) => choice.path.clone(),
        Target::Sandbox { sandbox, .. } => Some(sandbox.kubeconfig()),
    };
    if let Some(path) = kubeconfig {
        deputy.arg("--kubeconfig").arg(path);
    }
    if context != "in-cluster" {
        deputy.arg(format!("--context={context}"));
    }
}

impl Order {
    /// If this process is a deputy, returns once its run has ended.
    pub fn receive() -> Result<Option<Self>> {
        let Ok(order) = std::env::var(ORDER) else { return Ok(None) };
        let order = serde_json::from_str(&order).context(ORDER)?;
        std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).ok();
        Ok(Some(order))
    }

    /// Ends early once another run has replayed the records. As with a helper pod, they stay for `recover`.
    pub async fn carry_out(&self, lab: &Lab, events: &Events) -> Result<()> {
        loop {
            let left = self.after.saturating_sub(self.received.elapsed());
            let is_done = async {
                let cluster = lab.cluster(events).await?;
                let open = open_records(&cluster).await?.into_iter().filter_map(|(_, record)| record.ok());
                let own: Vec<_> = open.filter(|record| self.records.contains(&record.id)).collect();
                if left.is_zero() {
                    restore(&cluster, &own).await?;
                }
                Result::<bool>::Ok(left.is_zero() || own.is_empty())
            };
            match is_done.await {
                Ok(true) => return Ok(()),
                Err(error) if self.received.elapsed() > self.after + PATIENCE => return Err(error),
                _ => tokio::time::sleep(if left.is_zero() { POLL } else { left.min(POLL) }).await,
            }
        }
    }
}

/// Goes on past one that fails.
async fn restore(cluster: &Cluster, records: &[Record]) -> Result<()> {
    let mut outcome = Ok(());
    for record in records {
        outcome = outcome.and(match &record.undo {
            Undo::Restore(swap) => swap.restore(cluster, record).await,
            Undo::Saved { object } => Saved::restore(cluster, record, object).await,
            _ => Ok(()),
        });
    }
    outcome
}
