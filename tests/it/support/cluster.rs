//! Sandboxes for tests. Each removes itself when the test process ends, however it ends.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Once};

use duct::Expression;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use super::command::{run, sandbox_in, succeed};
use super::machine::shared_machine;
use super::{LABRIG, Workspace};

static CONTROL_PLANE: LazyLock<Cluster> = LazyLock::new(|| Cluster::start(0));
static WITH_NODES: LazyLock<Cluster> = LazyLock::new(|| Cluster::start(2));
static NEXT: AtomicUsize = AtomicUsize::new(0);

pub struct Cluster {
    pub state: PathBuf,
}

/// A control plane for one test, which may fill or break it.
pub struct OwnCluster {
    cluster: Cluster,
    /// Its share of the machine.
    _load: Box<dyn std::any::Any>,
}

impl Cluster {
    /// A control plane for tests that keep to a namespace, and to kinds, of their own.
    pub fn shared() -> &'static Self {
        &CONTROL_PLANE
    }

    /// Two real nodes. Needs root.
    pub fn with_nodes() -> &'static Self {
        &WITH_NODES
    }

    /// The shared control plane with all CRDs of the corpus.
    pub fn with_corpus(corpus: &Path) -> &'static Self {
        static INSTALLED: Once = Once::new();
        INSTALLED.call_once(|| {
            let workspace = Self::shared().workspace();
            // The server establishes them one by one, which takes long on a busy machine.
            let crds = corpus.join("crds");
            succeed(workspace.command(LABRIG, &["apply", "--timeout", "10m", "-f", crds.to_str().unwrap()]));
        });
        Self::shared()
    }

    pub fn own() -> OwnCluster {
        Self::own_with_load(shared_machine())
    }

    /// `load` is its share of the machine.
    pub fn own_with_load(load: impl std::any::Any) -> OwnCluster {
        OwnCluster { cluster: Self::start(0), _load: Box::new(load) }
    }

    /// Two nodes for one test. `load` is its share of the machine.
    pub fn own_with_nodes(load: impl std::any::Any) -> OwnCluster {
        OwnCluster { cluster: Self::start(2), _load: Box::new(load) }
    }

    /// `labrig sandbox`, on this one.
    pub fn sandbox(&self, arguments: &[&str]) -> Expression {
        sandbox_in(&self.state, arguments)
    }

    /// The sandbox starts it again.
    pub fn kill_api_server(&self) {
        let recorded = fs::read(self.state.join("processes/kube-apiserver.json")).unwrap();
        let server = serde_json::from_slice::<Value>(&recorded).unwrap()["pid"].as_i64().unwrap();
        kill(Pid::from_raw(server as i32), Signal::SIGKILL).unwrap();
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.state.join("kubeconfig")
    }

    /// A workspace whose commands act on this cluster, in the namespace `default`.
    pub fn workspace(&self) -> Workspace {
        let workspace = Workspace::new();
        fs::copy(self.kubeconfig(), &workspace.kubeconfig).unwrap();
        workspace
    }

    /// A workspace whose context is a new namespace of this name.
    pub fn namespace(&self, name: &str) -> Workspace {
        let workspace = self.workspace();
        succeed(workspace.kubectl(&format!("create namespace {name}")));
        succeed(workspace.kubectl(&format!("config set-context --current --namespace {name}")));
        succeed(workspace.kubectl("wait --for create serviceaccount/default --timeout 120s"));
        workspace
    }

    /// Each request that labrig has made, once, from the API server's audit log.
    pub fn requests(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.state.join("audit.log")).unwrap();
        let lines = log
            .split_inclusive('\n')
            .filter(|line| line.contains("\"userAgent\":\"labrig/") && line.ends_with('\n'));
        let mut seen = std::collections::HashSet::new();
        let entries = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
        entries.filter(|entry| seen.insert(entry["auditID"].to_string())).collect()
    }

    /// It stays up until the test process ends.
    pub fn start(nodes: u8) -> Self {
        let (owner, number) = (std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let state = std::env::temp_dir().join(format!("labrig-test-{owner}-{number}"));
        let cluster = Self { state };
        succeed(cluster.sandbox(&[
            "up",
            "--audit",
            "--nodes",
            &nodes.to_string(),
            "--owner",
            &owner.to_string(),
        ]));
        cluster
    }
}

impl Deref for OwnCluster {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl Drop for OwnCluster {
    fn drop(&mut self) {
        run(self.sandbox(&["down"]));
    }
}

/// A namespaced CRD without a schema, such as `Widget` in `a.test`.
pub fn definition(kind: &str, group: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    format!(
        "---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: {plural}.{group}}}
spec:
  group: {group}
  scope: Namespaced
  names: {{kind: {kind}, plural: {plural}}}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {{status: {{}}}}
    schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}
"
    )
}

/// One YAML document. `rest` is more of the same flow mapping.
pub fn manifest(api_version: &str, kind: &str, name: &str, rest: &str) -> String {
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {name}}}\n<<: {{{rest}}}\n")
}

/// A pod template that runs a shell script. It is labelled `app: NAME`.
pub fn template(name: &str, script: &str, restart_policy: &str) -> String {
    let command = serde_json::json!(["sh", "-c", script]);
    let container = format!(
        "{{name: main, image: 'localhost/labrig/tools:1', command: {command}, ports: [{{name: web, containerPort: 8080}}]}}"
    );
    format!(
        "{{metadata: {{labels: {{app: {name}}}}}, spec: {{restartPolicy: {restart_policy}, terminationGracePeriodSeconds: 1, containers: [{container}]}}}}"
    )
}

pub fn deployment(name: &str, script: &str) -> String {
    let spec = format!(
        "spec: {{selector: {{matchLabels: {{app: {name}}}}}, template: {}}}",
        template(name, script, "Always")
    );
    manifest("apps/v1", "Deployment", name, &spec)
}

pub fn job(name: &str, script: &str) -> String {
    manifest(
        "batch/v1",
        "Job",
        name,
        &format!("spec: {{backoffLimit: 0, template: {}}}", template(name, script, "Never")),
    )
}
