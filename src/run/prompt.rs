//! Asking the user.

use std::io::{IsTerminal, Write};
use std::sync::mpsc;

use tokio::sync::oneshot;

use super::Scope;
use crate::base::error::{Context, Result, bail};
use crate::base::text;
use crate::event::secrets;
use crate::report::screen;

impl Scope {
    /// An error unless the answer is yes.
    pub fn confirm(&self, question: &str) -> Result<()> {
        if !std::io::stdin().is_terminal() {
            bail!("{question} There is no terminal to ask on: pass --yes");
        }
        let shown = text::printable(&secrets::redact(question));
        let (say_asked, asked) = oneshot::channel();
        let (_answered, await_answer) = mpsc::channel::<()>();
        // The screen shows nothing else until this function returns.
        screen::enqueue(move || {
            screen::above_live_lines(|| {
                write!(std::io::stderr(), "{shown} [y/N] ").ok();
                say_asked.send(()).ok();
                await_answer.recv().ok();
            })
        });
        let answer: String = self.block_on(async {
            asked.await.context("the terminal")?;
            let line = tokio::task::spawn_blocking(|| std::io::stdin().lines().next().transpose()).await;
            Ok(line.context("stdin")?.context("stdin")?.unwrap_or_default())
        })?;
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            bail!("not confirmed, so nothing was changed");
        }
        Ok(())
    }
}
