//! Asking the user.

use std::io::{IsTerminal, Write};

use super::Scope;
use crate::error::{Context, Result, bail};
use crate::text;

impl Scope {
    /// An error unless the answer is yes.
    pub fn confirm(&self, question: &str) -> Result<()> {
        if !std::io::stdin().is_terminal() {
            bail!("{question} There is no terminal to ask on: pass --yes");
        }
        let mut answer = Ok(String::new());
        self.events.suspend(|| {
            write!(std::io::stderr(), "{} [y/N] ", text::printable(question)).ok();
            answer = self.block_on(async {
                let line = tokio::task::spawn_blocking(|| std::io::stdin().lines().next().transpose()).await;
                Ok(line.context("stdin")?.context("stdin")?.unwrap_or_default())
            });
        });
        if !matches!(answer?.trim().to_lowercase().as_str(), "y" | "yes") {
            bail!("not confirmed, so nothing was changed");
        }
        Ok(())
    }
}
