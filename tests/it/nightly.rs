//! What a night needs: the control plane's catalogue, the audits, the lab on kind, and the issues of a red run.

mod audits;
mod catalogue;
mod chaos_lab;
mod issues;
