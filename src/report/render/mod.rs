//! Each form in which a run is shown.

pub mod history;
pub mod html;
pub mod junit;
pub mod links;
pub mod markdown;
pub mod metrics;
pub mod results;
pub mod terminal;
pub mod wording;
