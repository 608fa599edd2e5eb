//! The port check: a listener and a client on each node, and every port tried from every other node.

mod judge;
mod list;

use std::net::IpAddr;
use std::time::Duration;

use futures::future::try_join_all;
use sha2::{Digest, Sha256};

use judge::Host;
pub use judge::Report;
use list::Ports;

use super::variables::{self, Values, Variable};
use super::workload::{self, Workloads};
use crate::base::error::{Blame, Error, Result, Stop, bail};
use crate::base::text;
use crate::bundle;
use crate::cluster::{Cluster, DeleteOptions, Goal, LabelSelector, LogOptions, Subject};
use crate::event::{Check, Kind, Verdict};
use crate::fault::node_image;
use crate::manifest::Object;
use crate::readiness::pod::is_serving;
use crate::run::Scope;

pub const VARIABLES: &[Variable] = &[
    Variable::new("NODE_PORTS_TCP", "16514 49152-49215", "Ports and inclusive ranges, separated by spaces"),
    Variable::new("NODE_PORTS_NAMESPACE", "default", "The namespace of the port check's pods"),
    Variable::new("NODE_PORTS_IMAGE", "", "An image with bash and perl; empty means the node probe's"),
    Variable::new("NODE_PORTS_NODE_SELECTOR", "", "A label selector for the nodes; empty means all"),
    Variable::new("NODE_PORTS_CONNECT_TIMEOUT", "5", "Seconds for a connect"),
    Variable::new(
        "NODE_PORTS_BIND_TIMEOUT",
        "10",
        "Seconds for which a listener retries a port that is taken",
    ),
    Variable::new(
        "NODE_PORTS_POD_TIMEOUT",
        "120",
        "Seconds for pods to start, or for an earlier run's to go",
    ),
];

const CONNECTS_AT_ONCE: usize = 4000;
/// Each port takes a file, and a runtime's soft limit may be 1024.
const RUN_PERL: &str = r#"ulimit -n "$(ulimit -Hn)"; exec perl -e "$0" "$@""#;

/// Who may hold a port with good reason. Each is a namespace, a slash, and the pods' `app.kubernetes.io/name`.
#[derive(Clone, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Holders {
    libvirt: String,
    reservation: String,
}

pub struct PortCheck {
    holders: Option<Holders>,
    ports: Ports,
    namespace: String,
    image: Option<String>,
    selector: LabelSelector,
    connect_timeout: Duration,
    bind_timeout: Duration,
    pod_timeout: Duration,
}

impl PortCheck {
    pub fn new(values: &Values, holders: Option<Holders>) -> Result<Self> {
        Ok(Self {
            holders,
            ports: values.get("NODE_PORTS_TCP", Ports::parse)?,
            namespace: values.get("NODE_PORTS_NAMESPACE", variables::namespace)?,
            image: values.get("NODE_PORTS_IMAGE", variables::image)?,
            selector: values.get("NODE_PORTS_NODE_SELECTOR", variables::selector)?,
            connect_timeout: values.get("NODE_PORTS_CONNECT_TIMEOUT", variables::seconds)?,
            bind_timeout: values.get("NODE_PORTS_BIND_TIMEOUT", variables::seconds)?,
            pod_timeout: values.get("NODE_PORTS_POD_TIMEOUT", variables::seconds)?,
        })
    }

    /// Records a check for each pair. The ports are free again when this returns.
    pub fn run(&self, scope: &Scope, cluster: &Cluster) -> Result<Report> {
        let nodes = scope.block_on(workload::nodes(cluster, &self.selector))?;
        if nodes.len() < 2 {
            let selected =
                if self.selector.is_empty() { "the cluster has" } else { "NODE_PORTS_NODE_SELECTOR matches" };
            bail!("the port check needs at least two nodes, and {selected} {}", nodes.len());
        }
        let hosts = nodes.iter().map(host).collect::<Result<Vec<_>>>()?;
        scope.block_on(self.remove_earlier_pods(cluster))?;

        let pods = Workloads::begin(scope, cluster, &self.namespace);
        let report = self.measure(scope, cluster, &pods, &nodes, hosts).inspect(|report| {
            for pair in &report.pairs {
                let name = format!("ports {} -> {}", pair.from, pair.to);
                let verdict = if pair.is_open() { Verdict::Pass } else { Verdict::Fail };
                let detail = pair.line.split_once("): ").map_or("", |(_, states)| states).into();
                scope.events.emit(Kind::Checked(Check { name, verdict, detail }));
            }
            scope.events.emit(Kind::Output { text: report.render() });
        });
        let removal = scope.block_on(pods.remove());
        report.and_then(|report| removal.map(|()| report))
    }

