//! From the events to what the reports say, in one pass and bounded memory.

pub mod cause;
pub mod guest;
pub mod records;
pub mod story;
pub mod summary;
pub mod track;
pub mod verdict;
