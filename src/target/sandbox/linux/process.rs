//! Starting processes that cannot outlive their parent, and recognising them later.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::signal::{self, Signal};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::files;
use crate::base::error::{Context, Error, Result};

/// One process, as opposed to whichever has its pid now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub pid: u32,
    /// In clock ticks since the boot.
    start_time: u64,
    boot_id: String,
}

impl Identity {
    /// `None` if there is no such process, or if it has ended and only waits to be reaped.
    pub fn of(pid: u32) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        let start_time = start_time_if_running(&String::from_utf8_lossy(&stat))?;
        let boot_id = files::read("/proc/sys/kernel/random/boot_id").ok()?.trim().to_owned();
        Some(Self { pid, start_time, boot_id })
    }

    pub fn is_running(&self) -> bool {
        Self::of(self.pid).as_ref() == Some(self)
    }

    pub fn kill(&self) -> Result<()> {
        if !self.is_running() {
            return Ok(());
        }
        match signal::kill(Pid::from_raw(self.pid.cast_signed()), Signal::SIGKILL) {
            Err(Errno::ESRCH) => Ok(()),
            sent => sent.context(format!("killing process {}", self.pid)),
        }
    }
}

/// Reads a line of `/proc/PID/stat`, whose second field is a name that may hold anything.
fn start_time_if_running(stat: &str) -> Option<u64> {
    let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let (state, threads, start_time) = (*fields.first()?, *fields.get(17)?, fields.get(19)?);
    // The first thread is a zombie already while the others still exit.
    let has_ended = matches!(state, "Z" | "X") && matches!(threads, "0" | "1");
    if has_ended { None } else { start_time.parse().ok() }
}

/// This program, even if its file has been replaced since it started.
pub fn labrig_sandbox(subcommand: &str) -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("labrig").args(["sandbox", subcommand]).env_clear().stdin(Stdio::piped());
    command
}

/// Lets a child of [`labrig_sandbox`] begin. Until then it changes nothing, so a parent that is killed
/// before it has recorded the child leaves nothing behind.
pub fn release(child: &mut Child) -> Result<()> {
    let mut stdin = child.stdin.take().ok_or_else(|| Error::harness("the child was released twice"))?;
    stdin.write_all(b"\n").context("releasing a child process")
}

pub fn wait_for_release() -> Result<()> {
    std::io::stdin().read_exact(&mut [0]).context("the parent process ended")
}

pub fn log_to(command: &mut Command, log: &Path) -> Result<()> {
    let file = files::create(log)?;
    command.stdout(file.try_clone().context(log.display())?).stderr(file);
    Ok(())
}

/// The kernel kills the child when the thread that spawned it ends.
pub fn die_with_parent(command: &mut Command) -> &mut Command {
    // SAFETY: one system call, with no allocation and no lock.
    unsafe { command.pre_exec(|| Ok(prctl::set_pdeathsig(Signal::SIGKILL)?)) }
}

/// Detaches the child from the terminal and from every descriptor that this process inherited, such
/// as a pipe whose reader waits for its end.
pub fn detach(command: &mut Command) -> &mut Command {
    use nix::libc::{CLOSE_RANGE_CLOEXEC, SYS_close_range, syscall};
    // SAFETY: two system calls, with no allocation and no lock.
    unsafe {
        command.pre_exec(|| {
            syscall(SYS_close_range, 3, u32::MAX, CLOSE_RANGE_CLOEXEC);
            Ok(nix::unistd::setsid().map(drop)?)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stat(name: &str, state: &str, threads: u32) -> String {
        format!("7 ({name}) {state} 1 7 7 0 -1 4194304 90 0 0 0 0 0 0 0 20 0 {threads} 0 4242 1000 200")
    }

    #[test]
    fn a_name_that_looks_like_fields_does_not_shift_them() {
        assert_eq!(start_time_if_running(&stat("a) Z 1 (b", "S", 1)), Some(4242));
    }

    #[test]
    fn a_zombie_has_ended_once_its_other_threads_have() {
        assert_eq!(start_time_if_running(&stat("etcd", "Z", 3)), Some(4242));
        assert_eq!(start_time_if_running(&stat("etcd", "Z", 1)), None);
    }

    #[test]
    fn the_same_pid_at_another_time_is_another_process() {
        let this = Identity::of(std::process::id()).unwrap();
        assert!(this.is_running());
        assert!(!Identity { start_time: this.start_time + 1, ..this.clone() }.is_running());
        assert!(!Identity { boot_id: "an earlier boot".into(), ..this }.is_running());
    }
}
