//! Where a lab runs.
