//! Fault runs. Observers record, an injection acts, and the judge reads only the history they leave.
//! Every change has its undo stored in the cluster first.

mod chaos_mesh;
mod check;
mod expiry;
mod helper;
mod history;
mod inject;
mod judge;
mod landing;
mod ledger;
pub mod node_image;
mod observer;
mod record;
mod scope;
mod swap;
mod trial;
mod under_way;
mod undo;
mod watch;

pub use expiry::Order;
pub use helper::NodeAction;
pub use history::History;
#[cfg(test)]
pub use history::{Series, SignalChange};
pub use inject::{Fault, InjectOptions, Injection};
pub use judge::{Expectation, LONGEST_SILENCE_MS};
pub use ledger::Ledger;
pub use observer::Observer;
pub use record::open_records;
pub use trial::{Trial, TrialSpec};
pub use watch::Watch;

/// The variable that answers the question before a fault, for the one lab that it names.
pub const GO_AHEAD: &str = "LAB_CHAOS_GO_AHEAD";
