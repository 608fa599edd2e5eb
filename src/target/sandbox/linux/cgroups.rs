//! The cgroups of a sandbox's nodes: where they go on this machine, making them and removing them.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::files::{self, Mount};
use super::systemd::{self, ScopeHolder};
use super::wait;
use crate::base::error::{Context, Error, Result, bail};

pub const MOUNT_POINT: &str = "/sys/fs/cgroup";
const PREFIX: &str = "labrig-";
/// The v1 controllers in which a node has cgroups. In `memory` it stays in the caller's, and so under the
/// caller's limit.
const V1_CONTROLLERS: [&str; 7] = ["cpu", "cpuacct", "cpuset", "devices", "freezer", "pids", "blkio"];
/// With the default, all nodes together would get the share of one busy process next to them.
const V1_CPU_SHARES: &str = "8192";
/// In a scope, the cgroup of the supervisor and its servers.
const SERVERS: &str = "servers";
const REMOVE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cgroups {
    V1 {
        hierarchies: Vec<Hierarchy>,
        callers_memory: PathBuf,
    },
    /// Below the caller's, whose limits still apply. Unless that is the top, the kernel hands no controller
    /// down from it, and nodes do without.
    V2 {
        dir: PathBuf,
    },
    /// A v2 cgroup that systemd delegates, and removes once it is empty.
    Scope {
        dir: PathBuf,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hierarchy {
    /// As in `cpu,cpuacct`.
    pub controllers: String,
    /// The sandbox's cgroup, which has a child per node.
    pub dir: PathBuf,
}

impl Cgroups {
    /// Chooses unused paths and makes nothing, so that they can be recorded first.
    pub fn choose() -> Result<Self> {
        let name = format!("{PREFIX}{}", hex::encode(rand::random::<[u8; 6]>()));
        let memberships = files::read("/proc/self/cgroup")?;
        Self::locate(&files::mounts()?, &memberships, systemd::root_cgroup().as_deref(), &name)
    }

    fn locate(mounts: &[Mount], memberships: &str, systemd_root: Option<&str>, name: &str) -> Result<Self> {
        let top = mounts.iter().rfind(|mount| mount.point == Path::new(MOUNT_POINT));
        if let Some(top) = top.filter(|mount| mount.kind == "cgroup2") {
            let callers = memberships.lines().find_map(|line| line.strip_prefix("0::"));
            let Some(parent) = systemd_root.or(callers).and_then(|cgroup| directory(top, cgroup)) else {
                bail!("{MOUNT_POINT} does not hold this process's cgroup");
            };
            return Ok(match systemd_root {
                Some(_) => Self::Scope { dir: parent.join(systemd::SLICE).join(format!("{name}.scope")) },
                None => Self::V2 { dir: parent.join(name) },
            });
        }
        let mut hierarchies = Vec::new();
        let mut callers_memory = None;
        for (controllers, dir) in memberships.lines().filter_map(|line| v1_directory(mounts, line)) {
            if controllers.split(',').any(|controller| controller == "memory") {
                callers_memory = Some(dir);
            } else if controllers.split(',').any(|controller| V1_CONTROLLERS.contains(&controller)) {
                hierarchies.push(Hierarchy { controllers: controllers.to_owned(), dir: dir.join(name) });
            }
        }
        let callers_memory = callers_memory.ok_or_else(|| {
            Error::harness(format!("{MOUNT_POINT} is neither cgroup v2 nor v1 with the memory controller"))
        })?;
        Ok(Self::V1 { hierarchies, callers_memory })
    }

    fn dirs(&self) -> Vec<&Path> {
        match self {
            Self::V1 { hierarchies, .. } => hierarchies.iter().map(|one| one.dir.as_path()).collect(),
            Self::V2 { dir } | Self::Scope { dir } => vec![dir],
        }
    }

    pub fn check_available(&self) -> Result<()> {
        if let Self::Scope { dir } = self {
            ScopeHolder::start(dir)?;
        }
        self.dirs().iter().filter_map(|dir| dir.parent()).try_for_each(|parent| {
            nix::unistd::access(parent, nix::unistd::AccessFlags::W_OK).context(parent.display())
        })
    }

    /// The caller moves into a scope, so that the sandbox does not end with the session or unit that started it.
    pub fn create(&self) -> Result<()> {
        if let Self::Scope { dir } = self {
            let _holder = ScopeHolder::start(dir)?;
            self.add_process(SERVERS, std::process::id())?;
        }
        for dir in self.dirs() {
            self.create_cgroup(dir)?;
            match self {
                Self::V2 { .. } | Self::Scope { .. } => delegate_controllers(dir)?,
                Self::V1 { .. } if dir.join("cpu.shares").exists() => {
                    files::write(dir.join("cpu.shares"), V1_CPU_SHARES)?;
                }
                Self::V1 { .. } => {}
            }
        }
        Ok(())
    }

    /// Makes the child cgroups of this name, and moves their first process there.
    pub fn add_process(&self, name: &str, pid: u32) -> Result<()> {
        for dir in self.dirs() {
            self.create_cgroup(&dir.join(name))?;
            files::write(dir.join(name).join("cgroup.procs"), pid.to_string())?;
        }
        Ok(())
    }

    fn create_cgroup(&self, dir: &Path) -> Result<()> {
        files::create_dir(dir)?;
        // A new v1 cpuset is empty, and takes no process like that.
        for setting in ["cpuset.cpus", "cpuset.mems"] {
            if matches!(self, Self::V1 { .. }) && dir.join(setting).exists() {
                files::write(dir.join(setting), files::read(dir.with_file_name(setting))?)?;
            }
        }
        Ok(())
    }

    /// A process that is frozen under v1 does not die, not even of SIGKILL.
    pub fn thaw(&self) -> Result<()> {
        let states = self.all()?.into_iter().map(|dir| dir.join("freezer.state"));
        for state in states.filter(|state| state.exists()) {
            // It fails if the cgroup has just been removed.
            let _ = files::write(state, "THAWED");
        }
        Ok(())
    }

    pub fn remove(&self) -> Result<()> {
        if let Self::Scope { dir } = self {
            // The supervisor cannot see the end of a scope that it is in.
            let scope = dir.file_name().unwrap_or_default().to_string_lossy();
            let is_inside = files::read("/proc/self/cgroup")?.contains(&*scope);
            let what = format!("systemd to remove {scope}");
            return wait::until(&what, REMOVE_TIMEOUT, || Ok(is_inside || !dir.exists()));
        }
        for dir in self.all()? {
            let removing = format!("removing the cgroup {}", dir.display());
            wait::until(&format!("the cgroup {} to empty", dir.display()), REMOVE_TIMEOUT, || {
                match std::fs::remove_dir(&dir) {
                    Err(error) if error.kind() == ErrorKind::ResourceBusy => Ok(false),
                    removed => removed.map(|()| true).context(&removing),
                }
            })?;
        }
        Ok(())
    }

    /// Every cgroup of the sandbox that exists, children first.
    fn all(&self) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        for dir in self.dirs() {
            if !dir.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX)) {
                bail!("{} is not a sandbox's cgroup, so it is left alone", dir.display());
            }
            let entries = walkdir::WalkDir::new(dir).contents_first(true).into_iter().flatten();
            found.extend(entries.filter(|entry| entry.file_type().is_dir()).map(|entry| entry.into_path()));
        }
        Ok(found)
    }
}

