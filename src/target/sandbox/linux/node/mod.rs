//! A node as seen from outside: its name and addresses, and running things on it.

mod daemons;
mod init;
mod root;

use std::ffi::OsStr;
use std::fmt::{self, Display};
use std::net::Ipv4Addr;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::files;
use super::image::Image;
use super::namespaces;
use super::state::{Node, State};
use crate::base::error::{Context, Result, bail};

pub use init::run as run_init;

/// Far more than a machine that runs a sandbox has memory for, and within the address plan.
pub const MAX_NODES: u8 = 32;
pub const SANDBOX_LABEL: &str = "labrig.dev/sandbox";
/// Where a node sees the cache's images.
const IMAGE_STORE: &str = "/var/lib/labrig/images";

impl Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "n{}", self.0)
    }
}

impl Node {
    pub fn address(self) -> Ipv4Addr {
        Ipv4Addr::new(198, 18, 0, 10 + self.0)
    }

    pub fn pod_cidr(self) -> String {
        format!("10.244.{}.0/24", self.0)
    }

    /// Returns the exit code, which is 128 + n after signal n.
    pub fn exec(self, state: &State, program: &OsStr, arguments: &[impl AsRef<OsStr>]) -> Result<u8> {
        let mut command = command(program);
        command.args(arguments).envs(std::env::var_os("TERM").map(|term| ("TERM", term)));
        let status = self.spawn(state, &mut command)?.wait().context("waiting for the command")?;
        let code = status.code().or(status.signal().map(|signal| 128 + signal));
        Ok(code.and_then(|code| u8::try_from(code).ok()).unwrap_or(u8::MAX))
    }

    pub fn load(self, state: &State, image: &Image, timeout: Duration) -> Result<()> {
        let mut command = command("timeout");
        command.args([
            &timeout.as_secs().to_string(),
            "sh",
            "-c",
            include_str!("load-image.sh"),
            "load-image",
        ]);
        command.args([IMAGE_STORE, &image.key, image.name()]);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        let loading = format!("loading {} on {self}", image.name());
        let output = self.spawn(state, &mut command)?.wait_with_output().context(&loading)?;
        if !output.status.success() {
            bail!(
                "{loading} ended with {}\n{}",
                output.status,
                String::from_utf8_lossy(&output.stderr).trim()
            );
        }
        Ok(())
    }

    fn spawn(self, state: &State, command: &mut Command) -> Result<std::process::Child> {
        let init = state.process(&self.to_string())?;
        if !init.is_running() {
            bail!("node {self} is not running");
        }
        namespaces::spawn_beside(init.pid, command)
    }
}

/// A command with a node's environment, and nothing of the machine's.
fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", files::PATH).env("HOME", "/root");
    command
}
