//! Fault runs. Observers record, an injection acts, and the judge reads only the history they leave.
//! Every change has its undo stored in the cluster first.

mod chaos_mesh;
mod helper;
mod history;
mod inject;
mod judge;
mod landing;
mod ledger;
mod observer;
mod scope;
mod trial;
mod undo;
mod watch;

pub use helper::NodeAction;
pub use history::History;
#[cfg(test)]
pub use history::{Series, SignalChange};
pub use inject::{Fault, InjectOptions, Injection};
pub use judge::{Expectation, LONGEST_SILENCE_MS};
pub use ledger::{Ledger, open_records};
pub use observer::Observer;
pub use trial::{Trial, TrialSpec};
pub use watch::Watch;
