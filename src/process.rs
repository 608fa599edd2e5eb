//! Local commands, given as argument lists. No shell reads them.

use std::collections::BTreeMap;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::Serialize;

use crate::error::{Context, Error, Result, bail};
use crate::event::secrets;
use crate::text;

#[derive(Debug, Serialize)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Default)]
pub struct Command {
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub directory: Option<PathBuf>,
    pub stdin: Option<String>,
}

/// Kills the command and whatever it started, unless it has ended by itself.
pub struct Running {
    program: String,
    handle: Arc<duct::Handle>,
    has_ended: bool,
}

impl Output {
    /// The output of a command that succeeded; else its code and its last words.
    pub fn successful(self) -> Result<Self, String> {
        if self.code == 0 {
            return Ok(self);
        }
        let words = if self.stderr.trim().is_empty() { &self.stdout } else { &self.stderr };
        let lines: Vec<&str> = words.trim().lines().collect();
        let last = lines[lines.len().saturating_sub(20)..].join("\n");
        Err(format!("exit code {}\n{}", self.code, text::indent(&last)).trim_end().into())
    }
}

/// The program's name. Arguments show in process lists and audit logs, so none may hold a secret.
pub fn program(arguments: &[String]) -> Result<&str> {
    let Some(program) = arguments.first() else { bail!("the command is empty") };
    match arguments.iter().find(|argument| secrets::redact(argument) != **argument) {
        Some(argument) => bail!("{program}: the argument {argument:?} holds a secret: pass it on stdin"),
        None => Ok(program),
    }
}

impl Command {
    pub fn new<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Self {
        Self { arguments: arguments.into_iter().map(String::from).collect(), ..Self::default() }
    }

    pub async fn run(self, timeout: Duration) -> Result<Output> {
        self.start()?.finish(timeout).await
    }

    pub fn start(self) -> Result<Running> {
        let Some((program, arguments)) = self.arguments.split_first() else { bail!("the command is empty") };
        let mut command = duct::cmd(program, arguments).stdin_bytes(self.stdin.unwrap_or_default());
        for (name, value) in &self.environment {
            command = command.env(name, value);
        }
        if let Some(directory) = &self.directory {
            command = command.dir(directory);
        }
        let own_group = |command: &mut std::process::Command| {
            command.process_group(0);
            Ok(())
        };
        let handle =
            match command.stdout_capture().stderr_capture().unchecked().before_spawn(own_group).start() {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound && self.directory.is_none() => {
                    bail!("{program} is not installed, or not on the PATH")
                }
                started => Arc::new(started.context(format!("cannot run {program}"))?),
            };
        Ok(Running { program: program.clone(), handle, has_ended: false })
    }
}

impl Running {
    /// Sends a signal to the command and whatever it started.
    pub fn signal(&self, signal: Signal) {
        for pid in self.handle.pids() {
            killpg(Pid::from_raw(pid as i32), signal).ok();
        }
    }

    /// The command goes on if this times out or is cancelled.
    pub async fn finish(&mut self, timeout: Duration) -> Result<Output> {
        let (program, handle) = (&self.program, self.handle.clone());
        let ended = tokio::task::spawn_blocking(move || handle.wait().cloned());
        let Ok(ended) = tokio::time::timeout(timeout, ended).await else {
            return Err(Error::lab(format!("{program} had not finished after {}", text::duration(timeout))));
        };
        self.has_ended = true;
        let output = ended.context(program)?.context(program)?;
        Ok(Output {
            code: output.status.code().unwrap_or_else(|| 128 + output.status.signal().unwrap_or(0)),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.has_ended {
            self.signal(Signal::SIGKILL);
        }
    }
}
