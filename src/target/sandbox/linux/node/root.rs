//! A node's file system: the base image under a layer in memory. It exists only in the node's mount
//! namespace, so the machine sees none of its mounts and nothing is left when the node ends.

use std::os::unix::fs::symlink;
use std::path::Path;

use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::stat::{Mode, SFlag, makedev, mknod, umask};
use nix::unistd::{chdir, mkfifo, pivot_root};

use super::{IMAGE_STORE, Node};
use crate::base::error::{Context, Result};
use crate::target::sandbox::platform::cgroups::Cgroups;
use crate::target::sandbox::platform::state::{NodePlan, State};
use crate::target::sandbox::platform::{files, volumes};

const NONE: Option<&str> = None;

const DEVICES: [(&str, u64, u64); 7] = [
    ("null", 1, 3),
    ("zero", 1, 5),
    ("full", 1, 7),
    ("random", 1, 8),
    ("urandom", 1, 9),
    ("tty", 5, 0),
    ("net/tun", 10, 200),
];

const DEVICE_LINKS: [(&str, &str); 5] = [
    ("ptmx", "pts/ptmx"),
    ("fd", "/proc/self/fd"),
    ("stdin", "fd/0"),
    ("stdout", "fd/1"),
    ("stderr", "fd/2"),
];

/// The kubelet insists on these machine-wide values, so it is shown files that hold them.
const KERNEL_SETTINGS: [(&str, &str); 6] = [
    ("vm/overcommit_memory", "1"),
    ("vm/panic_on_oom", "0"),
    ("kernel/panic", "10"),
    ("kernel/panic_on_oops", "1"),
    ("kernel/keys/root_maxkeys", "1000000"),
    ("kernel/keys/root_maxbytes", "25000000"),
];

/// Builds the root and moves into it.
pub fn enter(node: Node, plan: &NodePlan, tools: &Path, state: &State) -> Result<()> {
    let scratch = &state.dir().join("node-root");
    umask(Mode::from_bits_truncate(0o022));
    mount_new("tmpfs", scratch, "mode=755")?;
    change_dir(scratch)?;
    // Overlay options cannot quote a path, so they get short relative ones.
    bind_read_only(&plan.base.rootfs(), "image")?;
    ["changes", "work"].iter().try_for_each(files::create_dir)?;
    mount_new("overlay", "root", "lowerdir=image,upperdir=changes,workdir=work")?;
    change_dir("root")?;

    // The kubelet measures /var/lib/kubelet, and containerd's overlays cannot be written to an overlay.
    for dir in ["run", "var/lib/containerd", "var/lib/kubelet", "var/log"] {
        mount_new("tmpfs", dir, "mode=755")?;
    }
    bind_read_only(tools, "usr/local/sbin")?;
    bind_read_only(&plan.base.store, IMAGE_STORE.trim_start_matches('/'))?;
    let volumes = volumes::ON_NODES.trim_start_matches('/');
    files::create_dir(volumes)?;
    bind(&state.volumes(), volumes)?;
    mount_devices()?;
    mount_proc()?;
    mount_sys(node, &plan.cgroups)?;

    pivot_root(".", ".").and_then(|()| umount2(".", MntFlags::MNT_DETACH)).context("changing the root")?;
    change_dir("/")?;
    // Pods propagate mounts to the node, but containerd's view of /sys differs from the kubelet's.
    set_flags("/", MsFlags::MS_REC | MsFlags::MS_SHARED)?;
    set_flags("/sys", MsFlags::MS_REC | MsFlags::MS_PRIVATE)
}

fn mount_devices() -> Result<()> {
    mount_new("tmpfs", "dev", "mode=755")?;
    mount_new("devpts", "dev/pts", "newinstance,ptmxmode=666")?;
    mount_new("tmpfs", "dev/shm", "mode=1777")?;
    files::create_dir("dev/net")?;
    let mask = umask(Mode::empty());
    for (name, major, minor) in DEVICES {
        let path = format!("dev/{name}");
        mknod(&*path, SFlag::S_IFCHR, Mode::from_bits_truncate(0o666), makedev(major, minor))
            .context(&path)?;
    }
    umask(mask);
    for (name, target) in DEVICE_LINKS {
        symlink(target, format!("dev/{name}")).context(format!("dev/{name}"))?;
    }
    // The kubelet must be able to open it, and has no business with the machine's kernel log.
    mkfifo("dev/kmsg", Mode::S_IRUSR | Mode::S_IWUSR).context("dev/kmsg")
}

fn mount_proc() -> Result<()> {
    mount_new("proc", "proc", "")?;
    files::create_dir("run/kernel-settings")?;
    for (setting, value) in KERNEL_SETTINGS {
        let file = Path::new("run/kernel-settings").join(setting.replace('/', "."));
        files::write(&file, value)?;
        bind(&file, &format!("proc/sys/{setting}"))?;
    }
    Ok(())
}

fn mount_sys(node: Node, cgroups: &Cgroups) -> Result<()> {
    mount_new("sysfs", "sys", "")?;
    make_read_only("sys")?;
    match cgroups {
        Cgroups::V2 { dir } | Cgroups::Scope { dir } => bind(&dir.join(node.to_string()), "sys/fs/cgroup"),
        Cgroups::V1 { hierarchies, callers_memory } => {
            mount_new("tmpfs", "sys/fs/cgroup", "mode=755")?;
            for hierarchy in hierarchies {
                let point = format!("sys/fs/cgroup/{}", hierarchy.controllers);
                files::create_dir(&point)?;
                bind(&hierarchy.dir.join(node.to_string()), &point)?;
            }
            bind_read_only(callers_memory, "sys/fs/cgroup/memory")
        }
    }
}

fn mount_new(kind: &str, point: impl AsRef<Path>, options: &str) -> Result<()> {
    let point = point.as_ref();
    files::create_dir(point)?;
    mount(Some(kind), point, Some(kind), MsFlags::empty(), Some(options))
        .context(format!("mounting {kind} on {}", point.display()))
}

fn bind(source: &Path, point: &str) -> Result<()> {
    mount(Some(source), point, NONE, MsFlags::MS_BIND, NONE).context(format!("binding {}", source.display()))
}

fn bind_read_only(source: &Path, point: &str) -> Result<()> {
    files::create_dir(point)?;
    bind(source, point)?;
    make_read_only(point)
}

fn make_read_only(point: &str) -> Result<()> {
    set_flags(point, MsFlags::MS_BIND | MsFlags::MS_REMOUNT | MsFlags::MS_RDONLY)
}

fn set_flags(point: &str, flags: MsFlags) -> Result<()> {
    mount(NONE, point, NONE, flags, NONE).context(format!("changing the mount {point}"))
}

fn change_dir(dir: impl AsRef<Path>) -> Result<()> {
    chdir(dir.as_ref()).context(format!("entering {}", dir.as_ref().display()))
}
