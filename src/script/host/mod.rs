//! Loading scripts and running them.

pub mod api;
pub mod callback;
pub mod constants;
pub mod convert;
pub mod declare;
pub mod engine;
pub mod memory;
pub mod ordering;
pub mod settings;
pub mod source;
pub mod task;
