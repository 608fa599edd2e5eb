//! Helper pods: they act on a node, and end by themselves when their time is over.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use super::node_image;
use crate::base::error::{Error, Result, bail};
use crate::cluster::{
    ApplyOptions, Cluster, Goal, KindName, LogOptions, NAMESPACE, Scope, Selection, Subject,
};
use crate::fault::undo::kinds::{Helper, NodeAction};
use crate::fault::undo::perform;
use crate::fault::undo::record::{Progress, Record};
use crate::manifest::{Object, ObjectId};
use crate::readiness::{self, Status};

const SCRIPT: &str = include_str!("helper.sh");

/// The node may have to pull the image.
pub const START_TIMEOUT: Duration = Duration::from_secs(180);

/// What a helper pod is started for.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Inject,
    /// As `Inject`, without the act.
    Look,
    Lift,
    /// Says `able` if the node has what the action needs.
    Check,
    /// Says `seen` of the processes, and `landed` once something else has ended them.
    Witness,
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

pub fn image(option: &str) -> Result<&str> {
    match option {
        "" => bail!("this fault runs a helper pod, and needs the option helper_image"),
        image => Ok(image),
    }
}

/// The named container, else the first.
pub fn container<'a>(pod: &'a Object, named: Option<&'a str>) -> Result<&'a str> {
    let name = named.unwrap_or(pod.text("/spec/containers/0/name"));
    if !pod.items("/spec/containers").iter().any(|declared| declared["name"] == name) {
        bail!("{} has no container {name}", pod.id());
    }
    Ok(name)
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
    /// An empty `container` stands for all of the pod's.
    pub fn on(pod: &Object, container: &str, image: &str, does: NodeAction) -> Self {
        let (node, pod_uid) = (pod.text("/spec/nodeName").into(), pod.uid().into());
        Self { node, pod_uid, container: container.into(), image: image.into(), does }
    }

    /// A node that lacks the means for the action is no failure of the lab.
    pub async fn await_word(&self, cluster: &Cluster, id: &str, word: &str, timeout: Duration) -> Result<()> {
        let log = cluster.log_until(&await_start(cluster, id).await?, word, timeout).await?;
        if let Some(lack) = log.lines.iter().find_map(|line| line.strip_prefix("unable: ")) {
            bail!("the node {} cannot take this fault: {lack}", self.node);
        }
        match log.is_complete {
            true => Ok(()),
            false => Err(Error::lab(format!("the helper on {} says: {}", self.node, log.lines.join("; ")))),
        }
    }

    /// The pod lifts its fault when it is deleted. It may have been killed before it could, and nothing
    /// of it is left to tell, so a second pod makes sure.
    pub async fn lift(&self, cluster: &Cluster, record: &Record) -> Result<()> {
        let (id, lifter) = (&record.id, format!("{}-lift", record.id));
        let remove =
            async |name: &str| perform::remove(cluster, &ObjectId::new("", "Pod", NAMESPACE, name), id).await;
        let ran = cluster.list(&Selection([selection(id).0, selection(&lifter).0].concat())).await?;
        remove(id).await?;
        remove(&lifter).await?;
        let never_ran = ran.is_empty() && record.progress() == Progress::Unmade;
        if never_ran || matches!(self.does, NodeAction::Kill { .. }) {
            return Ok(());
        }
        // Another's record alone must not get an image of its choice onto a node.
        let is_trusted =
            record.is_own() || ran.iter().any(|pod| pod.text("/spec/containers/0/image") == self.image);
        let Some(node) = self.remaining_node(cluster).await? else { return Ok(()) };
        let image = node_image::image_for(&node, is_trusted.then_some(self.image.as_str()));
        let manifest = Self { image, ..self.clone() }.manifest(id, &lifter, Mode::Lift, Duration::ZERO);
        cluster.silent().apply(vec![record.mark(manifest)], &ApplyOptions::default()).await?;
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

    /// `None` if the node has gone, and the fault's pod with it.
    async fn remaining_node(&self, cluster: &Cluster) -> Result<Option<Object>> {
        let node =
            cluster.list(&Subject::from(&ObjectId::new("", "Node", "", &self.node)).into()).await?.pop();
        if node.is_none() {
            let pods = cluster.list(&Subject::every(KindName::exact("", "Pod"), Scope::All).into()).await?;
            if let Some(pod) = pods.iter().find(|pod| pod.uid() == self.pod_uid) {
                bail!("{} is still there, but no node {} on which to lift its fault", pod.id(), self.node);
            }
        }
        Ok(node)
    }

    pub fn manifest(&self, id: &str, name: &str, mode: Mode, held: Duration) -> Object {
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
        let mode = json!(mode);
        let common = [
            ("MODE", mode.as_str().expect("a mode is a word")),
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
        manifest["spec"]["hostPID"] = true.into();
        manifest
    }
}
