//! Where a fault may go.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use crate::base::error::{Blame, Result, bail};
use crate::cluster::{Cluster, KindName, NAMESPACE, Scope, Selection, Subject};
use crate::manifest::Object;

/// Beside `default`, `kube-*` and labrig's own.
static PROTECTED: OnceLock<Vec<String>> = OnceLock::new();

const INJECT: &str = "/metadata/annotations/chaos-mesh.org~1inject";

pub fn protect(namespaces: Vec<String>) {
    PROTECTED.get_or_init(|| namespaces);
}

/// What `selection` matches now. Matching nothing, or anything out of bounds, is the script's mistake.
pub async fn targets(cluster: &Cluster, selection: &Selection) -> Result<Vec<Object>> {
    let targets = cluster.list_existing(selection).await.map_err(|error| error.blamed_on(Blame::Harness))?;
    let namespaces =
        cluster.list(&Subject::every(KindName::exact("", "Namespace"), Scope::All).into()).await?;
    let marked: Vec<_> = namespaces.iter().filter(|namespace| !namespace.text(INJECT).is_empty()).collect();
    let allowed: BTreeSet<_> = marked
        .iter()
        .filter(|namespace| namespace.text(INJECT) == "enabled")
        .map(|namespace| namespace.name())
        .collect();
    for target in &targets {
        let namespace = target.namespace();
        let is_protected = PROTECTED.get().into_iter().flatten().any(|name| name == namespace);
        if is_protected || namespace.starts_with("kube-") || ["", "default", NAMESPACE].contains(&namespace) {
            bail!("{} belongs to the platform, where no fault goes", target.id());
        }
        if !marked.is_empty() && !allowed.contains(namespace) {
            bail!("{} is outside the namespaces that have chaos-mesh.org/inject: enabled", target.id());
        }
    }
    Ok(targets)
}

pub async fn pods(cluster: &Cluster, selection: &Selection) -> Result<Vec<Object>> {
    let mut pods = targets(cluster, selection).await?;
    if let Some(other) = pods.iter().find(|target| !target.is("", "Pod")) {
        bail!("this fault takes pods, and {} is none", other.id());
    }
    pods.retain(|pod| !pod.is_deleting());
    if pods.is_empty() {
        bail!("every {selection} is being deleted");
    }
    Ok(pods)
}

pub fn refuse_host_network(pods: &[Object]) -> Result<()> {
    match pods.iter().find(|pod| pod.flag("/spec/hostNetwork")) {
        Some(pod) => {
            bail!("{} has hostNetwork, so a network fault on it would cut its node's own network", pod.id())
        }
        None => Ok(()),
    }
}
