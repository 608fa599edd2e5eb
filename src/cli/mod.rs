//! Arguments and exit codes.

mod arguments;
mod commands;
#[cfg(test)]
mod examples;
mod logging;
mod options;
mod output;
mod runs;
mod session;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use arguments::{Arguments, Command, Preview, Tasks};
use commands::scenarios::{self, DEPLOY, Mode};
use commands::{
    check, detached, doctor, faults, history, init, inspect, issues, list, objects, owned, probe, reports,
    sandbox, shrink, soak,
};
use options::{Common, Controls};
use output::{report, write_stdout};

use crate::base::error::{Context, Result};
use crate::report::screen;
use crate::run::{STACK_BYTES, signals};

/// Runs the command line of this process, and returns its exit code.
pub fn main() -> ExitCode {
    signals::stop_ignoring();
    let Arguments { common, command } = Arguments::parse();
    let format = common.format;
    let result = match command {
        // These change namespaces, which a process may do only while it has one thread.
        Command::Sandbox(command) => sandbox::run(command),
        command => {
            let thread =
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || dispatch(command, common));
            thread.context("cannot start a thread").and_then(|thread| thread.join().unwrap_or(Ok(2)))
        }
    };
    let code = result.unwrap_or_else(|error| report(&error, format));
    screen::run(|| ());
    code.into()
}

fn dispatch(command: Command, common: Common) -> Result<u8> {
    logging::start(common.verbose)?;
    let is_projectless = matches!(
        command,
        Command::Init { .. }
            | Command::Completions { .. }
            | Command::ManPages { .. }
            | Command::Report(_)
            | Command::Judge(_)
            | Command::Compare(_)
            | Command::History(_)
            | Command::Issues(_)
            | Command::InPod(_)
    );
    let common = &if is_projectless { common } else { common.in_project()? };
    let project = &common.project;
    match command {
        Command::Run { scenario, tasks: Tasks { words, controls }, detachment } => {
            let common = &Common { detachment, ..common.clone() };
            scenarios::run(common, &project.scenario(&scenario)?, &words, &controls, Mode::Run)
        }
        Command::Up { tasks: Tasks { words, controls }, detachment } => {
            let common = &Common { detachment, ..common.clone() };
            scenarios::run(common, &project.require(DEPLOY)?, &words, &controls, Mode::Run)
        }
        Command::Down(Tasks { words, controls }) => owned::down(common, &words, &controls),
        Command::Delete { name, dry_run } => owned::delete(common, &name, dry_run),
        Command::Adopt { name } => owned::adopt(common, name.as_deref()),
        Command::Plan { preview: Preview { words, controls }, diff, exit_code } => {
            scenarios::preview(common, words, &controls, Mode::Plan { diff, exit_code })
        }
        Command::Render(Preview { words, controls }) => {
            scenarios::preview(common, words, &controls, Mode::Render)
        }
        Command::Check { paths } => check::run(common, &paths),
        Command::List { scenario: None, .. } => list::scenarios(common),
        Command::List { scenario: Some(name), mermaid } => list::scenario(common, &name, mermaid),
        Command::Init { directory, bundled } => init::run(common, &directory, bundled),
        Command::Apply(arguments) => objects::apply(common, arguments),
        Command::Wait(arguments) => objects::wait(common, arguments),
        Command::Explain { files } => inspect::explain(common, &files),
        Command::Status => inspect::status(common),
        Command::Probe(command) => probe::run(common, command),
        Command::Soak(arguments) => soak::run(common, arguments),
        Command::Shrink(arguments) => shrink::run(common, arguments),
        Command::Report(arguments) => reports::report(common, arguments),
        Command::Judge(arguments) => reports::judge(common, arguments),
        Command::Compare(arguments) => reports::compare(common, arguments),
        Command::History(arguments) => history::run(common, arguments),
        Command::Issues(arguments) => issues::run(common, arguments),
        Command::Attach(arguments) => detached::attach(common, arguments),
        Command::InPod(command) => crate::detach::in_pod(command, &session::runtime()?),
        Command::Fault(command) => faults::run(common, command),
        Command::Recover => faults::recover(common),
        Command::Doctor { pins: false } => doctor::run(common),
        Command::Doctor { pins: true } => {
            scenarios::run(common, &project.require("pins")?, &[], &Controls::default(), Mode::Run)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "labrig", &mut script);
            write_stdout(String::from_utf8_lossy(&script).trim_end()).map(|()| 0)
        }
        Command::ManPages { directory } => std::fs::create_dir_all(&directory)
            .and_then(|()| clap_mangen::generate_to(Arguments::command(), &directory))
            .context(format!("cannot write to {}", directory.display()))
            .map(|()| 0),
        Command::Sandbox(command) => sandbox::run(command),
    }
}
