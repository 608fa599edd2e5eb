//! Watching the lab through a fault.

pub mod asking;
pub mod observer;
pub mod trial;
pub mod watch;