    async fn remove_earlier_pods(&self, cluster: &Cluster) -> Result<()> {
        let earlier =
            Subject::pods(&self.namespace, LabelSelector::parse("app.kubernetes.io/name=lab-node-ports")?);
        let options = DeleteOptions { timeout: self.pod_timeout, ..DeleteOptions::default() };
        let removed = cluster.silent().delete(&earlier.into(), &options).await;
        let removed =
            removed.map_err(|error| not_the_labs(error, "cannot remove the pods of an earlier run"))?;
        if !removed.is_empty() {
            cluster.events().note(format!("removed {} of an earlier run", text::count(removed.len(), "pod")));
        }
        Ok(())
    }

    fn measure(
        &self,
        scope: &Scope,
        cluster: &Cluster,
        pods: &Workloads,
        nodes: &[Object],
        mut hosts: Vec<Host>,
    ) -> Result<Report> {
        let rounds = (self.ports.0.len() * (nodes.len() - 1)).div_ceil(CONNECTS_AT_ONCE) as u32;
        let client_wait = self.pod_timeout + self.connect_timeout * rounds;
        let lifetime = self.pod_timeout * 3 + self.bind_timeout + client_wait + Duration::from_secs(60);
        let seconds = |timeout: Duration| timeout.as_secs().to_string();

        let arguments = [seconds(self.bind_timeout), self.ports.to_string()];
        let listeners: Vec<_> =
            nodes.iter().map(|node| self.pod("listener", node, &arguments, lifetime)).collect();
        pods.create(scope, listeners.clone())?;
        let listening =
            try_join_all(listeners.iter().map(|pod| self.listener_log(cluster, pods, pod.name())));
        let listener_logs =
            scope.block_on(listening).map_err(|error| not_the_labs(error, "a listener did not start"))?;

        let clients = nodes.iter().map(|node| {
            let others = hosts.iter().filter(|host| host.name != node.name());
            let mut arguments =
                vec![seconds(self.connect_timeout), CONNECTS_AT_ONCE.to_string(), self.ports.to_string()];
            arguments.extend(others.map(|host| host.address.to_string()));
            self.pod("client", node, &arguments, lifetime)
        });
        let clients: Vec<_> = clients.collect();
        pods.create(scope, clients.clone())?;
        let client_logs = scope.block_on(try_join_all(
            clients.iter().map(|pod| client_log(cluster, pods, pod.name(), client_wait)),
        ))?;

        for ((host, listener_log), client_log) in hosts.iter_mut().zip(listener_logs).zip(client_logs) {
            (host.unbound, host.reached) = (judge::unbound(&listener_log), judge::reached(&client_log));
            if !host.unbound.is_empty() {
                scope.block_on(async {
                    if let Err(error) = look_for_holders(cluster, self.holders.as_ref(), host).await {
                        cluster
                            .events()
                            .warn(format!("cannot tell who holds the ports of {}: {error}", host.name));
                    }
                    Ok(())
                })?;
            }
        }
        Ok(Report::judge(&hosts, &self.ports))
    }

