//! Soaks and their shrinking.
