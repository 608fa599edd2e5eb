//! A control plane with the stand-in controllers, and labrig's runs against it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use duct::Expression;
use serde_json::Value;

use super::host::Host;
use crate::support::cluster::OwnCluster;
use crate::support::command::{PATH, overriding, run};
use crate::support::{Cluster, Ran, Workspace, definitions, eventually, skip, source};

/// Makes a teardown take the lab of a kind cluster apart, instead of deleting the cluster.
pub const AS_EXTERNAL: &str = "--target external --set EXTERNAL_OVERLAY=deploy/kind --yes";
/// No real commit: the stand-in Flux fetches nothing.
pub const STAND_IN_KORC: &str = "--set KORC_COMMIT=1111111111111111111111111111111111111111";

pub struct Lab {
    stand_ins: Child,
    workspace: Workspace,
    pub cluster: OwnCluster,
    pub host: Host,
    pub vault: PathBuf,
    /// Where the stand-ins serve each download, by the setting that names it.
    pub urls: BTreeMap<String, String>,
    runs: Cell<usize>,
}

impl Lab {
    /// `options` are those of `tests/support/stack`. `None` where the test cannot run.
    pub fn start(for_what: &str, options: &str) -> Option<Self> {
        let corpus = definitions();
        let Ok(vault) = which::which(std::env::var_os("LABRIG_TEST_VAULT").unwrap_or("vault".into())) else {
            skip(for_what, "Vault (LABRIG_TEST_VAULT or the PATH)");
            return None;
        };
        let cluster = Cluster::own();
        let workspace = cluster.workspace();
        let mut stand_ins = Command::new("python3")
            .args(["-m", "stack"])
            .args(options.split_whitespace())
            .args(["--kubeconfig".into(), cluster.kubeconfig(), "--corpus".into(), corpus.into()])
            .args(["--state".into(), workspace.path("stand-ins")])
            .current_dir(source("tests/support"))
            .env("PATH", &*PATH)
            .env("LABRIG_TEST_VAULT", &vault)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(workspace.path("stand-ins.err")).unwrap())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(stand_ins.stdout.take().unwrap()).lines();
        let reader = std::thread::spawn(move || output.next().map(Result::unwrap).unwrap_or_default());
        eventually("the stand-ins", || reader.is_finished());
        let ready: Value = serde_json::from_str(&reader.join().unwrap())
            .unwrap_or_else(|_| panic!("the stand-ins did not start: {}", workspace.read("stand-ins.err")));
        let (urls, host) = (serde_json::from_value(ready["env"].clone()).unwrap(), Host::of(&workspace));
        Some(Self { stand_ins, workspace, cluster, host, vault, urls, runs: Cell::new(0) })
    }

    /// The corpus's.
    pub fn checkout() -> Option<PathBuf> {
        crate::support::corpus("a checkout of CobaltCore").map(|corpus| corpus.join("cobaltcore"))
    }

    /// A command that downloads only from the stand-ins, with a new run directory below `runs`.
    pub fn labrig(&self, arguments: &str) -> Expression {
        self.runs.set(self.runs.get() + 1);
        let command = self.workspace.labrig(&format!("{arguments} --out {}", self.last_run()));
        let command = self.urls.iter().fold(command, |command, (setting, url)| command.env(setting, url));
        let command = overriding(command, "REGISTRY_MIRROR", &self.urls["REGISTRY_MIRROR"]);
        // A loaded machine must not make a pin unknown.
        let command = overriding(command, "UNCHECKED_PINS", "").env("REGISTRY_TIMEOUT", "2m");
        self.host.runs(command).env("LABRIG_CACHE", self.path("cache"))
    }

    pub fn last_run(&self) -> String {
        format!("runs/{}", self.runs.get())
    }

    /// Also keeps what was printed, beside the run directories.
    pub fn run(&self, arguments: &str) -> Ran {
        let ran = run(self.labrig(arguments));
        self.write(&format!("{}.txt", self.last_run()), ran.to_string());
        ran
    }

    /// Each of labrig's requests that could change something, as `verb path`.
    pub fn writes(&self) -> Vec<String> {
        let requests = self.cluster.requests();
        let lines = requests.iter().map(|entry| {
            format!("{} {}", entry["verb"].as_str().unwrap(), entry["requestURI"].as_str().unwrap())
        });
        let is_read = |line: &str| ["get ", "list ", "watch "].iter().any(|verb| line.starts_with(verb));
        // Opening a tunnel changes nothing. What goes through it is for Vault to show.
        lines
            .filter(|line| !is_read(line) && !line.contains("dryRun=All") && !line.contains("/portforward"))
            .collect()
    }

    /// Ends the stand-ins, and demands that they saw nothing done in a wrong order.
    #[track_caller]
    pub fn finish(mut self) {
        drop(self.stand_ins.stdin.take());
        eventually("the stand-ins to end", || self.stand_ins.try_wait().unwrap().is_some());
        assert_eq!(self.read("stand-ins/violations.log"), "");
        assert!(self.stand_ins.wait().unwrap().success(), "{}", self.read("stand-ins.err"));
        self.host.assert_no_violation();
    }
}

impl Deref for Lab {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        // Its Vaults die with it.
        self.stand_ins.kill().ok();
        self.stand_ins.wait().ok();
        if std::thread::panicking() {
            let violations = std::fs::read_to_string(self.path("stand-ins/violations.log"));
            eprintln!("violations:\n{}", violations.unwrap_or_default());
        }
    }
}
