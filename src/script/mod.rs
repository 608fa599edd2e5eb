//! The Rhai host. No Rhai type leaves this module.

mod bindings;
mod check;
mod engine;
mod host;
mod loading;
mod reference;
mod running;
mod selecting;

pub use host::declare::Inputs;
pub use host::profile::Profile;
pub use host::settings::{Given, Setting};
pub use host::task::Surroundings;
pub use loading::{Scenario, load_profile};
pub use reference::definitions;
pub use selecting::{Choice, Earlier};
