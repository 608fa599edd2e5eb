//! Views of the event stream. They know nothing but events.

pub mod results;
pub mod summary;
pub mod terminal;
