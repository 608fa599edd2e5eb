//! The connections below kube's client. Its own run an exec plugin where no deadline reaches, and refuse
//! certificates that kubectl takes.

use std::sync::Arc;
use std::time::Duration;

use http::Uri;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use jiff::Timestamp;
use kube::client::{AuthError, Body, ConfigExt};
use rustls::ClientConfig;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt, service_fn};
use url::Url;

use super::FIRST_ANSWER;
use super::credentials::{Credentials, basic, user_in};
use super::kubeconfig::Context;
use crate::base::error::{Context as _, Result};

const KEEP_ALIVE: Duration = Duration::from_secs(30);

/// To the server or through its proxy, before the server's own TLS.
type Stream = MaybeHttpsStream<TokioIo<tokio::net::TcpStream>>;
type Dialer = BoxCloneSyncService<Uri, Stream, BoxError>;
type Pool = hyper_util::client::legacy::Client<TimeoutConnector<HttpsConnector<Dialer>>, Body>;

pub struct Transport {
    context: Arc<Context>,
    held: tokio::sync::Mutex<Option<Arc<Link>>>,
}

struct Link {
    credentials: Credentials,
    pool: Pool,
}

impl Transport {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, held: Default::default() }
    }

    /// Gets the credentials ahead of the first request, for an operation that has this long.
    pub async fn prepare(&self, timeout: Duration) -> Result<()> {
        self.link(timeout).await.map(drop)
    }

    pub fn into_client(self) -> Result<kube::Client> {
        let (context, transport) = (self.context.clone(), Arc::new(self));
        let send = service_fn(move |mut request: http::Request<Body>| {
            let transport = transport.clone();
            async move {
                let link = transport.link(Duration::MAX).await;
                let link = link.map_err(|error| kube::Error::Auth(AuthError::AuthExec(error.message)))?;
                if let Some(header) = &link.credentials.authorization {
                    request.headers_mut().insert(http::header::AUTHORIZATION, header.clone());
                }
                Ok::<_, BoxError>(link.pool.request(request).await?)
            }
        });
        let (user, mut config) = (context.user.fields.clone(), kube::Config::new(context.server.clone()));
        config.auth_info.auth_provider = context.auth_provider()?.cloned();
        config.auth_info.impersonate = user.as_user;
        config.auth_info.impersonate_uid = user.as_uid;
        config.auth_info.impersonate_groups = user.as_groups;
        config.auth_info.impersonate_user_extra = user.as_user_extra;
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(config.auth_layer().context("the auth-provider")?)
            .layer(config.extra_headers_layer().context("the user to act as")?)
            .service(send);
        Ok(kube::Client::new(service, context.namespace.clone()))
    }

    async fn link(&self, timeout: Duration) -> Result<Arc<Link>> {
        let mut held = self.held.lock().await;
        let is_current =
            |link: &&Arc<Link>| link.credentials.expires.is_none_or(|end| Timestamp::now() < end);
        if let Some(link) = held.as_ref().filter(is_current) {
            return Ok(link.clone());
        }
        let renewed = self.context.credentials(timeout).await.and_then(|credentials| {
            let pool = match held.as_ref().filter(|old| old.credentials.tls == credentials.tls) {
                Some(old) => old.pool.clone(),
                None => pool(&self.context, credentials.tls.config()?)?,
            };
            Ok(Arc::new(Link { credentials, pool }))
        });
        match (renewed, held.clone()) {
            // A file may be gone or half written, and what it held still be good.
            (Err(_), Some(old)) if self.context.plugin().is_none() => Ok(old),
            (renewed, _) => Ok(held.insert(renewed?).clone()),
        }
    }
}

fn pool(context: &Context, tls: ClientConfig) -> Result<Pool> {
    let mut secured = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();
    if let Some(name) = &context.cluster.fields.tls_server_name {
        let name = rustls::pki_types::ServerName::try_from(name.clone()).context("tls-server-name")?;
        secured = secured.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let dialer = dialer(context.proxy.as_ref(), tls)?;
    let mut connector = TimeoutConnector::new(secured.enable_http1().wrap_connector(dialer));
    connector.set_connect_timeout(Some(FIRST_ANSWER));
    let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
    Ok(builder.pool_timer(TokioTimer::new()).build(connector))
}

fn dialer(proxy: Option<&Url>, tls: ClientConfig) -> Result<Dialer> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEP_ALIVE));
    let Some(proxy) = proxy else { return Ok(boxed(tcp.map_response(Stream::Http))) };
    let (host, port) = (proxy.host_str().unwrap_or_default(), proxy.port_or_known_default().unwrap_or(1080));
    let address: Uri = format!("{}://{host}:{port}", proxy.scheme()).parse().context("the proxy")?;
    if proxy.scheme().starts_with("socks") {
        let mut socks = SocksV5::new(address, tcp);
        if let Some((user, password)) = user_in(proxy) {
            socks = socks.with_auth(user, password);
        }
        return Ok(boxed(socks.map_response(Stream::Http)));
    }
    let to_proxy = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1();
    let mut tunnel = Tunnel::new(address, to_proxy.wrap_connector(tcp));
    if let Some((user, password)) = user_in(proxy) {
        tunnel = tunnel.with_auth(basic(&user, &password)?);
    }
    Ok(boxed(tunnel))
}

fn boxed<S>(dialer: S) -> Dialer
where
    S: tower::Service<Uri, Response = Stream> + Clone + Send + Sync + 'static,
    S::Error: Into<BoxError>,
    S::Future: Send + 'static,
{
    Dialer::new(dialer.map_err(Into::into))
}
