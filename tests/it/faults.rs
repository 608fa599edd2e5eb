//! Fault runs: the lock and the undo records, the engine on a toy service, and the catalogue on the real lab.

mod catalogue;
mod chaos_mesh;
mod cloud;
mod engine;
mod safety;
pub mod toy;
