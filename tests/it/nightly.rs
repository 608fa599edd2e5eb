//! The nightly workflows and what they run.
