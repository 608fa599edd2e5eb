//! The reports of a run, and `compare`.
