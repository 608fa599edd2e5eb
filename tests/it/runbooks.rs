//! The quick start's runbooks, and the lab that runbook tests share.

pub mod lab;

pub use lab::RunbookLab;
