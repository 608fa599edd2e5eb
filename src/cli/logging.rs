//! `-v`, `-vv` and `LABRIG_LOG`: what labrig does, on stderr. The record of a run is its events.

use std::io::Write;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::{self, time};
use tracing_subscriber::prelude::*;

use crate::base::error::{Context, Result};
use crate::base::text;
use crate::event::secrets;
use crate::report::screen;

const VARIABLE: &str = "LABRIG_LOG";

pub fn start(verbosity: u8) -> Result<()> {
    let chosen = std::env::var(VARIABLE).unwrap_or_default().replace(' ', "");
    let targets = match verbosity {
        _ if !chosen.is_empty() => chosen.parse().context(VARIABLE)?,
        0 => return Ok(()),
        1 => Targets::new().with_target("labrig", Level::DEBUG),
        _ => Targets::new().with_target("labrig", Level::TRACE),
    };
    let lines = fmt::layer().with_timer(time::uptime()).with_writer(Line::default);
    tracing_subscriber::registry().with(lines).with(targets).try_init().context("cannot start logging")
}

/// One entry. It is masked whole, once it is complete.
#[derive(Default)]
struct Line(Vec<u8>);

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        let line = text::printable(&secrets::redact(String::from_utf8_lossy(&self.0).trim_end()));
        screen::post(move || screen::progress(&line));
    }
}
