//! The objects of a detached run. A ConfigMap of its name owns the others, and keeps the namespace from being removed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::error::Result;
use crate::cluster::{Cluster, DeleteOptions, KindName, LabelSelector, NAMESPACE, Scope, Selection, Subject};
use crate::manifest::Object;

const LABEL: &str = "labrig.dev/detached";
const RBAC: &str = "rbac.authorization.k8s.io";

/// In the pods.
pub const ORDER: &str = "/labrig/order";
pub const VOLUME: &str = "/labrig/volume";
pub const ORDER_FILE: &str = "order.json";

/// Below the limit of a Secret's size.
const PART_BYTES: usize = 900 << 10;
const VOLUME_SIZE: &str = "10Gi";
/// The exit code of a pod that another try would not help.
pub const HOPELESS: u8 = 2;

/// What the pod is to do.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Order {
    pub version: String,
    pub name: String,
    pub words: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub directory: PathBuf,
    /// Its kubeconfig has these, so that the scenario sees what it would see outside.
    pub context: String,
    pub namespace: String,
}

/// Of the runs that have not been fetched.
pub async fn names(cluster: &Cluster) -> Result<Vec<String>> {
    let anchors = Subject::every(KindName::exact("", "ConfigMap"), Scope::of(NAMESPACE));
    let anchors = cluster.list(&Subject { labels: LabelSelector::parse(LABEL)?, ..anchors }.into()).await?;
    Ok(anchors.iter().map(|anchor| anchor.name().into()).collect())
}

pub fn own(group: &str, kind: &str, name: &str) -> Result<Selection> {
    let every = Subject::every(KindName::exact(group, kind), Scope::of(NAMESPACE));
    Ok(Subject { labels: LabelSelector::parse(&format!("{LABEL}={name}"))?, ..every }.into())
}

pub fn runner_pods(name: &str) -> Result<Selection> {
    Ok(Subject::pods(NAMESPACE, LabelSelector::parse(&format!("{LABEL}={name},job-name"))?).into())
}

pub async fn revoke(cluster: &Cluster, name: &str) -> Result<()> {
    let options = DeleteOptions { wait: false, ..DeleteOptions::default() };
    cluster.delete(&own(RBAC, "ClusterRoleBinding", name)?, &options).await.map(drop)
}

/// The cluster's garbage collector takes what the anchor owns.
pub async fn remove(cluster: &Cluster, name: &str) -> Result<()> {
    revoke(cluster, name).await?;
    cluster.delete(&own("", "ConfigMap", name)?, &DeleteOptions::default()).await.map(drop)
}

pub fn anchor(name: &str, image: &str) -> Object {
    let metadata = json!({"name": name, "namespace": NAMESPACE, "labels": {LABEL: name}});
    Object(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"image": image}}))
}

fn owned(anchor: &Object, api_version: &str, kind: &str, suffix: &str, mut rest: Value) -> Object {
    let (name, uid) = (anchor.name(), anchor.uid());
    let metadata = json!({
        "name": format!("{name}{suffix}"),
        "namespace": NAMESPACE,
        "labels": {LABEL: name},
        "ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": uid}],
    });
    json_patch::merge(&mut rest, &json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}));
    Object(rest)
}

/// The order, and the archive in parts whose names sort as they follow each other.
pub fn secrets(anchor: &Object, order: &Order, archive: &[u8]) -> Vec<Object> {
    let order = serde_json::to_vec(order).expect("it is plain data");
    let parts =
        archive.chunks(PART_BYTES).enumerate().map(|(index, part)| (format!("part-{index:03}"), part));
    let secret = |(key, content): (String, &[u8])| {
        let data = json!({"immutable": true, "data": {&key: BASE64_STANDARD.encode(content)}});
        owned(anchor, "v1", "Secret", &format!("-{key}"), data)
    };
    parts.chain([(ORDER_FILE.into(), &order[..])]).map(secret).collect()
}

pub fn job_and_rights(anchor: &Object, secrets: &[Object], roles: &[String]) -> Vec<Object> {
    let name = anchor.name();
    let bindings = roles.iter().enumerate().map(|(index, role)| {
        Object(json!({
            "apiVersion": format!("{RBAC}/v1"),
            "kind": "ClusterRoleBinding",
            "metadata": {"name": format!("labrig-{name}-{index}"), "labels": {LABEL: name}},
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "namespace": NAMESPACE, "name": name}],
        }))
    });
    let sources: Vec<_> = secrets.iter().map(|secret| json!({"secret": {"name": secret.name()}})).collect();
    let mut pod = pod_spec(anchor, "run", Some(json!({"name": "order", "projected": {"sources": sources}})));
    // The time for a run to undo its faults.
    json_patch::merge(&mut pod, &json!({"serviceAccountName": name, "terminationGracePeriodSeconds": 900}));
    let stays = json!({"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"});
    let job = json!({
        "backoffLimit": 6,
        "podFailurePolicy": {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [HOPELESS]}}]},
        "podReplacementPolicy": "Failed",
        "template": {"metadata": {"labels": {LABEL: name}, "annotations": stays}, "spec": pod},
    });
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": VOLUME_SIZE}}});
    let own = [
        owned(anchor, "v1", "ServiceAccount", "", json!({})),
        owned(anchor, "v1", "PersistentVolumeClaim", "", json!({"spec": claim})),
        owned(anchor, "batch/v1", "Job", "", json!({"spec": job})),
    ];
    bindings.chain(own).collect()
}

/// A pod that has ended cannot hand over its files.
pub fn reader(anchor: &Object) -> Object {
    let mut pod = pod_spec(anchor, "hold", None);
    json_patch::merge(
        &mut pod,
        &json!({"automountServiceAccountToken": false, "terminationGracePeriodSeconds": 0}),
    );
    owned(anchor, "v1", "Pod", &format!("-reader-{:04x}", rand::random::<u16>()), json!({"spec": pod}))
}

/// It is root, without privileges, so that it can unpack the project at the path that it had.
fn pod_spec(anchor: &Object, command: &str, order: Option<Value>) -> Value {
    let volume = json!({"name": "volume", "persistentVolumeClaim": {"claimName": anchor.name()}});
    let volumes: Vec<_> = [volume].into_iter().chain(order).collect();
    let mounts = volumes
        .iter()
        .zip([VOLUME, ORDER])
        .map(|(volume, path)| json!({"name": volume["name"], "mountPath": path}));
    let container = json!({
        "name": "labrig",
        "image": anchor["data"]["image"],
        "command": ["labrig", "in-pod", command],
        "volumeMounts": mounts.collect::<Vec<_>>(),
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
        "securityContext": {"runAsUser": 0, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
    });
    json!({"restartPolicy": "Never", "enableServiceLinks": false, "containers": [container], "volumes": volumes})
}
