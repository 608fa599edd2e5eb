//! The integration tests: the `labrig` binary against real servers. See `docs/testing.md`.

mod apply;
mod delete;
mod demo;
mod explain;
mod faults;
mod manifests;
mod overlays;
mod pods;
mod sandbox;
mod scripts;
mod stack;
mod support;
mod wait;
