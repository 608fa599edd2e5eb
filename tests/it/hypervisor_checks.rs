//! The hypervisor checks outside the quick start.
