//! Fault runs. Observers record, an injection acts, and the judge reads only the history they leave.
//! Every change has its undo stored in the cluster first.

mod inject;
mod observe;
mod undo;

pub use inject::injection::{Fault, InjectOptions, Injection};
pub use inject::node_image;
pub use inject::scope::is_throwaway;
pub use inject::scope::protect;
pub use observe::asking::{Asking, Question};
pub use observe::observer::{Console, Observer};
pub use observe::trial::{Trial, TrialSpec};
pub use observe::watch::Watch;
pub use undo::expiry::Order;
pub use undo::kinds::NodeAction;
pub use undo::ledger::Ledger;
pub use undo::record::open_records;
