//! The stand-ins for kind, Docker, Podman, sudo, modprobe and apt-get, and what they recorded.

use std::fs;
use std::path::PathBuf;

use duct::Expression;
use serde_json::Value;

use crate::support::command::{PATH, overriding};
use crate::support::{Workspace, source};

pub struct Host {
    state: PathBuf,
    kubeconfig: PathBuf,
}

impl Host {
    /// A machine whose kind clusters are all the workspace's cluster.
    pub fn of(workspace: &Workspace) -> Self {
        Self { state: workspace.path("host"), kubeconfig: workspace.kubeconfig.clone() }
    }

    /// Makes the command run on this machine.
    pub fn runs(&self, command: Expression) -> Expression {
        let path = [source("tests/support/host/bin")].into_iter().chain(std::env::split_paths(&*PATH));
        let command = command.env("STANDIN_STATE", &self.state).env("STANDIN_KUBECONFIG", &self.kubeconfig);
        overriding(command, "PATH", std::env::join_paths(path).unwrap())
    }

    pub fn state(&self) -> Value {
        serde_json::from_str(&self.read("host.json")).unwrap()
    }

    pub fn records(&self) -> Vec<Value> {
        self.read("calls.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The command lines that hold this text.
    pub fn calls(&self, text: &str) -> Vec<String> {
        let line = |record: &Value| {
            let words = record["argv"].as_array().unwrap().iter();
            words.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")
        };
        self.records().iter().map(line).filter(|line| line.contains(text)).collect()
    }

    /// The names of an engine's `containers` or `volumes`.
    pub fn names(&self, engine: &str, shelf: &str) -> Vec<String> {
        self.state()[engine][shelf].as_object().unwrap().keys().cloned().collect()
    }

    #[track_caller]
    pub fn assert_no_violation(&self) {
        assert_eq!(
            self.read("violations.log"),
            "",
            "a command, flag or field that the stand-ins do not know"
        );
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.state.join(name)).unwrap_or_default()
    }
}
