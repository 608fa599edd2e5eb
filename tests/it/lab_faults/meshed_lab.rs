//! The runbook lab with the stand-in for Chaos Mesh.

use std::ops::Deref;

use serde_json::json;

use crate::runbooks::RunbookLab;
use crate::support::chaos_mesh::ChaosMesh;
use crate::support::command::{run, succeed};
use crate::support::verdict::names_with;
use crate::support::{LABRIG, definitions, source};

pub struct MeshedLab {
    _mesh: ChaosMesh,
    lab: RunbookLab,
}

impl MeshedLab {
    pub fn turn(for_what: &str, flaws: &[&str]) -> Option<Self> {
        let lab = RunbookLab::turn(for_what)?;
        let installed = source("tests/data/lab_faults/chaos-mesh.yaml");
        succeed(lab.command(LABRIG, &["apply", "--wait", "-f", installed.to_str().unwrap()]));
        lab.set_status(
            "helmrelease/chaos-mesh -n chaos-mesh",
            json!({"history": [{"chartVersion": "stand-in"}]}),
        );
        succeed(lab.kubectl("annotate --overwrite namespace openstack chaos-mesh.org/inject=enabled"));
        Some(Self { _mesh: ChaosMesh::flawed(lab.cluster, definitions(), flaws), lab })
    }

    /// The names of the checks of a run that have this verdict.
    pub fn checks(&self, run_directory: &str, verdict: &str) -> Vec<String> {
        names_with(&self.json(&format!("{run_directory}/verdict.json")), verdict)
    }

    #[track_caller]
    pub fn assert_no_fault_is_left(&self) {
        self.run("status").says(&["lock: free", "open faults: none"]);
        assert_eq!(succeed(self.kubectl("get podchaos,networkchaos --all-namespaces --output name")), "");
    }
}

impl Deref for MeshedLab {
    type Target = RunbookLab;

    fn deref(&self) -> &RunbookLab {
        &self.lab
    }
}

impl Drop for MeshedLab {
    fn drop(&mut self) {
        run(self.kubectl("annotate namespace openstack chaos-mesh.org/inject-"));
    }
}
