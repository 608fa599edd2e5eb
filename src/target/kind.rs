//! A kind cluster, through the `kind` binary. It picks Docker or Podman by its own rules.

use std::time::Duration;

use serde_json::Value;

use crate::base::error::{Error, Result};
use crate::manifest;
use crate::process::Command;

/// Creating may have to pull the node image first.
const CREATE_TIMEOUT: Duration = Duration::from_secs(20 * 60);
const TIMEOUT: Duration = Duration::from_secs(5 * 60);

#[derive(Clone, Debug)]
pub struct Kind {
    pub name: String,
    /// `docker` or `podman`; `None` leaves it to the environment and to kind.
    provider: Option<String>,
}

impl Kind {
    pub fn named(name: &str, provider: Option<String>) -> Self {
        Self { name: name.into(), provider }
    }

    /// For a command that has no scenario to name the cluster: by default it has the project's name.
    pub fn from_environment(project: &str) -> Self {
        let name = std::env::var("CLUSTER_NAME").ok().filter(|name| !name.trim().is_empty());
        Self::named(name.as_deref().map_or(project, str::trim), None)
    }

    pub fn context(&self) -> String {
        format!("kind-{}", self.name)
    }

    pub async fn exists(&self) -> Result<bool> {
        let clusters = self.run(Command::new(["kind", "get", "clusters"]), TIMEOUT).await?;
        Ok(clusters.lines().any(|cluster| cluster.trim() == self.name))
    }

    pub async fn create(&self, config: &Value) -> Result<()> {
        let command = self.command(["create", "cluster", "--config", "-", "--wait", "60s"]);
        self.run(Command { stdin: Some(manifest::to_yaml(config)), ..command }, CREATE_TIMEOUT)
            .await
            .map(drop)
    }

    /// Deleting a cluster that does not exist succeeds.
    pub async fn delete(&self) -> Result<()> {
        self.run(self.command(["delete", "cluster"]), TIMEOUT).await.map(drop)
    }

    /// The names of the nodes' containers.
    pub async fn nodes(&self) -> Result<Vec<String>> {
        Ok(self
            .run(self.command(["get", "nodes"]), TIMEOUT)
            .await?
            .split_whitespace()
            .map(String::from)
            .collect())
    }

    pub async fn kubeconfig(&self) -> Result<String> {
        self.run(self.command(["get", "kubeconfig"]), TIMEOUT).await
    }

    fn command<const N: usize>(&self, arguments: [&str; N]) -> Command {
        Command::new(["kind"].into_iter().chain(arguments).chain(["--name", &self.name]))
    }

    async fn run(&self, mut command: Command, timeout: Duration) -> Result<String> {
        command
            .environment
            .extend(self.provider.clone().map(|provider| ("KIND_EXPERIMENTAL_PROVIDER".into(), provider)));
        let called = command.arguments[..3].join(" ");
        let output = command.run(timeout).await?.successful();
        Ok(output.map_err(|failure| Error::harness(failure).within(called))?.stdout)
    }
}
