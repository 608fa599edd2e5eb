//! A command on a terminal in a pod, for programs that hold a dialogue, such as a serial console.

use std::pin::Pin;
use std::time::Duration;

use kube::api::{AttachParams, AttachedProcess};
use regex::bytes::Regex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::Mutex;

use super::exec::container;
use crate::base::error::{Context, Error, Result};
use crate::base::text;
use crate::cluster::Cluster;
use crate::event::secrets;
use crate::manifest::Object;
use crate::process;

/// How much of the unread output an error quotes.
const QUOTED_BYTES: usize = 400;

/// Connected until it is closed or dropped.
pub struct Terminal {
    what: String,
    process: AttachedProcess,
    keyboard: Mutex<Pin<Box<dyn AsyncWrite + Send>>>,
    screen: Mutex<Screen>,
}

struct Screen {
    output: Pin<Box<dyn AsyncRead + Send>>,
    /// Without carriage returns.
    unread: Vec<u8>,
}

impl Cluster {
    pub async fn terminal(
        &self,
        pod: &Object,
        command: &[String],
        named: &Option<String>,
    ) -> Result<Terminal> {
        let what = format!("{} in {}", process::program(command)?, pod.id());
        let parameters = AttachParams::interactive_tty().container(container(pod, named));
        let started = self.start_in_pod(pod, command, &parameters).await;
        let mut process = started.map_err(|error| Error::from(error).within(&what))?;
        let keyboard = Box::pin(process.stdin().expect("it was asked for"));
        let output = Box::pin(process.stdout().expect("it was asked for"));
        let screen = Screen { output, unread: Vec::new() };
        Ok(Terminal { what, process, keyboard: Mutex::new(keyboard), screen: Mutex::new(screen) })
    }
}

impl Terminal {
    pub async fn send(&self, keys: &str) -> Result<()> {
        let sent = self.keyboard.lock().await.write_all(keys.as_bytes()).await;
        sent.map_err(|_| Error::lab(format!("{} has ended", self.what)))
    }

    /// The output up to the end of the first match. After a timeout it is all still unread.
    pub async fn read_until(&self, pattern: &str, timeout: Duration) -> Result<String> {
        let wanted = Regex::new(pattern).context("the pattern")?;
        let mut screen = self.screen.lock().await;
        let why = match tokio::time::timeout(timeout, screen.take_through(&wanted)).await {
            Ok(Some(text)) => return Ok(text),
            Ok(None) => "ended".into(),
            Err(_) => format!("ran for {}", text::duration(timeout)),
        };
        let unread = secrets::redact(&String::from_utf8_lossy(&screen.unread));
        let last = &unread[unread.floor_char_boundary(unread.len().saturating_sub(QUOTED_BYTES))..];
        Err(Error::lab(format!("{} {why} without printing {pattern:?}; it printed {last:?}", self.what)))
    }

    /// Waits for the command to end, so that the last keys reach it, and hangs up in any case.
    pub async fn close(&self, patience: Duration) {
        let mut screen = self.screen.lock().await;
        tokio::time::timeout(patience, tokio::io::copy(&mut screen.output, &mut tokio::io::sink()))
            .await
            .ok();
        self.process.abort();
    }
}

impl Screen {
    /// `None` if the output ends first.
    async fn take_through(&mut self, wanted: &Regex) -> Option<String> {
        let mut chunk = [0; 4096];
        loop {
            if let Some(end) = wanted.find(&self.unread).map(|found| found.end()) {
                return Some(String::from_utf8_lossy(self.unread.drain(..end).as_slice()).into());
            }
            let count = self.output.read(&mut chunk).await.ok().filter(|count| *count > 0)?;
            self.unread.extend(chunk[..count].iter().filter(|byte| **byte != b'\r'));
        }
    }
}
