//! Chaos Mesh's real CRDs, with the stand-in for its controller from `tests/support/chaos_mesh`.

use std::path::Path;

use super::command::succeed;
use super::{Cluster, LABRIG, Running, Workspace, source};

/// The controller runs until this is dropped. It selects only in namespaces that are annotated
/// `chaos-mesh.org/inject=enabled`.
pub struct ChaosMesh {
    controller: Running,
    _directory: Workspace,
}

impl ChaosMesh {
    pub fn start(cluster: &Cluster, corpus: &Path) -> Self {
        Self::flawed(cluster, corpus, &[])
    }

    /// Each flaw is `unfiltered`, which selects in every namespace, or `inert`, which only writes records.
    pub fn flawed(cluster: &Cluster, corpus: &Path, flaws: &[&str]) -> Self {
        let here = cluster.workspace();
        for kind in ["podchaos", "networkchaos"] {
            let definition = corpus.join(format!("crds/chaos-mesh/chaos-mesh.org_{kind}.yaml"));
            succeed(here.command(LABRIG, &["apply", "--wait", "-f", definition.to_str().unwrap()]));
        }
        let state = cluster.state.to_str().unwrap();
        let mut arguments = vec!["-B", "-m", "chaos_mesh", "--labrig", LABRIG, "--sandbox", state];
        arguments.extend(flaws.iter().flat_map(|flaw| ["--flaw", flaw]));
        let controller =
            Running::start(here.command("python3", &arguments).env("PYTHONPATH", source("tests/support")));
        controller.until("watching");
        Self { controller, _directory: here }
    }
}

impl Drop for ChaosMesh {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("Chaos Mesh's stand-in: {}", self.controller.so_far(None));
        }
    }
}