/// Lets the children of a v2 cgroup use every controller that it has.
pub fn delegate_controllers(dir: &Path) -> Result<()> {
    files::read(dir.join("cgroup.controllers"))?
        .split_whitespace()
        .try_for_each(|controller| files::write(dir.join("cgroup.subtree_control"), format!("+{controller}")))
}

/// The controllers and the directory that a line of `/proc/self/cgroup` stands for.
fn v1_directory<'a>(mounts: &[Mount], membership: &'a str) -> Option<(&'a str, PathBuf)> {
    let (controllers, path) = membership.split_once(':')?.1.split_once(':')?;
    let first = controllers.split(',').next()?;
    let mount =
        mounts.iter().find(|m| m.kind == "cgroup" && m.options.iter().any(|option| option == first))?;
    Some((controllers, directory(mount, path)?))
}

/// `None` if the mount does not reach the cgroup, as when it is another cgroup namespace's.
fn directory(mount: &Mount, cgroup: &str) -> Option<PathBuf> {
    let below = Path::new(cgroup).strip_prefix(&mount.root).ok()?;
    (!below.starts_with("..")).then(|| mount.point.join(below))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(mounts: &str, memberships: &str) -> Result<Cgroups> {
        Cgroups::locate(&files::parse_mounts(mounts.as_bytes()), memberships, None, "labrig-x")
    }

    #[test]
    fn v1_cgroups_go_below_the_callers_and_memory_is_left_alone() {
        let mounts = "1 0 0:1 / /sys/fs/cgroup rw - tmpfs tmpfs rw
2 1 0:2 /job /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct
3 1 0:3 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory
4 1 0:4 / /sys/fs/cgroup/systemd rw - cgroup cgroup rw,name=systemd
5 1 0:5 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw";
        let found = locate(mounts, "3:name=systemd:/\n2:memory:/job\n1:cpu,cpuacct:/job/step\n0::/\n");
        let cpu = Hierarchy {
            controllers: "cpu,cpuacct".into(),
            dir: "/sys/fs/cgroup/cpu,cpuacct/step/labrig-x".into(),
        };
        let callers_memory = "/sys/fs/cgroup/memory/job".into();
        assert_eq!(found, Ok(Cgroups::V1 { hierarchies: vec![cpu], callers_memory }));
    }

    #[test]
    fn a_v2_cgroup_goes_below_the_callers() {
        let mounts = "1 0 0:1 /box /sys/fs/cgroup rw - cgroup2 cgroup2 rw";
        assert_eq!(
            locate(mounts, "0::/box/job\n"),
            Ok(Cgroups::V2 { dir: "/sys/fs/cgroup/job/labrig-x".into() })
        );
        assert!(locate(mounts, "0::/elsewhere\n").is_err());
        assert!(locate(&mounts.replace("/box", "/"), "0::/../elsewhere\n").is_err());
    }

    #[test]
    fn under_systemd_it_is_a_scope() {
        let mounts = files::parse_mounts(b"1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw");
        let found = Cgroups::locate(&mounts, "0::/user.slice/a.scope\n", Some("/"), "labrig-x");
        assert_eq!(found, Ok(Cgroups::Scope { dir: "/sys/fs/cgroup/system.slice/labrig-x.scope".into() }));
    }

    #[test]
    fn a_machine_without_cgroups_is_refused() {
        assert!(locate("1 0 0:1 / / rw - ext4 /dev/vda rw", "0::/\n").is_err());
    }

    #[test]
    fn a_recorded_path_that_is_not_a_sandboxs_is_not_removed() {
        let dir = tempfile::tempdir().unwrap();
        assert!(Cgroups::V2 { dir: dir.path().to_owned() }.remove().is_err());
        assert!(dir.path().exists());
    }
}
