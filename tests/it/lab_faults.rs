//! The proving run and the lab fault runs.
