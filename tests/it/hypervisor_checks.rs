//! The scenario `hypervisor-checks`.

mod judging;
mod on_the_lab;
