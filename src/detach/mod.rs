//! A run as a Job in the cluster. It lives in labrig's own namespace, where no fault goes.

mod attach;
mod baggage;
mod in_pod;
mod launch;
mod objects;

pub use attach::{Fetched, attach};
pub use baggage::pack;
pub use in_pod::{InPod, in_pod, is_in_pod};
pub use launch::{Launch, launch};
pub use objects::{Order, names};