    fn pod(&self, role: &str, node: &Object, arguments: &[String], lifetime: Duration) -> Object {
        let mut pod = workload::template("port-check.yaml");
        pod["metadata"]["name"] =
            pod_name(if role == "listener" { "listen" } else { role }, node.name()).into();
        pod["metadata"]["labels"]["lab-node-ports/role"] = role.into();
        let mut command = vec!["bash", "-c", RUN_PERL, bundle::probe(&format!("port-{role}.pl"))];
        command.extend(arguments.iter().map(String::as_str));
        let image = node_image::image_for(node, self.image.as_deref());
        workload::place(&mut pod["spec"], node, &image, &command, lifetime);
        pod
    }

    /// Up to the line that says that it listens.
    async fn listener_log(&self, cluster: &Cluster, pods: &Workloads, name: &str) -> Result<String> {
        let pod = cluster.wait(&pods.pod(name)?, &Goal::Ready, self.pod_timeout).await?.remove(0);
        let waiting = cluster.events().waiting();
        waiting.show(format!("{name} to bind its ports"));
        let log = cluster.log_until(&pod, "listening", self.pod_timeout + self.bind_timeout).await?;
        match (log.is_complete, log.lines.join("\n")) {
            (true, text) => Ok(text),
            (false, text) => bail!("{} never logged `listening`\n{}", pod.id(), text::indent(&text)),
        }
    }
}

/// What a client has logged when it ends, or when the wait does. The rest has no result.
async fn client_log(cluster: &Cluster, pods: &Workloads, name: &str, timeout: Duration) -> Result<String> {
    let client = pods.pod(name)?;
    let succeeded = Goal::Field { path: "status.phase".into(), value: "Succeeded".into() };
    match cluster.wait(&client, &succeeded, timeout).await {
        Err(error) if error.is(Blame::Lab) => cluster.events().warn(error.message),
        waited => drop(waited?),
    }
    let log = async { cluster.logs(&cluster.get(&client).await?, &LogOptions::default()).await };
    Ok(log.await.inspect_err(|error| cluster.events().warn(&error.message)).unwrap_or_default())
}

async fn look_for_holders(cluster: &Cluster, holders: Option<&Holders>, host: &mut Host) -> Result<()> {
    let Some(Holders { libvirt, reservation }) = holders else { return Ok(()) };
    let node = host.name.clone();
    let on_node = async |pods: &str| {
        let (namespace, name) = pods.split_once('/').unwrap_or(("", pods));
        let mut pods =
            Subject::pods(namespace, LabelSelector::parse(&format!("app.kubernetes.io/name={name}"))?);
        pods.fields.insert("spec.nodeName".into(), node.as_str().into());
        cluster.list(&pods.into()).await
    };
    if host.unbound.contains_key(&judge::LIBVIRT_TLS_PORT) {
        host.runs_libvirt = on_node(libvirt).await?.iter().any(is_serving);
    }
    let options = LogOptions { container: Some("reserve".into()), ..LogOptions::default() };
    for reservation in on_node(reservation).await? {
        host.holders.extend(judge::holders(&cluster.logs(&reservation, &options).await?));
    }
    Ok(())
}

fn host(node: &Object) -> Result<Host> {
    let (name, addresses) = (node.name(), node.items("/status/addresses"));
    let first = addresses.iter().find(|address| address["type"] == "InternalIP");
    let Some(address) = first.and_then(|first| first["address"].as_str()) else {
        bail!("the node {name} has no InternalIP");
    };
    match address.parse() {
        Ok(IpAddr::V4(address)) => Ok(Host::new(name, address)),
        Ok(IpAddr::V6(_)) => {
            bail!("the first InternalIP of the node {name} is IPv6, and the listeners bind IPv4 only")
        }
        Err(_) => bail!("the first InternalIP of the node {name} is not an address: {address:?}"),
    }
}

/// A node's name may take all the room that a pod's has.
fn pod_name(role: &str, node: &str) -> String {
    let node = if node.len() > 200 { hex::encode(&Sha256::digest(node)[..8]) } else { node.into() };
    format!("lab-node-ports-{role}-{node}")
}

/// Only a port that is not open is the lab's failure. What keeps the check from running exits 2.
fn not_the_labs(error: Error, what: &str) -> Error {
    if error.is(Stop::Cancelled) { error } else { Error::harness(error.message).within(what) }
}
