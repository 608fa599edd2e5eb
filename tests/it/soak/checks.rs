//! The names of a soak's checks.

pub const RECOVERY: &str = "every fault recovers within its budget";
pub const CONTAINMENT: &str = "no outage outside a fault's window or scope";
pub const RESTARTS: &str = "no restart or OOM kill of an untargeted pod";
