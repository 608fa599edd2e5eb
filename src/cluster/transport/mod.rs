//! Reaching the API server: credentials, requests, streams, and the lock that fences writes.

pub mod connect;
pub mod deadline;
pub mod gaps;
pub mod lease;
pub mod request;
pub mod stream;
