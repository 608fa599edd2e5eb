//! A pod may print the Secrets that it was given, which labrig can mask only once it has read them.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

use crate::cluster::objects::discovery::segment;
use crate::cluster::transport::api_error::ApiResult;
use crate::cluster::transport::request::Request;
use crate::cluster::{Cluster, NAMESPACE};
use crate::event::{lock, secrets};
use crate::manifest::Object;

const PATIENCE: Duration = Duration::from_secs(2);

impl Cluster {
    /// Whatever opens a pod's output calls this first: `log_request` and `start_in_pod`.
    /// An account that may read logs and no Secret still gets the log.
    pub(in crate::cluster) async fn learn_secrets_of(&self, pod: &Object) {
        // A detached run masks its own output.
        if pod.namespace() == NAMESPACE || lock(&self.shared.searched_pods).contains(pod.uid()) {
            return;
        }
        let mut names = BTreeSet::new();
        collect_names(&pod["spec"], &mut names);
        let containers =
            ["/spec/initContainers", "/spec/containers"].into_iter().flat_map(|at| pod.items(at));
        containers.for_each(|container| secrets::register_credentials(&container["env"]));
        let reads = names.iter().map(|name| self.learn_secret(pod.namespace(), name));
        // A Secret that is absent now, or whose read failed, may be in the pod's next output.
        let is_settled = |read: &ApiResult<()>| read.as_ref().err().is_none_or(|error| error.code == 403);
        if futures::future::join_all(reads).await.iter().all(is_settled) {
            lock(&self.shared.searched_pods).insert(pod.uid().into());
        }
    }

    async fn learn_secret(&self, namespace: &str, name: &str) -> ApiResult<()> {
        let path = format!("/api/v1/namespaces/{}/secrets/{}", segment(namespace)?, segment(name)?);
        secrets::register_long_values(&self.send(&Request::get(path).patience(PATIENCE)).await?.json()?);
        Ok(())
    }
}

/// From `env`, `envFrom`, and plain and projected volumes.
fn collect_names<'a>(value: &'a Value, names: &mut BTreeSet<&'a str>) {
    let references = ["/secretKeyRef/name", "/secretRef/name", "/secret/secretName", "/secret/name"];
    names.extend(references.iter().filter_map(|reference| value.pointer(reference)?.as_str()));
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect_names(item, names)),
        Value::Object(fields) => fields.values().for_each(|field| collect_names(field, names)),
        _ => {}
    }
}
