//! The probes: the nodes' facts, the ports between them, and the NFS module load test.

pub mod nfs_modules;
pub mod nodes;
pub mod ports;
mod variables;
mod workload;

pub use variables::{Values, Variable};

/// The same inputs on every run, so that no test depends on luck.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(16514);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
