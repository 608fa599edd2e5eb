//! Helper pods: they act on a node, and end by themselves when their time is over.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::undo::{self, MARK};
use crate::cluster::{ApplyOptions, Cluster, Goal, LogOptions, NAMESPACE, Selection, Subject};
use crate::error::{Error, Result, bail};
use crate::manifest::{Object, ObjectId};
use crate::readiness::{self, Status};

const SCRIPT: &str = include_str!("helper.sh");

/// The node may have to pull the image.
pub const START_TIMEOUT: Duration = Duration::from_secs(180);

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum NodeAction {
    /// Of the processes whose command line holds this text.
    Kill {
        process: String,
    },
    Freeze {
        process: String,
    },
    /// Drops what arrives at these TCP ports of the pod.
    Drop {
        ports: Vec<u16>,
    },
    SystemId {
        prior: String,
        injected: String,
    },
}

/// One action on one container.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Helper {
    pub node: String,
    pub pod_uid: String,
    pub container: String,
    pub image: String,
    pub does: NodeAction,
}

/// What every pod of labrig's own has: it runs on `node` whatever its taints, and nothing preempts it.
pub fn pod(name: &str, node: &str, container: Value) -> Object {
    let spec = json!({
        "nodeName": node,
        "restartPolicy": "Never",
        "priorityClassName": "system-node-critical",
        "automountServiceAccountToken": false,
        "tolerations": [{"operator": "Exists"}],
        "containers": [container],
    });
    Object(json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": NAMESPACE, "name": name},
        "spec": spec,
    }))
}

pub async fn is_running(cluster: &Cluster, name: &str) -> Result<bool> {
    let pod = cluster.list(&selection(name)).await?.pop();
    Ok(pod.is_some_and(|pod| !pod.is_deleting() && readiness::outcome(&pod).is_none()))
}

pub async fn await_start(cluster: &Cluster, name: &str) -> Result<Object> {
    let has_started = |pod: &Object| {
        Ok(match pod.text("/status/phase") {
            "" | "Pending" => Status::pending(readiness::judge(pod).reason),
            phase => Status::ready(phase),
        })
    };
    let started = Goal::Predicate { what: "it has started".into(), judge: &has_started };
    Ok(cluster.wait(&selection(name), &started, START_TIMEOUT).await?.remove(0))
}

fn selection(name: &str) -> Selection {
    Subject::from(&ObjectId::new("", "Pod", NAMESPACE, name)).into()
}

impl Helper {
    /// Starts the pod and reads its word on whether the fault landed. Without `acts` it only looks.
    pub async fn land(&self, cluster: &Cluster, id: &str, held: Duration, acts: bool) -> Result<()> {
        let manifest = self.manifest(id, id, if acts { "inject" } else { "look" }, held);
        cluster.silent().apply(vec![manifest], &ApplyOptions::default()).await?;
        let log = cluster.log_until(&await_start(cluster, id).await?, "landed", START_TIMEOUT).await?;
        match log.is_complete {
            true => Ok(()),
            false => Err(Error::lab(format!("the helper on {} says: {}", self.node, log.lines.join("; ")))),
        }
    }

    /// The pod lifts its fault when it is deleted. It may have been killed before it could, and nothing
    /// of it is left to tell, so a second pod makes sure.
    pub async fn lift(&self, cluster: &Cluster, id: &str) -> Result<()> {
        let lifter = format!("{id}-lift");
        let remove =
            async |name: &str| undo::remove(cluster, &ObjectId::new("", "Pod", NAMESPACE, name), id).await;
        // The image is that of a helper which really ran. A record alone must not get an image of its choice onto a node.
        let ran = cluster.list(&Selection([selection(id).0, selection(&lifter).0].concat())).await?.pop();
        let image = ran.map(|pod| pod.text("/spec/containers/0/image").to_string());
        remove(id).await?;
        remove(&lifter).await?;
        if matches!(self.does, NodeAction::Kill { .. }) || image.is_none_or(|image| image != self.image) {
            return Ok(());
        }
        cluster
            .silent()
            .apply(vec![self.manifest(id, &lifter, "lift", Duration::ZERO)], &ApplyOptions::default())
            .await?;
        let ended = cluster.wait(&selection(&lifter), &Goal::Finished, START_TIMEOUT).await?.remove(0);
        if readiness::pod::exit_code(&ended) != Some(0) {
            bail!(
                "its helper failed on {}: {}",
                self.node,
                cluster.logs(&ended, &LogOptions::default()).await?.trim()
            );
        }
        remove(&lifter).await
    }

    fn manifest(&self, id: &str, name: &str, mode: &str, held: Duration) -> Object {
        let (action, particulars) = match &self.does {
            NodeAction::Kill { process } => ("kill", vec![("PROCESS", process.clone())]),
            NodeAction::Freeze { process } => ("freeze", vec![("PROCESS", process.clone())]),
            NodeAction::Drop { ports } => {
                let ports = ports.iter().map(u16::to_string).collect::<Vec<_>>().join(", ");
                let table = id.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                ("drop", vec![("PROCESS", String::new()), ("PORTS", ports), ("TABLE", table)])
            }
            NodeAction::SystemId { prior, injected } => (
                "system_id",
                vec![("PROCESS", String::new()), ("PRIOR", prior.clone()), ("INJECTED", injected.clone())],
            ),
        };
        let common = [
            ("MODE", mode),
            ("ACTION", action),
            ("POD_UID", &self.pod_uid),
            ("CONTAINER", &self.container),
            ("SECONDS_HELD", &held.as_secs().to_string()),
        ];
        let variables = common.map(|(name, value)| (name, value.to_string())).into_iter().chain(particulars);
        // The kubelet expands `$(NAME)` and `$$` in both.
        let literal = |text: &str| text.replace('$', "$$");
        let container = json!({
            "name": "helper",
            "image": self.image,
            "command": ["chroot", "/proc/1/root", "sh", "-c", literal(SCRIPT)],
            "env": variables.map(|(name, value)| json!({"name": name, "value": literal(&value)})).collect::<Vec<_>>(),
            "securityContext": {"privileged": true},
        });
        let mut manifest = pod(name, &self.node, container);
        manifest["metadata"]["labels"] = json!({MARK: id});
        manifest["spec"]["hostPID"] = true.into();
        manifest
    }
}
