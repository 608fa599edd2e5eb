//! labrig runs Rhai scenarios against a Kubernetes lab. The supported interface is the command
//! line; `docs/architecture.md` describes the modules.

mod cli;
mod error;
mod paths;
mod target;

pub use cli::main;
