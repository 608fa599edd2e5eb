//! Deploy and teardown.
