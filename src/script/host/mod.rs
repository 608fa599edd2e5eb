//! Loading scripts and running them.

pub mod api;
pub mod callback;
pub mod constants;
pub mod convert;
pub mod declare;
pub mod memory;
pub mod ordering;
pub mod profile;
pub mod settings;
pub mod shape;
pub mod source;
pub mod syntax;
pub mod task;
