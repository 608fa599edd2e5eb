//! The verdict on a fault: a pure function of its recorded history.

pub mod checkers;
pub mod history;
pub mod outage;
pub mod retrial;
