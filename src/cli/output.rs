//! A command's results, warnings and errors, and a run's share of a GitHub job's summary.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use console::style;
use serde_json::{Value, json};

use super::options::{Common, Format};
use crate::base::error::{Blame, Context, Error, Exit, Result, bail};
use crate::base::text;
use crate::event::secrets;
use crate::report::fold::story::Story;
use crate::report::render::markdown;
use crate::report::screen;

const STEP_SUMMARY: &str = "GITHUB_STEP_SUMMARY";

/// GitHub drops the whole summary of a step that is larger.
const STEP_SUMMARY_BYTES: u64 = 1 << 20;

pub fn report(error: &Error, format: Format) -> u8 {
    let message = secrets::redact(&error.to_string());
    write_stderr(format!("{} {}", style("error:").for_stderr().red().bold(), text::printable(&message)));
    if format == Format::Json {
        write_stdout(&json!({"error": message}).to_string()).ok();
    }
    match error.exit {
        Exit::Failure(Blame::Lab) => 1,
        Exit::Failure(Blame::Inconclusive) => 3,
        Exit::Failure(Blame::Harness | Blame::Script) | Exit::Stop(_) => 2,
    }
}

impl Common {
    /// Writes a command's result in the format that was asked for.
    pub fn print(&self, mut document: Value, text: &str) -> Result<()> {
        match self.format {
            Format::Human if text.is_empty() => Ok(()),
            Format::Human => write_stdout(&text::printable(&secrets::redact(text))),
            Format::Json => {
                secrets::redact_value(&mut document, &[]);
                write_stdout(&format!("{document:#}"))
            }
        }
    }
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn write_stdout(text: &str) -> Result<()> {
    // A CI runner obeys `##[` anywhere in a line. Only JSON can still hold it, where this reads the same.
    let text = text.replace("##[", "#\\u0023[");
    match screen::run(move || writeln!(std::io::stdout(), "{text}")) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

pub fn write_stderr(text: String) {
    screen::run(move || writeln!(std::io::stderr(), "{text}")).ok();
}

/// The summary is a courtesy, so trouble with it is only a warning.
pub fn append_step_summary(story: &Story) {
    if let Some(path) = std::env::var_os(STEP_SUMMARY).filter(|path| !path.is_empty())
        && let Err(error) = append_what_fits(story, Path::new(&path))
    {
        warn(&error.within(STEP_SUMMARY));
    }
}

fn append_what_fits(story: &Story, path: &Path) -> Result<()> {
    let mut file = std::fs::File::options().append(true).create(true).open(path).context(path.display())?;
    let room = STEP_SUMMARY_BYTES.saturating_sub(file.metadata().context(path.display())?.len());
    let versions = [markdown::render(story), markdown::headline(story)].map(|text| format!("\n{text}\n"));
    match versions.iter().find(|text| text.len() as u64 <= room) {
        Some(text) => file.write_all(text.as_bytes()).context(path.display()),
        None => bail!("it is at GitHub's limit of 1 MiB, so the report was not added"),
    }
}

pub fn warn(message: &impl Display) {
    let label = style("warning:").for_stderr().yellow().bold();
    write_stderr(format!("{label} {}", text::printable(&message.to_string())));
}
