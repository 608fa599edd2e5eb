//! Copies of overlay trees, for a test to change.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::command::succeed;
use crate::support::{Workspace, source};

pub fn copy(workspace: &Workspace, from: &Path, to: &str) {
    for entry in walkdir::WalkDir::new(from).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            let below = entry.path().strip_prefix(from).unwrap().display();
            workspace.write(&format!("{to}/{below}"), fs::read(entry.path()).unwrap());
        }
    }
}

/// Writes the bundled overlays to `tree`, which `--overlays` takes.
pub fn bundled(workspace: &Workspace) {
    copy(workspace, &source("overlays"), "tree/overlays");
    copy(workspace, &source("lab"), "tree/lab");
}

/// Writes a checkout with `deploy/bases` and `deploy/overlays` to `checkout`.
pub fn current_checkout(workspace: &Workspace) {
    succeed(workspace.command(source("tests/support/current-checkout"), &["checkout"]));
}

/// Lays patches over an overlay of `tree`, and adds objects to it.
pub fn extend(workspace: &Workspace, overlay: &str, patches: &[Value], objects: &str) {
    let directory = format!("tree/{overlay}");
    fs::rename(workspace.path(&directory), workspace.path(&format!("{directory}-original"))).unwrap();
    let original = format!("../{}-original", overlay.rsplit('/').next().unwrap());
    let patches: Vec<_> =
        patches.iter().map(|patch| serde_json::json!({"patch": patch.to_string()})).collect();
    let kustomization = serde_json::json!({"resources": [original, "added.yaml"], "patches": patches});
    workspace.write(&format!("{directory}/kustomization.yaml"), kustomization.to_string());
    workspace.write(&format!("{directory}/added.yaml"), objects);
}
