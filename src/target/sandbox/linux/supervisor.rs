//! The process that starts a sandbox's servers and stays their parent. They die with it, and it
//! removes the sandbox when the owner ends.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use tokio::net::TcpSocket;

use super::api::Api;
use super::control_plane::{API_SERVICE_ADDRESS, ControlPlane, INTERNAL_KUBECONFIG};
use super::pki::Credentials;
use super::process::{self, Identity};
use super::state::Node;
use super::state::{NodePlan, Plan, State};
use super::volumes::Provisioner;
use super::{files, namespaces, network, wait};
use crate::base::error::{Context, Result, bail};
use crate::target::sandbox::Sandbox;

pub const NAME: &str = "supervisor";
const WATCH_INTERVAL: Duration = Duration::from_millis(200);

pub fn spawn(state: &State) -> Result<Identity> {
    let mut command = process::labrig_sandbox(NAME);
    command.arg(state.dir()).current_dir("/");
    process::log_to(&mut command, &state.log(NAME))?;
    let mut child = process::detach(&mut command).spawn().context("starting the supervisor")?;
    let identity = state.record_process(NAME, child.id())?;
    process::release(&mut child)?;
    std::thread::spawn(move || child.wait());
    Ok(identity)
}

pub fn run(state_dir: &Path) -> Result<()> {
    process::wait_for_release()?;
    let state = State::at(state_dir)?;
    let plan = state.existing_plan()?;
    let mut supervisor = Supervisor { state: &state, plan: &plan, children: Vec::new() };
    let Err(failure) = supervisor.serve();
    // The logs stay for whoever asks why, until `down` or the owner's end.
    let stopped = state.mark_failed(&failure).and(state.stop());
    for (_, child) in &mut supervisor.children {
        let _ = child.try_wait();
    }
    let Some(owner) = &plan.owner else { return stopped };
    while owner.is_running() {
        std::thread::sleep(WATCH_INTERVAL);
    }
    state.lock_and_remove()
}

struct Supervisor<'a> {
    state: &'a State,
    plan: &'a Plan,
    children: Vec<(String, Child)>,
}

impl Supervisor<'_> {
    /// Returns only with the reason why the sandbox cannot go on.
    fn serve(&mut self) -> Result<Infallible> {
        let plan = self.plan;
        let (entrance, address, _reservation) = match &plan.for_nodes {
            Some(nodes) => {
                nodes.cgroups.create()?;
                (network::seal(&nodes.base.rootfs())?, network::API_ADDRESS, None)
            }
            None => {
                let (reservation, address) = reserve_port().context("reserving a port")?;
                (address, address, Some(reservation))
            }
        };
        let dir = self.state.dir();
        let credentials =
            Credentials::generate(dir, &[Ipv4Addr::LOCALHOST, network::GATEWAY, API_SERVICE_ADDRESS])?;
        credentials.write_kubeconfig(&Sandbox::at(dir.to_owned()).kubeconfig(), entrance)?;
        credentials.write_kubeconfig(&dir.join(INTERNAL_KUBECONFIG), address)?;

        let api = Api::new(address, &credentials)?;
        let control_plane = ControlPlane { state: self.state, plan, api_address: address };
        self.start("etcd", control_plane.etcd())?;
        self.wait_for("etcd", || control_plane.is_etcd_listening())?;
        self.start("kube-apiserver", control_plane.api_server()?)?;
        self.wait_for("kube-apiserver", || api.is_ready())?;
        self.start("kube-controller-manager", control_plane.controller_manager())?;
        self.start("kube-scheduler", control_plane.scheduler())?;
        if let Some(nodes) = &plan.for_nodes {
            self.start("coredns", control_plane.dns(nodes)?)?;
            Provisioner { api: api.clone(), dir: self.state.volumes() }.start()?;
            self.start_nodes(nodes, &api)?;
            self.wait_for("coredns", || api.resolves_names())?;
        }
        self.wait_for("kube-controller-manager", || api.admits_pods())?;

        self.state.mark_ready()?;
        loop {
            // Before the look at the API server, which could else end between the two and count as a failure.
            let checked = self.check();
            // As a kubelet does for a static pod. One that ends again before it is ready ends the sandbox.
            let has_ended = |(name, child): &mut (String, Child)| {
                name == "kube-apiserver" && child.try_wait().is_ok_and(|status| status.is_some())
            };
            if self.children.extract_if(.., has_ended).count() > 0 {
                self.start("kube-apiserver", control_plane.api_server()?)?;
                self.wait_for("kube-apiserver", || api.is_ready())?;
            } else {
                checked?;
            }
            std::thread::sleep(WATCH_INTERVAL);
        }
    }

    fn start_nodes(&mut self, nodes: &NodePlan, api: &Api) -> Result<()> {
        for node in self.plan.each_node() {
            self.start_node(node, nodes)?;
        }
        for node in self.plan.each_node() {
            self.wait_for(&node.to_string(), || api.takes_pods(node) && api.routes_services(node))?;
            node.load(self.state, &nodes.base, self.plan.step_timeout)?;
        }
        Ok(())
    }

    fn start_node(&mut self, node: Node, nodes: &NodePlan) -> Result<()> {
        let name = node.to_string();
        let mut command = process::labrig_sandbox("node-init");
        command.arg(self.state.dir()).arg(node.0.to_string());
        process::log_to(&mut command, &self.state.log(&name))?;
        let mut init = namespaces::spawn_as_init(namespaces::sealed(&mut command))?;
        self.state.record_process(&name, init.id())?;
        nodes.cgroups.add_process(&name, init.id())?;
        network::attach(&nodes.base.rootfs(), node, init.id())?;
        process::release(&mut init)?;
        self.children.push((name, init));
        Ok(())
    }

    fn start(&mut self, name: &str, mut command: Command) -> Result<()> {
        process::log_to(&mut command, &self.state.log(name))?;
        let child = process::die_with_parent(&mut command).spawn().context(format!("starting {name}"))?;
        self.state.record_process(name, child.id())?;
        self.children.push((name.to_owned(), child));
        Ok(())
    }

    fn wait_for(&mut self, process: &str, is_ready: impl Fn() -> bool) -> Result<()> {
        if !wait::within(self.plan.step_timeout, || self.check().map(|()| is_ready()))? {
            let log = files::tail(&self.state.log(process));
            let seconds = self.plan.step_timeout.as_secs();
            bail!(
                "{process} was not ready after {seconds} s; on a slow machine, raise LABRIG_SANDBOX_TIMEOUT\n{log}"
            );
        }
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        if self.plan.owner.as_ref().is_some_and(|owner| !owner.is_running()) {
            bail!("its owner ended");
        }
        for (name, child) in &mut self.children {
            if let Some(status) = child.try_wait().context(&name)? {
                bail!("{name} ended with {status}\n{}", files::tail(&self.state.log(name)));
            }
        }
        Ok(())
    }
}

/// A socket that is bound but does not listen keeps the kernel from handing its port to anyone else,
/// while the API server can still bind it by number.
fn reserve_port() -> std::io::Result<(TcpSocket, SocketAddr)> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let address = socket.local_addr()?;
    Ok((socket, address))
}
