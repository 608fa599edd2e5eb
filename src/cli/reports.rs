//! `report` and `compare`.

use super::arguments::Common;
use crate::error::{Result, bail};

#[derive(clap::Args)]
pub struct ReportArguments {}

#[derive(clap::Args)]
pub struct CompareArguments {}

pub fn report(_: &Common, _: ReportArguments) -> Result<u8> {
    bail!("the reports are not built yet")
}

pub fn compare(_: &Common, _: CompareArguments) -> Result<u8> {
    bail!("the reports are not built yet")
}
