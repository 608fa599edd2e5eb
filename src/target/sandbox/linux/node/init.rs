//! Process 1 of a node. It builds the node, keeps its daemons running and reaps orphans.

use std::fs::File;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::{Pid, sethostname};

use super::{Node, daemons, root};
use crate::base::error::{Context, Result, bail};
use crate::target::sandbox::platform::cgroups::{self, Cgroups};
use crate::target::sandbox::platform::control_plane::INTERNAL_KUBECONFIG;
use crate::target::sandbox::platform::state::State;
use crate::target::sandbox::platform::{files, network, process, wait};

/// A kubelet ends at once if containerd is not back yet.
const RESTART_PAUSE: Duration = Duration::from_secs(1);
/// A daemon that ends this often within the time is broken, and ends the node.
const FATAL_ENDINGS: usize = 3;
const ENDINGS_COUNT_FOR: Duration = Duration::from_secs(60);

pub fn run(state_dir: &Path, number: u8) -> Result<()> {
    if std::process::id() != 1 {
        bail!("node-init runs only as the first process of a sandbox's node");
    }
    process::wait_for_release()?;
    let node = Node(number);
    let state = State::at(state_dir)?;
    let plan = state.existing_plan()?;
    let node_plan = plan.node_plan()?;
    // The state directory is out of reach once the root has changed.
    let kubeconfig = files::read(state.dir().join(INTERNAL_KUBECONFIG))?;
    let ca = files::read(state.dir().join("ca.crt"))?;

    root::enter(node, node_plan, &plan.tools, &state)?;
    enter_cgroup_namespace(&node_plan.cgroups)?;
    take_name(node)?;
    network::configure_node(node, plan.each_node())?;
    daemons::install(daemons::KUBECONFIG, &kubeconfig)?;
    daemons::install(daemons::CA, &ca)?;
    // Opening a FIFO blocks until it has a writer.
    let _kernel_log = File::options().read(true).write(true).open("/dev/kmsg").context("/dev/kmsg")?;

    let mut running = Daemons::default();
    running.start(daemons::containerd(node, node_plan)?)?;
    wait::until("containerd", plan.step_timeout, || {
        running.reap(Some(WaitPidFlag::WNOHANG))?;
        Ok(UnixStream::connect(daemons::CONTAINERD_SOCKET).is_ok())
    })?;
    running.start(daemons::kubelet(node)?)?;
    running.start(daemons::kube_proxy())?;
    loop {
        running.reap(None)?;
    }
}

fn enter_cgroup_namespace(cgroups: &Cgroups) -> Result<()> {
    unshare(CloneFlags::CLONE_NEWCGROUP).context("making a cgroup namespace")?;
    if !matches!(cgroups, Cgroups::V1 { .. }) {
        // Containers get controllers only if the node's top cgroup has no process.
        let top = Path::new(cgroups::MOUNT_POINT);
        files::create_dir(top.join("init"))?;
        files::write(top.join("init/cgroup.procs"), "1")?;
        cgroups::delegate_controllers(top)?;
    }
    Ok(())
}

fn take_name(node: Node) -> Result<()> {
    sethostname(node.to_string()).context("setting the host name")?;
    files::write("/etc/hostname", format!("{node}\n"))?;
    files::write("/etc/hosts", format!("127.0.0.1 localhost\n{} {node}\n", node.address()))?;
    files::write("/etc/resolv.conf", "")?;
    files::write("/etc/machine-id", format!("{}\n", hex::encode(rand::random::<[u8; 16]>())))
}

#[derive(Default)]
struct Daemons(Vec<Daemon>);

struct Daemon {
    command: Command,
    pid: Pid,
    endings: Vec<Instant>,
}

impl Daemons {
    fn start(&mut self, mut command: Command) -> Result<()> {
        self.0.push(Daemon { pid: spawn(&mut command)?, command, endings: Vec::new() });
        Ok(())
    }

    /// Collects one process that has ended. A daemon is started again, as systemd does on a real node.
    fn reap(&mut self, flags: Option<WaitPidFlag>) -> Result<()> {
        let status = match waitpid(None, flags) {
            // The second is an orphan that died of a real-time signal, which nix cannot name.
            Err(Errno::EINTR | Errno::EINVAL) => return Ok(()),
            waited => waited.context("waiting for the daemons")?,
        };
        let Some(daemon) = self.0.iter_mut().find(|daemon| Some(daemon.pid) == status.pid()) else {
            return Ok(());
        };
        daemon.endings.retain(|ending| ending.elapsed() < ENDINGS_COUNT_FOR);
        daemon.endings.push(Instant::now());
        let name = daemon.command.get_program().display();
        if daemon.endings.len() >= FATAL_ENDINGS {
            bail!("{name} ended {FATAL_ENDINGS} times in {} s: {status:?}", ENDINGS_COUNT_FOR.as_secs());
        }
        eprintln!("{name} ended, and is started again: {status:?}");
        std::thread::sleep(RESTART_PAUSE);
        daemon.pid = spawn(&mut daemon.command)?;
        Ok(())
    }
}

/// The daemon writes to the node's log.
fn spawn(command: &mut Command) -> Result<Pid> {
    let starting = format!("starting {}", command.get_program().display());
    Ok(Pid::from_raw(command.stdin(Stdio::null()).spawn().context(starting)?.id().cast_signed()))
}
