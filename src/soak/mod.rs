//! Soaks: a plan is drawn from a seed, played under one long watch, and shrunk when it fails.

pub mod attempts;
pub mod chaos_yaml;
mod draw;
mod lookout;
mod plan;
mod play;
pub mod shrink;
mod spread;
mod turn;

pub use draw::{Entry, Rules, draw, in_turn};
pub use plan::{FILE_NAME as PLAN_FILE, Plan, Step};
pub use play::{Catalogue, PlayOptions, Soak};
pub use turn::Turn;

/// The checks that every soak has.
pub mod checks {
    pub const STARTS_HEALTHY: &str = "the lab is healthy before the first fault";
    pub const RECOVERY: &str = "every fault recovers within its budget";
    pub const CONTAINMENT: &str = "no outage outside a fault's window or scope";
    pub const COMPLETES: &str = "the plan runs to its end";
}
