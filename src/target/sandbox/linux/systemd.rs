//! Asking systemd for a cgroup. Where it runs, the v2 hierarchy is its own, except below a delegated unit.

use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::files;
use crate::base::error::{Context, Result, bail};

pub const SLICE: &str = "system.slice";

/// The cgroup below which systemd manages all, if it is process 1.
pub fn root_cgroup() -> Option<String> {
    let memberships = std::fs::read_to_string("/proc/1/cgroup").ok()?;
    let root = memberships.lines().find_map(|line| line.strip_prefix("0::")?.strip_suffix("init.scope"))?;
    Path::new("/run/systemd/system").is_dir().then(|| root.to_owned())
}

/// A delegated scope lasts as long as it has a process. This is its first one, and it ends when dropped.
pub struct ScopeHolder(Child);

impl ScopeHolder {
    pub fn start(scope: &Path) -> Result<Self> {
        let mut command = Command::new("systemd-run");
        command
            .args(["--scope", "--quiet", "--collect", "--description=labrig sandbox", "--slice", SLICE])
            .args(["--property=Delegate=yes", "--property=TasksMax=infinity", "--unit"])
            .args(scope.file_name())
            .args(["--", "sh", "-c", "echo; read -r _"])
            .env("PATH", files::PATH);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("running systemd-run")?;
        if child.stdout.take().is_none_or(|mut stdout| stdout.read_exact(&mut [0]).is_err()) {
            let output = child.wait_with_output().context("running systemd-run")?;
            bail!("systemd gave no scope: {}", String::from_utf8_lossy(&output.stderr).trim());
        }
        let holder = Self(child);
        if !scope.is_dir() {
            bail!("systemd's scope is not at {}", scope.display());
        }
        Ok(holder)
    }
}

impl Drop for ScopeHolder {
    fn drop(&mut self) {
        // This closes its stdin first.
        let _ = self.0.wait();
    }
}
