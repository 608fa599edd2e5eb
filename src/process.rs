//! Local commands, given as argument lists. No shell reads them.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, PipeReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, FutureExt};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::Serialize;
use tracing::Span;

use crate::base::error::{Context, Error, Result, bail};
use crate::base::text::{self, MAX_FILE_BYTES};
use crate::event::{lock, secrets};

#[derive(Clone, Debug, Serialize)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Default)]
pub struct Command {
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    /// Variables of labrig's own that it does not inherit.
    pub unset: Vec<String>,
    pub directory: Option<PathBuf>,
    pub stdin: Option<String>,
}

/// Kills the command and whatever it started, unless it has ended by itself.
pub struct Running {
    program: String,
    handle: Arc<duct::Handle>,
    has_ended: bool,
    ending: BoxFuture<'static, Result<Output>>,
    span: Span,
    pub lines: Lines,
}

/// The lines of both streams that nobody has taken yet, each with the time at which it came.
#[derive(Clone, Default)]
pub struct Lines(Arc<Mutex<Vec<(Instant, String)>>>);

impl Lines {
    pub fn take_older_than(&self, age: Duration) -> String {
        let mut lines = lock(&self.0);
        let count = lines.partition_point(|(came, _)| came.elapsed() >= age);
        lines.drain(..count).map(|(_, line)| line + "\n").collect()
    }

    /// All that comes through `pipe`. It is read at once, on a thread of its own.
    fn follow(&self, pipe: PipeReader) -> impl Future<Output = Result<String>> + use<> {
        let (lines, (sender, all)) = (self.clone(), tokio::sync::oneshot::channel());
        let read = move || {
            let (mut source, mut bytes) = (BufReader::new(pipe.take(MAX_FILE_BYTES + 1)), Vec::new());
            loop {
                let start = bytes.len();
                if source.read_until(b'\n', &mut bytes).context("cannot read its output")? == 0 {
                    return Ok(String::from_utf8_lossy(&bytes).into_owned());
                }
                if bytes.len() as u64 > MAX_FILE_BYTES {
                    bail!("its output is longer than the limit of {} MiB", MAX_FILE_BYTES >> 20);
                }
                let line = String::from_utf8_lossy(bytes[start..].trim_ascii_end()).into_owned();
                lock(&lines.0).push((Instant::now(), line));
            }
        };
        std::thread::spawn(move || sender.send(read()));
        async { all.await.context("cannot read its output")? }
    }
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
    match arguments.iter().find(|argument| secrets::is_in(argument)) {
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
        for name in &self.unset {
            command = command.env_remove(name);
        }
        if let Some(directory) = &self.directory {
            command = command.dir(directory);
        }
        let own_group = |command: &mut std::process::Command| {
            command.process_group(0);
            Ok(())
        };
        let pipe = || std::io::pipe().context("cannot open a pipe");
        let ((stdout, to_stdout), (stderr, to_stderr)) = (pipe()?, pipe()?);
        let command =
            command.stdout_file(to_stdout).stderr_file(to_stderr).unchecked().before_spawn(own_group);
        let handle = match command.start() {
            Err(error)
                if error.kind() == std::io::ErrorKind::NotFound
                    && self.directory.as_ref().is_none_or(|it| it.is_dir()) =>
            {
                bail!("{program} is not installed, or not on the PATH")
            }
            started => Arc::new(started.context(format!("cannot run {program}"))?),
        };
        let (span, began) = (tracing::debug_span!("command", %program), Instant::now());
        let words = self.arguments.iter().map(|word| text::shell_word(&secrets::redact(word)));
        tracing::debug!(parent: &span, "{}", words.collect::<Vec<_>>().join(" "));

        let (lines, waited, within) = (Lines::default(), handle.clone(), span.clone());
        let streams = futures::future::try_join(lines.follow(stdout), lines.follow(stderr));
        let ending = async move {
            let (stdout, stderr) = streams.await?;
            let status = tokio::task::spawn_blocking(move || waited.wait().map(|output| output.status)).await;
            let status = status.context("waiting")?.context("waiting")?;
            let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0));
            tracing::debug!(parent: &within, "exit code {code} after {}", text::duration(began.elapsed()));
            Ok(Output { code, stdout, stderr })
        };
        Ok(Running {
            program: program.clone(),
            handle,
            has_ended: false,
            ending: ending.boxed(),
            span,
            lines,
        })
    }
}

impl Running {
    /// Sends a signal to the command and whatever it started.
    pub fn signal(&self, signal: Signal) {
        tracing::debug!(parent: &self.span, "sending {signal}");
        for pid in self.handle.pids() {
            killpg(Pid::from_raw(pid as i32), signal).ok();
        }
    }

    /// The command goes on if this times out or is cancelled.
    pub async fn finish(&mut self, timeout: Duration) -> Result<Output> {
        let program = &self.program;
        let Ok(ended) = tokio::time::timeout(timeout, &mut self.ending).await else {
            return Err(Error::lab(format!("{program} had not finished after {}", text::duration(timeout))));
        };
        (self.has_ended, self.ending) = (ended.is_ok(), std::future::ready(ended.clone()).boxed());
        ended.map_err(|error| error.within(program))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.has_ended {
            self.signal(Signal::SIGKILL);
        }
    }
}
