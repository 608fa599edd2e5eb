//! Into pods: commands, logs, terminals and tunnels.

pub mod exec;
pub mod logs;
pub mod secrets;
pub mod service_proxy;
pub mod terminal;
pub mod tunnel;
