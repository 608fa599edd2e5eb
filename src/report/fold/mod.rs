//! From the events to what the reports say, in one pass and bounded memory.

pub mod cause;
pub mod differences;
pub mod guest;
pub mod record;
pub mod records;
pub mod results;
pub mod story;
pub mod summary;
pub mod track;
pub mod verdict;
