//! Fault runs: the lock and the undo records, the engine on a toy service, and the catalogue on the real lab.

pub mod bare;
mod catalogue;
mod chaos_mesh;
mod cloud;
mod consent;
mod engine;
mod expiry;
mod fencing;
mod guest_probe;
mod late_writes;
mod mistakes;
mod own_faults;
mod own_service;
mod packet_filters;
mod preflight;
mod safety;
pub mod toy;
