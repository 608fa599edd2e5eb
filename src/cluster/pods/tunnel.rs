//! A local port that leads to a Service or to pods. Each connection picks its pod anew, so the
//! tunnel outlives any one of them.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::BoxFuture;
use futures::{Stream, StreamExt, stream};
use kube::api::Portforwarder;
use serde::Deserialize;
use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use crate::base::error::{Context, Error, Result, bail};
use crate::cluster::{Cluster, Selection};
use crate::event::{Events, lock};
use crate::manifest::Object;
use crate::readiness::pod::is_serving;

/// After a failed `accept`, as for want of file descriptors, which other connections give back.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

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
    failure: Arc<Mutex<Option<Error>>>,
    _listener: AbortOnDropHandle<()>,
}

#[derive(Clone)]
pub(in crate::cluster) struct Route {
    pub cluster: Cluster,
    pub target: Selection,
    pub port: u16,
    pub takes_unready: bool,
}

/// The way to one port of one pod, for one connection.
pub struct Passage {
    forwarder: Portforwarder,
    port: u16,
}

impl Cluster {
    /// It is the lab's failure if there is no such pod, or none that is ready.
    pub async fn passage(&self, target: &Selection, port: u16) -> Result<Passage> {
        Route { cluster: self.clone(), target: target.clone(), port, takes_unready: false }.open().await
    }

    /// For a Service, `port` is the Service's and not the container's.
    pub async fn tunnel(&self, target: &Selection, port: u16, options: &TunnelOptions) -> Result<Tunnel> {
        self.list_existing(target).await?;
        let route =
            Route { cluster: self.clone(), target: target.clone(), port, takes_unready: options.unready };
        // A pod that is not ready may well refuse connections, which is no news.
        let events = if options.unready { self.silent().events } else { self.events.clone() };
        Tunnel::listen((Ipv4Addr::LOCALHOST, options.local_port).into(), events, move |mut local| {
            let route = route.clone();
            Box::pin(async move { (route.carry(&mut local).await, local) })
        })
        .await
    }
}

impl Tunnel {
    /// Why the latest connection did not get through, if it did not. That is the harness's failure,
    /// and says nothing about the service.
    pub fn failure(&self) -> Option<Error> {
        lock(&self.failure).clone()
    }

    /// `carry` hands the connection back, so that a failure is recorded before the client sees it close.
    pub(in crate::cluster) async fn listen(
        address: SocketAddr,
        events: Events,
        carry: impl Fn(TcpStream) -> BoxFuture<'static, (Result<()>, TcpStream)> + Send + 'static,
    ) -> Result<Self> {
        let listener = TcpListener::bind(address).await.context(format!("cannot listen on {address}"))?;
        let address = listener.local_addr().context("the tunnel's address")?;
        let accepted = stream::poll_fn(move |context| {
            listener.poll_accept(context).map(|accepted| Some(accepted.map(|(local, _)| local)))
        });
        let failure = Arc::new(Mutex::new(None));
        let serving = tokio::spawn(serve(accepted, failure.clone(), events, carry));
        Ok(Self { address, failure, _listener: AbortOnDropHandle::new(serving) })
    }
}

async fn serve<Connection: Send + 'static>(
    mut accepted: impl Stream<Item = std::io::Result<Connection>> + Unpin,
    latest: Arc<Mutex<Option<Error>>>,
    events: Events,
    carry: impl Fn(Connection) -> BoxFuture<'static, (Result<()>, Connection)>,
) {
    let mut connections = JoinSet::new();
    while let Some(local) = accepted.next().await {
        while connections.try_join_next().is_some() {}
        let (before, latest, events) = (lock(&latest).take(), latest.clone(), events.clone());
        let record = move |error: Error| {
            if before.as_ref() != Some(&error) {
                events.warn(&error.message);
            }
            *lock(&latest) = Some(error);
        };
        match local.context("the tunnel cannot take a connection") {
            Ok(local) => {
                let carried = carry(local);
                connections.spawn(async move {
                    if let (Err(error), _still_open) = carried.await {
                        record(Error::harness(error));
                    }
                });
            }
            Err(error) => {
                record(error);
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

impl Passage {
    /// It is the lab's failure if the pod's node cannot connect to the port.
    pub async fn carry(mut self, local: &mut TcpStream) -> Result<()> {
        let mut remote = self.forwarder.take_stream(self.port).expect("the port was asked for");
        let refusal = self.forwarder.take_error(self.port).expect("the port was asked for");
        local.set_nodelay(true).ok();
        let refused = async {
            match refusal.await {
                Some(message) => message,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            message = refused => Err(Error::lab(message)),
            // Either side may hang up at any time; that is theirs to judge.
            _ = tokio::io::copy_bidirectional(local, &mut remote) => Ok(()),
        }
    }
}

impl Drop for Passage {
    fn drop(&mut self) {
        self.forwarder.abort();
    }
}

impl Route {
    pub async fn carry(&self, local: &mut TcpStream) -> Result<()> {
        let carried = async { self.open().await?.carry(local).await };
        carried
            .await
            .map_err(|error| Error::harness(error).within(format!("the tunnel to {} is broken", self.target)))
    }

    async fn open(&self) -> Result<Passage> {
        let (pod, port) = self.pick().await?;
        Ok(Passage { forwarder: self.cluster.forward_port(&pod, port).await?, port })
    }

    async fn pick(&self) -> Result<(Object, u16)> {
        let is_usable = |pod: &Object| {
            is_serving(pod)
                || (self.takes_unready && !pod.is_deleting() && pod.text("/status/phase") == "Running")
        };
        let Some(pod) = self.cluster.pods_of(&self.target).await?.into_iter().find(is_usable) else {
            return Err(Error::lab("no pod is ready"));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_failed_accept_is_recorded_and_the_next_connection_is_carried() {
        let (latest, carried) = (Arc::new(Mutex::new(None)), Mutex::new(Vec::new()));
        let refused = || Err(std::io::Error::other("too many open files"));
        let accepted = stream::iter([refused(), Ok(7), refused()]);
        serve(accepted, latest.clone(), Events::new(Vec::new()), |connection| {
            lock(&carried).push(connection);
            Box::pin(async move { (Ok(()), connection) })
        })
        .await;
        assert_eq!(*lock(&carried), [7]);
        assert!(lock(&latest).take().unwrap().message.contains("too many open files"));
    }
}
