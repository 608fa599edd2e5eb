//! The scenario `hypervisor-checks`.

mod bounds;
mod judging;
mod on_the_lab;
