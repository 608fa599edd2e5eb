//! `events.jsonl`: one event a line, written as it happens, so that it survives a kill.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::{Event, Sink};
use crate::error::{Context, Error, Result, bail};

pub const FILE_NAME: &str = "events.jsonl";

pub struct Log {
    file: File,
    path: PathBuf,
    failure: Option<Error>,
}

impl Log {
    /// Claims `directory` for a new run. Fails if it holds one.
    pub fn create(directory: &Path) -> Result<Self> {
        std::fs::create_dir_all(directory).context(format!("cannot create {}", directory.display()))?;
        let path = directory.join(FILE_NAME);
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("{} already holds a run: give --out another directory", directory.display())
            }
            file => Ok(Self { file: file.context(path.display())?, path, failure: None }),
        }
    }

    /// Whether every event reached the file.
    pub fn status(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }
}

impl Sink for Log {
    fn accept(&mut self, event: &Event) {
        if self.failure.is_none() {
            let line = serde_json::to_string(event).expect("events are plain data") + "\n";
            let written = self.file.write_all(line.as_bytes());
            self.failure = written.context(format!("cannot write {}", self.path.display())).err();
        }
    }
}
