//! The probes: the nodes' facts, the ports between them, and the NFS module load test.

pub mod nfs_modules;
pub mod nodes;
pub mod ports;
mod variables;
mod workload;

pub use variables::{Values, Variable};
