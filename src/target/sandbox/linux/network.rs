//! The sealed network of a sandbox with nodes: a bridge with no link or route to the machine. The only
//! way in is a socket that was opened before sealing and is relayed to the API server.

use std::io::Write;
use std::net::{Ipv4Addr, Shutdown, SocketAddr, SocketAddrV4, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::sched::{CloneFlags, unshare};

use super::state::Node;
use super::{files, namespaces};
use crate::base::error::{Context, Result, bail};

/// From the range for benchmarks (RFC 2544), which no real network uses.
pub const GATEWAY: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
pub const API_ADDRESS: SocketAddr = SocketAddr::V4(SocketAddrV4::new(GATEWAY, 6443));
pub const DNS_ADDRESS: SocketAddr = SocketAddr::V4(SocketAddrV4::new(GATEWAY, 53));
pub const CLUSTER_DOMAIN: &str = "cluster.local";
pub const POD_CIDR: &str = "10.244.0.0/16";

/// Moves this thread, and all that it starts later, to a new network. Returns the address at which the
/// machine reaches the API server. `root` is where the `ip` program comes from.
pub fn seal(root: &Path) -> Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context("listening on loopback")?;
    let entrance = listener.local_addr().context("listening on loopback")?;
    unshare(CloneFlags::CLONE_NEWNET).context("making a network namespace")?;
    // A bridge without an address of its own changes it as ports come and go.
    let commands = format!(
        "link set lo up
        link add br0 address 02:00:00:00:00:01 type bridge
        address add {GATEWAY}/24 dev br0
        link set br0 up
        link add br1 up type bridge"
    );
    ip(root, &commands)?;
    // With no route out, this makes a packet for the outside fail at once, not time out.
    enable_forwarding()?;
    let bridge_filter = Path::new("/proc/sys/net/bridge/bridge-nf-call-iptables");
    if bridge_filter.exists() {
        files::write(bridge_filter, "0")?;
    }
    std::thread::spawn(move || serve(&listener));
    Ok(entrance)
}

/// Gives the network namespace of `pid` an `eth0` on the bridge, and an `eth1` on another that no address uses.
pub fn attach(root: &Path, node: Node, pid: u32) -> Result<()> {
    let commands = format!(
        "link add {node} type veth peer name eth0 netns {pid}
        link set {node} master br0 up
        link add {node}-spare type veth peer name eth1 netns {pid}
        link set {node}-spare master br1 up
        route add {} via {}",
        node.pod_cidr(),
        node.address()
    );
    ip(root, &commands)
}

/// Runs on the node.
pub fn configure_node(node: Node, all: impl Iterator<Item = Node>) -> Result<()> {
    let mut commands = vec![
        "link set lo up".to_owned(),
        format!("address add {}/24 dev eth0", node.address()),
        "link set eth0 up".to_owned(),
        format!("route add default via {GATEWAY}"),
    ];
    let others = all.filter(|other| *other != node);
    commands.extend(others.map(|other| format!("route add {} via {}", other.pod_cidr(), other.address())));
    ip(Path::new("/"), &commands.join("\n"))?;
    // For this node's namespace only. A connection could else take a migration port before that is reserved.
    files::write("/proc/sys/net/ipv4/ip_local_port_range", "32768 49151")?;
    enable_forwarding()
}

/// Holds for the caller's network namespace only.
fn enable_forwarding() -> Result<()> {
    files::write("/proc/sys/net/ipv4/ip_forward", "1")
}

fn ip(root: &Path, commands: &str) -> Result<()> {
    let mut command = Command::new("ip");
    command.args(["-batch", "-"]).env("PATH", files::PATH).stdin(Stdio::piped()).stderr(Stdio::piped());
    namespaces::with_root(&mut command, root)?;
    let child = command.spawn().context("running ip")?;
    if let Some(mut stdin) = child.stdin.as_ref() {
        writeln!(stdin, "{commands}").context("running ip")?;
    }
    let output = child.wait_with_output().context("running ip")?;
    if !output.status.success() {
        bail!("setting up the network: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(())
}

fn serve(listener: &TcpListener) {
    for client in listener.incoming() {
        match client {
            // A failed relay shows at the client, as a closed connection.
            Ok(client) => drop(std::thread::spawn(move || relay(&client))),
            // Out of descriptors, until some connection ends.
            Err(_) => std::thread::sleep(Duration::from_millis(100)),
        }
    }
}

fn relay(client: &TcpStream) -> std::io::Result<()> {
    let server = TcpStream::connect(API_ADDRESS)?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    std::thread::scope(|scope| {
        scope.spawn(|| forward(client, &server));
        forward(&server, client);
    });
    Ok(())
}

fn forward(mut from: &TcpStream, mut to: &TcpStream) {
    let copied = std::io::copy(&mut from, &mut to);
    let _ = to.shutdown(if copied.is_ok() { Shutdown::Write } else { Shutdown::Both });
}
