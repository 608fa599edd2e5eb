//! The reports of a run, `labrig report` and `labrig compare`.

mod compare;
mod histories;
mod logs;
mod markup;
mod parsed;
mod runs;
pub mod written;
