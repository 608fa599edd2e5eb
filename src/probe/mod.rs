//! The node probe and the port check.
