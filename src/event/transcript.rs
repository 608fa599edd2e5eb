//! `commands.log`: what local commands wrote, as plain lines.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use super::{Event, Kind, Sink};
use crate::base::text;

pub const FILE_NAME: &str = "commands.log";

/// The run directory.
pub struct Transcript(pub PathBuf);

impl Sink for Transcript {
    fn accept(&mut self, event: &Event) {
        let Kind::Printed { program, text } = &event.kind else { return };
        let task = event.task.as_deref().unwrap_or_default();
        let lines: String =
            text.lines().map(|line| format!("{:.0} {task}: {program}: {line}\n", event.at)).collect();
        // The event log holds the same, and reports a full disk.
        let file = File::options().append(true).create(true).open(self.0.join(FILE_NAME));
        file.and_then(|mut file| file.write_all(text::printable(&lines).as_bytes())).ok();
    }
}
