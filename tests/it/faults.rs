//! Fault runs: the lock and the undo records, the engine on a toy service, and the catalogue on the real lab.

pub mod bare;
mod catalogue;
mod chaos_mesh;
mod claims;
mod cloud;
mod consent;
mod engine;
mod expiry;
mod failover;
mod fencing;
mod guest_probe;
mod guests_lab;
mod late_writes;
mod mistakes;
mod own_faults;
mod own_service;
mod packet_filters;
mod preflight;
mod sabotage;
mod safety;
pub mod toy;
