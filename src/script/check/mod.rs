//! The static check. Rhai's compiler finds syntax errors and unknown variables; this finds the rest, also in
//! code that never runs.

pub mod calls;
pub mod literals;

use rhai::Position;

use super::host::source::Sources;
use crate::base::error::Error;

pub type Problems = Vec<(Position, String)>;

pub fn located(sources: &Sources, mut problems: Problems) -> Vec<Error> {
    problems.sort();
    problems.into_iter().map(|(at, message)| sources.error_at(at, message)).collect()
}
