//! Whether this machine can run nodes, found by trying what a node does, and what to run if it cannot.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;

use nix::errno::Errno;
use nix::libc;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::stat::{Mode, SFlag, makedev, mknod};
use nix::unistd::{chdir, geteuid, mkdir};

use super::cgroups::Cgroups;
use super::namespaces;
use crate::base::error::{Error, Result};

const PRIVILEGED: &str = "run it on the machine itself, or in a privileged container that is not rootless";
const FULL_KERNEL: &str =
    "run it on a kernel that has this, such as Debian's or Ubuntu's, with its modules installed";

/// It downloads nothing and leaves nothing.
pub fn can_run_nodes() -> Result<()> {
    if !geteuid().is_root() {
        let program = std::env::current_exe().unwrap_or_else(|_| "labrig".into());
        return Err(obstacle("root", &format!("run it again as `sudo {} ...`", program.display())));
    }
    if which::which("apt-get").is_err() {
        let way_out = "run it on Debian or Ubuntu, which may be a virtual machine or a privileged container";
        return Err(obstacle("apt-get, to build their image", way_out));
    }
    // The thread's namespaces end with it, and so does all that it makes in them.
    std::thread::spawn(try_the_kernel).join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    let cgroups = Cgroups::choose().and_then(|cgroups| cgroups.check_available());
    cgroups.map_err(|error| obstacle(&format!("to make cgroups: {error}"), PRIVILEGED))
}

fn obstacle(need: &str, way_out: &str) -> Error {
    Error::harness(format!(
        "sandbox nodes need {need}\n{way_out}; or do without nodes: `labrig sandbox up --nodes 0` starts a control plane alone"
    ))
}

fn try_the_kernel() -> Result<()> {
    let require = |need: &str, tried: nix::Result<()>| {
        tried.map_err(|errno| {
            let is_forbidden = matches!(errno, Errno::EPERM | Errno::EACCES);
            obstacle(
                &format!("{need}: {}", errno.desc()),
                if is_forbidden { PRIVILEGED } else { FULL_KERNEL },
            )
        })
    };
    let others = CloneFlags::CLONE_NEWCGROUP | CloneFlags::CLONE_NEWPID;
    let unshared = unshare(namespaces::SEALED | others).and_then(|()| namespaces::unshare_mounts());
    require("to make namespaces and mounts", unshared.and_then(|()| enter_scratch_directory()))?;
    require("to make device files", mknod("null", SFlag::S_IFCHR, Mode::empty(), makedev(1, 3)))?;
    require("the overlay file system", mount_overlay())?;
    require("bridges", add_link("bridge"))?;
    require("veth links", add_link("veth"))?;
    require("nftables", ask_nftables())
}

fn enter_scratch_directory() -> nix::Result<()> {
    mount(Some("tmpfs"), "/sys", Some("tmpfs"), MsFlags::empty(), None::<&str>)?;
    chdir("/sys")
}

fn mount_overlay() -> nix::Result<()> {
    ["lower", "upper", "work", "root"].into_iter().try_for_each(|dir| mkdir(dir, Mode::S_IRWXU))?;
    let layers = "lowerdir=lower,upperdir=upper,workdir=work";
    mount(Some("overlay"), "root", Some("overlay"), MsFlags::empty(), Some(layers))
}

/// What `ip link add type KIND` asks for. `ip` itself comes with the image.
fn add_link(kind: &str) -> nix::Result<()> {
    let attribute = |name: u16, value: &[u8]| {
        let mut bytes = [&(4 + value.len() as u16).to_ne_bytes(), &name.to_ne_bytes(), value].concat();
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        bytes
    };
    let unnamed_link = vec![0; 16];
    let info = attribute(libc::IFLA_LINKINFO, &attribute(libc::IFLA_INFO_KIND, kind.as_bytes()));
    netlink(libc::NETLINK_ROUTE, libc::RTM_NEWLINK, libc::NLM_F_CREATE, &[unnamed_link, info].concat())
}

fn ask_nftables() -> nix::Result<()> {
    let generation = (libc::NFNL_SUBSYS_NFTABLES << 8) | libc::NFT_MSG_GETGEN;
    netlink(libc::NETLINK_NETFILTER, generation as u16, 0, &[0; 4])
}

/// One request to the kernel, which loads the module that it takes.
fn netlink(protocol: i32, kind: u16, flags: i32, body: &[u8]) -> nix::Result<()> {
    const HEADER: usize = size_of::<libc::nlmsghdr>();
    // SAFETY: the descriptor is new, so the file is its only owner.
    let mut socket = unsafe {
        let opened = libc::socket(libc::AF_NETLINK, libc::SOCK_RAW | libc::SOCK_CLOEXEC, protocol);
        File::from_raw_fd(Errno::result(opened)?)
    };
    let (length, flags) =
        ((HEADER + body.len()) as u32, (flags | libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16);
    let request =
        [&length.to_ne_bytes()[..], &kind.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8], body].concat();
    let mut reply = [0; HEADER + 4];
    socket.write_all(&request).and_then(|()| socket.read_exact(&mut reply)).map_err(|_| Errno::last())?;
    let [_, _, _, _, kind_0, kind_1, .., code_0, code_1, code_2, code_3] = reply;
    let is_status = i32::from(u16::from_ne_bytes([kind_0, kind_1])) == libc::NLMSG_ERROR;
    match i32::from_ne_bytes([code_0, code_1, code_2, code_3]) {
        code if is_status && code != 0 => Err(Errno::from_raw(-code)),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_of_link_that_the_kernel_lacks_is_an_error() {
        let tried = std::thread::spawn(|| unshare(CloneFlags::CLONE_NEWNET).map(|()| add_link("absent")));
        match tried.join().unwrap() {
            Ok(added) => assert_eq!(added, Err(Errno::EOPNOTSUPP)),
            Err(_) => std::io::stderr().write_all(b"SKIPPED: making a link needs root\n").unwrap(),
        }
    }
}
