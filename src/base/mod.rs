//! What all layers share.

pub mod error;
pub mod paths;
pub mod retry;
pub mod text;
