//! The node probe, the port check and the NFS module load test.

mod load_test;
mod refusals;
mod three_nodes;
