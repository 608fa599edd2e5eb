//! The integration tests: the `labrig` binary against real servers. See `docs/testing.md`.

mod apply;
mod delete;
mod demo;
mod dizzy;
mod explain;
mod faults;
mod hypervisor_checks;
mod lab_faults;
mod manifests;
mod metrics_runbooks;
mod nightly;
mod overlays;
mod pods;
mod probes;
mod reports;
mod runbooks;
mod sandbox;
mod scripts;
mod soak;
mod stack;
mod support;
mod tutorial;
mod wait;
