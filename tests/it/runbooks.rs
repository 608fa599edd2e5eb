//! The quick start's runbooks, and the lab that runbook tests share.

mod defects;
mod emptying;
pub mod lab;
mod quick_start;
mod stalls;
mod terminals;

pub use lab::RunbookLab;
