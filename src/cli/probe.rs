//! `probe nodes` and `probe ports`.

use super::arguments::Common;
use crate::error::{Result, bail};

#[derive(clap::Subcommand)]
pub enum Command {
    Nodes,
    Ports,
}

pub fn run(_: &Common, _: Command) -> Result<u8> {
    bail!("the probes are not built yet")
}
