//! The kubeconfig that a local command gets. Each command has its own, so none can redirect the next.

use serde_json::json;
use tempfile::TempDir;

use crate::base::error::{Context, Result};
use crate::base::paths;
use crate::cluster::Endpoint;
use crate::event::Events;
use crate::process::Command;

/// What Terraform, Ansible, kapp and Skaffold read in place of `KUBECONFIG`.
const OTHER_PATHS: [&str; 5] = [
    "KUBE_CONFIG_PATH",
    "KUBE_CONFIG_PATHS",
    "K8S_AUTH_KUBECONFIG",
    "KAPP_KUBECONFIG",
    "SKAFFOLD_KUBECONFIG",
];

/// How the variables begin that override a kubeconfig's context, server or user in those tools and in Helm.
const OVERRIDES: [&str; 9] = [
    "HELM_KUBE",
    "HELMFILE_KUBE_CONTEXT",
    "KUBERNETES_MASTER",
    "KUBE_CTX",
    "KUBE_HOST",
    "KUBE_TOKEN",
    "K8S_AUTH_",
    "KAPP_KUBECONFIG_",
    "SKAFFOLD_KUBE_CONTEXT",
];

/// No tool can read a directory. A missing or empty file would send it to `localhost:8080` or to its pod's cluster.
const UNREADABLE: &str = "/";

/// The file is removed when this is dropped.
pub struct LentKubeconfig {
    _directory: Option<TempDir>,
}

impl LentKubeconfig {
    /// A command that was given a `KUBECONFIG` by its script is left as it is.
    pub(super) fn new(endpoint: Option<&Endpoint>, command: &mut Command, events: &Events) -> Self {
        if command.environment.contains_key("KUBECONFIG") {
            return Self { _directory: None };
        }
        // A full disk must not stop a command of the clean-up, and most need no cluster.
        let written =
            write(endpoint).inspect_err(|error| events.warn(format!("the command gets no cluster: {error}")));
        let (directory, path) = written.ok().unzip();
        let path = path.unwrap_or(UNREADABLE.into());
        let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        for name in inherited.chain(["KUBECONFIG".into()]) {
            if name == "KUBECONFIG" || OTHER_PATHS.contains(&name.as_str()) {
                command.environment.entry(name).or_insert(path.clone());
            } else if OVERRIDES.iter().any(|start| name.starts_with(start)) {
                command.unset.push(name);
            }
        }
        Self { _directory: directory }
    }
}

/// In a directory, because kubectl and kind put a lock file beside it.
fn write(endpoint: Option<&Endpoint>) -> Result<(TempDir, String)> {
    // A current context that does not exist is an error to every tool, and `kind create` can add to it.
    let no_cluster =
        || json!({"apiVersion": "v1", "kind": "Config", "current-context": "the-run-has-no-cluster"});
    let directory = TempDir::with_prefix("labrig-").context("cannot make a temporary directory")?;
    let path = directory.path().join("kubeconfig");
    paths::write_credential(
        &path,
        endpoint.map_or_else(no_cluster, Endpoint::kubeconfig).to_string().as_bytes(),
    )?;
    Ok((directory, path.display().to_string()))
}
