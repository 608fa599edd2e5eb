//! Fault runs. Observers record, an injection acts, and the judge reads only the history they leave.

mod history;
mod inject;
mod judge;
mod observer;
mod trial;

pub use inject::{Fault, Injection};
pub use judge::Expectation;
pub use observer::Observer;
pub use trial::{Trial, TrialSpec};
