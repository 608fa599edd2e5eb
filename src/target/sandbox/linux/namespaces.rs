//! Starting a process in new namespaces, or in those of another process.
//!
//! The closures given to `pre_exec` run between fork and exec. They make only system calls, on values
//! that were prepared before the fork, which is what makes each of them safe.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, setns, unshare};
use nix::unistd::{chdir, chroot};

use super::process;
use crate::base::error::{Context, Result};

const NONE: Option<&CStr> = None;
pub const SEALED: CloneFlags =
    CloneFlags::CLONE_NEWNET.union(CloneFlags::CLONE_NEWUTS).union(CloneFlags::CLONE_NEWIPC);

/// Spawns the first process of a new pid namespace. It dies with the calling thread, and takes every
/// process of the namespace with it.
pub fn spawn_as_init(command: &mut Command) -> Result<Child> {
    spawn_in_pid_namespace(process::die_with_parent(command), || unshare(CloneFlags::CLONE_NEWPID))
}

/// Spawns a process in all the namespaces of `pid`, in its root directory.
pub fn spawn_beside(pid: u32, command: &mut Command) -> Result<Child> {
    let open =
        |kind| File::open(format!("/proc/{pid}/ns/{kind}")).context(format!("opening a {kind} namespace"));
    let others = ["net", "uts", "ipc", "cgroup", "mnt"].into_iter().map(open).collect::<Result<Vec<_>>>()?;
    let pids = open("pid")?;
    // SAFETY: see the module's comment.
    unsafe { command.pre_exec(move || Ok(others.iter().try_for_each(|ns| setns(ns, CloneFlags::empty()))?)) };
    spawn_in_pid_namespace(process::die_with_parent(command), || setns(pids, CloneFlags::CLONE_NEWPID))
}

/// A pid namespace can be chosen only for a thread's children, so the thread switches and switches back.
fn spawn_in_pid_namespace(command: &mut Command, enter: impl FnOnce() -> nix::Result<()>) -> Result<Child> {
    let own = File::open("/proc/thread-self/ns/pid").context("opening the pid namespace")?;
    enter().context("entering a pid namespace")?;
    let child = command.spawn();
    setns(own, CloneFlags::CLONE_NEWPID).context("leaving a pid namespace")?;
    child.context(format!("running {}", command.get_program().display()))
}

/// Gives the process its own network, host name and IPC, and mounts that the machine does not see.
pub fn sealed(command: &mut Command) -> &mut Command {
    // SAFETY: see the module's comment.
    unsafe { command.pre_exec(|| Ok(unshare(SEALED).and_then(|()| unshare_mounts())?)) }
}

/// Gives the process mounts that the machine does not see, a `/proc` of its pid namespace, and
/// optionally another root directory.
pub fn with_own_mounts(command: &mut Command, root: Option<&Path>) -> Result<()> {
    let root = root.map(c_path).transpose()?;
    let prepare = move || {
        unshare_mounts()?;
        if let Some(root) = &root {
            chdir(root.as_c_str())?;
            mount(Some(c"/dev"), c"dev", NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)?;
            chroot(c".")?;
        }
        Ok(mount(Some(c"proc"), c"/proc", Some(c"proc"), MsFlags::empty(), NONE)?)
    };
    // SAFETY: see the module's comment.
    unsafe { command.pre_exec(prepare) };
    Ok(())
}

/// Runs a program of an unpacked image, and changes nothing else.
pub fn with_root(command: &mut Command, root: &Path) -> Result<()> {
    let root = c_path(root)?;
    // SAFETY: see the module's comment.
    unsafe { command.pre_exec(move || Ok(chdir(root.as_c_str()).and_then(|()| chroot(c"."))?)) };
    Ok(())
}

/// Hides one mount from the process. Shared mounts stay shared with its parent.
pub fn without_mount(command: &mut Command, point: &'static CStr) {
    // SAFETY: see the module's comment.
    unsafe {
        command
            .pre_exec(move || Ok(unshare(CloneFlags::CLONE_NEWNS).and_then(|()| nix::mount::umount(point))?))
    };
}

pub fn unshare_mounts() -> nix::Result<()> {
    unshare(CloneFlags::CLONE_NEWNS)?;
    mount(NONE, c"/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)
}

fn c_path(path: &Path) -> Result<CString> {
    CString::new(path.as_os_str().as_bytes()).context(path.display())
}
