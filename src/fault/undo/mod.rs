//! What takes a fault back, stored before the fault.

pub mod expiry;
pub mod kinds;
pub mod ledger;
pub mod perform;
pub mod record;
pub mod saved;
pub mod swap;
pub mod under_way;
