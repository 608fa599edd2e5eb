//! PodChaos and NetworkChaos. Their conditions can be true when nothing happened, so only their records count.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};

use super::scope;
use crate::base::error::{Error, Result, bail};
use crate::cluster::{Cluster, KindName};
use crate::manifest::Object;
use crate::readiness::{self, Status};

const GROUP: &str = "chaos-mesh.org";
const RECORDS: &str = "/status/experiment/containerRecords";

pub fn is_experiment(object: &Object) -> bool {
    object.group() == GROUP
}

/// An experiment on exactly these pods: Chaos Mesh's own choice could not be replayed.
pub async fn experiment(
    cluster: &Cluster,
    name: &str,
    kind: &str,
    mut spec: Value,
    [pods, peers]: [&[Object]; 2],
    expiry: Duration,
) -> Result<Object> {
    // In any other direction the rules go into the peers as well.
    if spec["direction"].as_str().is_some_and(|direction| direction != "to") {
        scope::refuse_host_network(peers)?;
    }
    match kind {
        "PodChaos" => {}
        // The controller would refuse it too, but then never let the object go.
        "NetworkChaos" => scope::refuse_host_network(pods)?,
        _ => bail!("the Chaos Mesh kinds are PodChaos and NetworkChaos, not {kind}"),
    }
    if let Some(field) =
        ["selector", "target", "mode", "duration"].iter().find(|field| !spec[**field].is_null())
    {
        bail!("a {kind} gets its {field} from labrig: leave it out");
    }
    if !cluster.serves(&KindName::exact(GROUP, kind)).await? {
        bail!("Chaos Mesh is not installed: the cluster does not serve {kind}");
    }
    json_patch::merge(&mut spec, &exactly(pods));
    spec["duration"] = format!("{}s", expiry.as_secs()).into();
    if !peers.is_empty() {
        spec["target"] = exactly(peers);
    }
    let metadata = json!({"namespace": pods[0].namespace(), "name": name});
    Ok(Object(
        json!({"apiVersion": format!("{GROUP}/v1alpha1"), "kind": kind, "metadata": metadata, "spec": spec}),
    ))
}

fn exactly(pods: &[Object]) -> Value {
    let mut selected = BTreeMap::<&str, Vec<&str>>::new();
    pods.iter().for_each(|pod| selected.entry(pod.namespace()).or_default().push(pod.name()));
    json!({"mode": "all", "selector": {"pods": selected}})
}

/// Ready if the records are those of `pods`, with or without `peers`, and each is injected.
pub fn injected_into(experiment: &Object, pods: &[Object], peers: &[Object]) -> Status {
    let ids = experiment.items(RECORDS).iter().filter_map(|record| record["id"].as_str());
    // A record of a container is `namespace/pod/container`.
    let recorded: BTreeSet<_> = ids.map(|id| id.split('/').take(2).collect::<Vec<_>>()).collect();
    let [wanted, peers]: [BTreeSet<_>; 2] =
        [pods, peers].map(|pods| pods.iter().map(|pod| vec![pod.namespace(), pod.name()]).collect());
    let is_as_aimed = wanted.is_subset(&recorded) && (&recorded - &wanted).is_subset(&peers);
    match readiness::judge(experiment) {
        status if status.is_ready() && !is_as_aimed => {
            Status::failed("its records are not those of the pods that were aimed at")
        }
        status => status,
    }
}

/// The finalizer stays until the fault is lifted, so an experiment that does not go may still be in force.
pub fn unconfirmed(experiment: &Object, error: Error) -> Error {
    let events = experiment.items(RECORDS).iter().filter_map(|record| record["events"].as_array()).flatten();
    let last_failure =
        events.rev().find(|event| event["type"] == "Failed").and_then(|event| event["message"].as_str());
    error.within(format!(
        "its recovery is unconfirmed ({})",
        last_failure.unwrap_or("its records show no error")
    ))
}
