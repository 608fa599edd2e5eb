//! A local SOCKS5 proxy into the cluster, for clients that learn their addresses from a catalogue.
//! A Service is addressed as it would be from a pod: by its DNS name or its cluster IP.

use std::net::{Ipv4Addr, SocketAddr};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::tunnel::{Route, Tunnel};
use crate::base::error::{Context, Result, bail};
use crate::cluster::{Cluster, KindName, Scope, Selection, Subject};

const VERSION: u8 = 5;

impl Cluster {
    /// It leads to Services and nowhere else.
    pub async fn service_proxy(&self) -> Result<Tunnel> {
        let cluster = self.clone();
        Tunnel::listen(SocketAddr::from((Ipv4Addr::LOCALHOST, 0)), self.events.clone(), move |mut local| {
            let cluster = cluster.clone();
            Box::pin(async move {
                let carried = async {
                    let (host, port) = handshake(&mut local).await.context("the proxy's client")?;
                    let target = cluster.service_at(&host).await?;
                    Route { cluster, target, port, takes_unready: false }.carry(&mut local).await
                };
                (carried.await, local)
            })
        })
        .await
    }

    async fn service_at(&self, host: &str) -> Result<Selection> {
        let services = KindName::exact("", "Service");
        Ok(match host.split('.').collect::<Vec<_>>()[..] {
            _ if host.parse::<Ipv4Addr>().is_ok() => Subject {
                fields: [("spec.clusterIP".into(), host.into())].into(),
                ..Subject::every(services, Scope::All)
            }
            .into(),
            [name, namespace] | [name, namespace, "svc", ..] => {
                Subject::named(services, Scope::of(namespace), name).into()
            }
            _ => bail!("{host} is not a Service of the cluster, so no tunnel leads there"),
        })
    }
}

/// RFC 1928, without authentication. Returns the host and port that the client wants.
async fn handshake(client: &mut TcpStream) -> std::io::Result<(String, u16)> {
    async fn counted(client: &mut TcpStream) -> std::io::Result<Vec<u8>> {
        let mut bytes = vec![0; client.read_u8().await?.into()];
        client.read_exact(&mut bytes).await.map(|_| bytes)
    }
    let _version = client.read_u8().await?;
    let _methods = counted(client).await?;
    client.write_all(&[VERSION, 0]).await?;
    let host = match client.read_u32().await?.to_be_bytes() {
        [VERSION, 1, 0, 1] => Ipv4Addr::from(client.read_u32().await?).to_string(),
        [VERSION, 1, 0, 3] => String::from_utf8_lossy(&counted(client).await?).into(),
        _ => return Err(std::io::ErrorKind::Unsupported.into()),
    };
    let port = client.read_u16().await?;
    client.write_all(&[VERSION, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    Ok((host, port))
}
