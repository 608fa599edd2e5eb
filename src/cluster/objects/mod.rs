//! Naming, reading, applying, owning and deleting objects.

pub mod access;
pub mod apply;
pub mod catalog;
pub mod delete;
pub mod discovery;
pub mod inventory;
pub mod labels;
pub mod selection;
