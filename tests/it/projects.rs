//! A user's own project: its file, its controls, what it prunes, and its Helm releases.

mod controls;
mod files;
mod helm;
mod profile;
mod pruning;
mod reading;
mod tutorial;

use crate::support::{Cluster, Workspace};

/// A project of this name on the shared control plane, in a namespace of the same name.
fn project(name: &str, deploy: &str) -> Workspace {
    let here = Cluster::shared().namespace(name);
    here.write("labrig.toml", format!("name = '{name}'\n[env.a]\n[env.b]")).write("deploy.rhai", deploy);
    here
}

/// One that has no cluster.
fn offline(file: &str, deploy: &str) -> Workspace {
    let here = Workspace::new();
    here.write("labrig.toml", format!("name = 'shop'\n{file}")).write("scenarios/deploy.rhai", deploy);
    here
}
