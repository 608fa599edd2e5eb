//! A local port that leads to a Service or to pods. Each connection picks its pod anew, so the
//! tunnel outlives any one of them.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::{Cluster, Selection};
use crate::error::{Context, Error, Result, bail};
use crate::event::lock;
use crate::manifest::Object;
use crate::readiness::pod::is_serving;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TunnelOptions {
    /// Zero takes any free port.
    pub local_port: u16,
    /// Also take a pod that runs but is not ready, such as a sealed OpenBao.
    pub unready: bool,
}

/// Open until it is dropped.
pub struct Tunnel {
    pub address: SocketAddr,
    route: Arc<Route>,
    _listener: AbortOnDropHandle<()>,
}

struct Route {
    cluster: Cluster,
    target: Selection,
    port: u16,
    takes_unready: bool,
    failure: Mutex<Option<Error>>,
}

impl Cluster {
    /// For a Service, `port` is the Service's and not the container's.
    pub async fn tunnel(&self, target: &Selection, port: u16, options: &TunnelOptions) -> Result<Tunnel> {
        self.list_existing(target).await?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, options.local_port)).await;
        let listener = listener.context(format!("cannot listen on port {}", options.local_port))?;
        let address = listener.local_addr().context("the tunnel's address")?;
        let (cluster, target) = (self.clone(), target.clone());
        let route = Arc::new(Route {
            cluster,
            target,
            port,
            takes_unready: options.unready,
            failure: Mutex::default(),
        });
        let _listener = AbortOnDropHandle::new(tokio::spawn(serve(listener, route.clone())));
        Ok(Tunnel { address, route, _listener })
    }
}

impl Tunnel {
    /// Why the latest connection did not get through, if it did not. That is the harness's failure,
    /// and says nothing about the service.
    pub fn failure(&self) -> Option<Error> {
        lock(&self.route.failure).clone()
    }
}

async fn serve(listener: TcpListener, route: Arc<Route>) {
    let mut connections = JoinSet::new();
    while let Ok((mut local, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        let route = route.clone();
        connections.spawn(async move {
            lock(&route.failure).take();
            // The failure is recorded while `local` is still open, so that the client finds it.
            if let Err(error) = route.carry(&mut local).await {
                let error = Error::harness(format!("the tunnel to {} is broken: {error}", route.target));
                route.cluster.events.warn(&error.message);
                *lock(&route.failure) = Some(error);
            }
        });
    }
}

impl Route {
    async fn carry(&self, local: &mut TcpStream) -> Result<()> {
        let (pod, port) = self.pick().await?;
        let api = self.cluster.pod_api(&pod);
        let opened =
            async { api.portforward(pod.name(), &[port]).await.map_err(|error| self.cluster.explain(error)) };
        let mut forwarder = self.cluster.within_deadline(opened).await?;
        let mut remote = forwarder.take_stream(port).expect("the port was asked for");
        let refusal = forwarder.take_error(port).expect("the port was asked for");
        local.set_nodelay(true).ok();
        let refused = async {
            match refusal.await {
                Some(message) => message,
                None => std::future::pending().await,
            }
        };
        let carried = tokio::select! {
            biased;
            message = refused => Err(Error::harness(message)),
            // Either side may hang up at any time; that is theirs to judge.
            _ = tokio::io::copy_bidirectional(local, &mut remote) => Ok(()),
        };
        forwarder.abort();
        carried
    }

    async fn pick(&self) -> Result<(Object, u16)> {
        let is_usable = |pod: &Object| {
            is_serving(pod)
                || (self.takes_unready && !pod.is_deleting() && pod.text("/status/phase") == "Running")
        };
        let Some(pod) = self.cluster.pods_of(&self.target).await?.into_iter().find(is_usable) else {
            bail!("no pod is ready")
        };
        let targets = self.cluster.list(&self.target).await?;
        let port = match targets.iter().find(|target| target.is("", "Service")) {
            Some(service) => container_port(service, self.port, &pod)?,
            None => self.port,
        };
        Ok((pod, port))
    }
}

fn container_port(service: &Object, port: u16, pod: &Object) -> Result<u16> {
    let Some(entry) = service.items("/spec/ports").iter().find(|entry| entry["port"] == port) else {
        bail!("it has no port {port}")
    };
    let declared = pod.items("/spec/containers").iter().filter_map(|container| container["ports"].as_array());
    let number = match &entry["targetPort"] {
        Value::String(name) => {
            declared.flatten().find(|port| port["name"] == **name).map(|port| &port["containerPort"])
        }
        number => Some(number),
    };
    number
        .and_then(|number| u16::deserialize(number).ok())
        .ok_or_else(|| Error::harness(format!("{} has no port {}", pod.id(), entry["targetPort"])))
}
