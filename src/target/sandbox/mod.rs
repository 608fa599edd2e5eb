//! The embedded target: real etcd, API server, controllers and kubelets, with no container engine
//! and no registry. This file is the interface; `linux` does the work.

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod platform;

use std::ffi::OsString;
use std::path::PathBuf;

use crate::base::error::Result;

pub use platform::{Image, build_image, can_run_nodes, fetch, run_node_init, run_supervisor, tools};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// With none, the sandbox is a control plane on loopback and needs no root.
    pub nodes: u8,
    /// The sandbox removes itself when this process ends, however it ends.
    pub owner: Option<u32>,
    /// Makes the API server log every request's metadata to `audit.log` in the state directory.
    pub audit: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { nodes: 2, owner: None, audit: false }
    }
}

/// How long-running work reports what it does and learns that it should stop.
pub trait Progress: Sync {
    fn step(&self, text: &str);
    fn is_cancelled(&self) -> bool;
}

/// The sandbox that has its state in one directory, whether or not it runs.
#[derive(Clone, Debug)]
pub struct Sandbox {
    state_dir: PathBuf,
}

impl Sandbox {
    pub fn at(state_dir: PathBuf) -> Self {
        Self { state_dir }
    }

    /// Returns the kubeconfig once every node is Ready. A running sandbox with the same options is
    /// reused, one with others is refused, and a dead one is replaced.
    pub fn up(&self, options: &Options, progress: &dyn Progress) -> Result<PathBuf> {
        platform::up(&self.state_dir, options, progress)?;
        Ok(self.kubeconfig())
    }

    /// Makes the image available on every node.
    pub fn load_image(&self, image: &Image, progress: &dyn Progress) -> Result<()> {
        platform::load_image(&self.state_dir, image, progress)
    }

    /// Runs a command on a node with this process's standard streams, and returns its exit code.
    pub fn exec(&self, node: &str, command: &[OsString]) -> Result<u8> {
        platform::exec(&self.state_dir, node, command)
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.state_dir.join("kubeconfig")
    }

    pub fn is_up(&self) -> bool {
        platform::is_up(&self.state_dir)
    }

    /// What it was started with, if it runs.
    pub fn options(&self) -> Option<Options> {
        platform::options(&self.state_dir)
    }

    /// Removes every process, cgroup and file of the sandbox. Does nothing if there is none.
    pub fn down(&self) -> Result<()> {
        platform::down(&self.state_dir)
    }
}
