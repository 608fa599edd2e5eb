//! What all layers share.

pub mod certificates;
pub mod error;
pub mod paths;
pub mod retry;
pub mod text;
