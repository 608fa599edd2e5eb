//! Why something is not ready, or not gone.

pub mod causes;
pub mod diagnostics;
pub mod evidence;
pub mod holders;
pub mod survey;
