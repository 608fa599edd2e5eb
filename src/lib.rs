//! labrig runs Rhai scenarios against a Kubernetes lab. The supported interface is the command
//! line; `docs/development/architecture.md` describes the modules.

mod base;
mod bundle;
mod cli;
mod clients;
mod cluster;
mod detach;
mod event;
mod fault;
mod http_client;
mod judge;
mod manifest;
mod ownership;
mod probe;
mod process;
mod project;
mod readiness;
mod report;
mod run;
mod script;
mod soak;
mod target;
mod witness;

pub use cli::main;

/// The same inputs on every run, so that no test depends on luck. `just fuzz` draws others.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(16514);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
