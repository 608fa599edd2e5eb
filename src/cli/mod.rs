//! Arguments and exit codes.

mod arguments;
mod commands;
#[cfg(test)]
mod examples;
mod logging;
mod session;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use console::style;
use serde_json::{Value, json};

use arguments::{Arguments, Command, Common, Format};

use crate::base::error::{Blame, Context, Error, Exit, Result};
use crate::base::text;
use crate::event::secrets;
use crate::report::screen;
use crate::run::{STACK_BYTES, signals};

/// Runs the command line of this process, and returns its exit code.
pub fn main() -> ExitCode {
    signals::stop_ignoring();
    let Arguments { common, command } = Arguments::parse();
    let format = common.format;
    let result = match command {
        // These change namespaces, which a process may do only while it has one thread.
        Command::Sandbox(command) => commands::sandbox::run(command),
        command => {
            let thread =
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || dispatch(command, &common));
            thread.context("cannot start a thread").and_then(|thread| thread.join().unwrap_or(Ok(2)))
        }
    };
    let code = result.unwrap_or_else(|error| report(&error, format));
    screen::run(|| ());
    code.into()
}

fn dispatch(command: Command, common: &Common) -> Result<u8> {
    logging::start(common.verbose)?;
    match command {
        Command::Run { scenario, tasks } => commands::scenarios::run(common, &scenario, &tasks, false),
        Command::Up { tasks } => commands::scenarios::run(common, "deploy", &tasks, false),
        Command::Down { tasks } => commands::scenarios::run(common, "teardown", &tasks, false),
        Command::Adopt { name } => commands::scenarios::adopt(common, name.as_deref()),
        Command::Plan { scenario, tasks } => commands::scenarios::run(common, &scenario, &tasks, true),
        Command::Check { paths } => commands::check::run(common, &paths),
        Command::List { scenario } => commands::scenarios::list(common, scenario.as_deref()),
        Command::Init { directory } => commands::scenarios::init(common, &directory),
        Command::Apply(arguments) => commands::objects::apply(common, arguments),
        Command::Wait(arguments) => commands::objects::wait(common, arguments),
        Command::Explain { files } => commands::inspect::explain(common, &files),
        Command::Status => commands::inspect::status(common),
        Command::Probe(command) => commands::probe::run(common, command),
        Command::Soak(arguments) => commands::soak::run(common, arguments),
        Command::Shrink(arguments) => commands::shrink::run(common, arguments),
        Command::Report(arguments) => commands::reports::report(common, arguments),
        Command::Compare(arguments) => commands::reports::compare(common, arguments),
        Command::Fault(command) => commands::faults::run(common, command),
        Command::Recover => commands::faults::recover(common),
        Command::Doctor { pins: false } => commands::doctor::run(common),
        Command::Doctor { pins: true } => commands::scenarios::run(common, "pins", &[], false),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "labrig", &mut script);
            write_stdout(String::from_utf8_lossy(&script).trim_end()).map(|()| 0)
        }
        Command::Sandbox(command) => commands::sandbox::run(command),
    }
}

fn report(error: &Error, format: Format) -> u8 {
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
    fn print(&self, mut document: Value, text: &str) -> Result<()> {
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
fn write_stdout(text: &str) -> Result<()> {
    // A CI runner obeys `##[` anywhere in a line. Only JSON can still hold it, where this reads the same.
    let text = text.replace("##[", "#\\u0023[");
    match screen::run(move || writeln!(std::io::stdout(), "{text}")) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

fn write_stderr(text: String) {
    screen::run(move || writeln!(std::io::stderr(), "{text}")).ok();
}
