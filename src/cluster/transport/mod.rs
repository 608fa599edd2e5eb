//! Reaching the API server: credentials, requests, streams, and the lock that fences writes.

pub mod api_error;
pub mod connect;
pub mod deadline;
pub mod gaps;
pub mod lease;
pub mod request;
mod send;
pub mod stream;
