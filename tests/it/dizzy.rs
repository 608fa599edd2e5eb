//! The dizzy run and the dizzy soak.
