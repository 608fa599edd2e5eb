//! OpenStack, through the `openstack` crate's session and its server actions. Its resource types lack hosts,
//! bindings and agents, and its lookups take an unknown id for a name, so answers are read as JSON.

mod catalog;
mod clouds;
mod config;
mod login;
mod quota;
mod resources;
mod yaml;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use openstack::session::Session;
use reqwest::Method;
use serde_json::Value;

pub use config::Source;
pub use resources::ResourceKind;

use catalog::Token;
use config::Config;

use crate::base::error::{Context, Error, Result, with_sources};
use crate::cluster::{Cluster, Tunnel};
use crate::event::secrets;
use crate::http_client;

const TIMEOUT: Duration = Duration::from_secs(60);

/// A service goes on using a token after it has answered, as Nova does for a boot.
const TOKEN_MARGIN: Duration = Duration::from_secs(600);

/// Has tags and a description at create, and the `host` of a server. Train and later serve it.
const COMPUTE_MICROVERSION: &str = "compute 2.79";

/// Train's latest. Without a version Placement knows no traits.
const PLACEMENT_MICROVERSION: &str = "placement 1.36";

#[derive(Clone, Copy, Debug, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Service {
    Compute,
    Network,
    Image,
    BlockStorage,
    Identity,
    Placement,
}

#[derive(Clone)]
pub struct Cloud(Arc<Connection>);

struct Connection {
    source: Source,
    config: Arc<Config>,
    client: reqwest::Client,
    proxy: Option<Tunnel>,
    session: tokio::sync::Mutex<LoggedIn>,
}

struct LoggedIn {
    session: Session,
    expires: Option<Timestamp>,
}

#[derive(Clone)]
pub struct Request<'a> {
    pub service: Service,
    pub method: Method,
    /// Each becomes one path segment, whatever it holds.
    pub path: Vec<&'a str>,
    pub query: Vec<(String, String)>,
    pub body: Option<&'a Value>,
}

impl<'a> Request<'a> {
    fn new(service: Service, method: Method, path: &[&'a str]) -> Self {
        Self { service, method, path: path.into(), query: Vec::new(), body: None }
    }
}

impl Cloud {
    /// `cluster` is needed for a Secret or a tunnel, and is not awaited otherwise.
    pub async fn connect(source: &Source, cluster: impl Future<Output = Result<Cluster>>) -> Result<Self> {
        let cluster = if source.needs_cluster() { Some(cluster.await?) } else { None };
        let config = Arc::new(Config::load(source, cluster.as_ref()).await?);
        let mut builder = http_client::builder(&http_client::parse_url(&config.auth_url)?, TIMEOUT)?;
        let proxy = match cluster.filter(|_| source.is_tunnelled()) {
            Some(cluster) => Some(cluster.service_proxy().await?),
            None => None,
        };
        if let Some(proxy) = &proxy {
            builder = builder
                .proxy(reqwest::Proxy::all(format!("socks5h://{}", proxy.address)).context("the tunnel")?);
        }
        let client = config.with_trust(builder)?.build().context("OpenStack's client")?;
        let session = log_in(&config, &client, proxy.as_ref()).await?.into();
        Ok(Self(Arc::new(Connection { source: source.clone(), config, client, proxy, session })))
    }

    pub fn source(&self) -> &Source {
        &self.0.source
    }

    pub fn auth_url(&self) -> &str {
        &self.0.config.auth_url
    }

    /// The answer's JSON, or `None` for a 404.
    pub async fn send(&self, request: &Request<'_>) -> Result<Option<Value>> {
        let what = format!("{} {:?} /{}", request.method, request.service, request.path.join("/"));
        let answer = self.attempt_logged_in(request).await?;
        match answer {
            Ok(response) => {
                Ok(Some(serde_json::from_slice(&response.bytes().await.context(what)?).unwrap_or_default()))
            }
            Err(error) if error.kind() == osauth::ErrorKind::ResourceNotFound => Ok(None),
            Err(error) => Err(blame(self.0.proxy.as_ref(), &error).within(what)),
        }
    }

    /// Whether the catalogue names it. A service that does not answer is there all the same.
    pub async fn has_service(&self, service: Service) -> Result<bool> {
        let answer = self.attempt_logged_in(&Request::new(service, Method::GET, &[])).await?;
        Ok(!answer.is_err_and(|error| error.kind() == osauth::ErrorKind::EndpointNotFound))
    }

    /// Logs in again where the token is about to expire, or has been revoked.
    async fn attempt_logged_in(
        &self,
        request: &Request<'_>,
    ) -> Result<Result<reqwest::Response, osauth::Error>> {
        let answer = call(&self.session(false).await?, &self.0.config, request).await;
        if !answer.as_ref().is_err_and(|error| error.kind() == osauth::ErrorKind::AuthenticationFailed) {
            return Ok(answer);
        }
        Ok(call(&self.session(true).await?, &self.0.config, request).await)
    }

    async fn session(&self, was_refused: bool) -> Result<Session> {
        let mut held = self.0.session.lock().await;
        if was_refused || held.expires.is_some_and(|end| end < Timestamp::now() + TOKEN_MARGIN) {
            *held = log_in(&self.0.config, &self.0.client, self.0.proxy.as_ref()).await?;
        }
        Ok(held.session.clone())
    }
}

async fn call(
    session: &Session,
    config: &Config,
    request: &Request<'_>,
) -> Result<reqwest::Response, osauth::Error> {
    let mut call = session
        .request(config.api(request.service), request.method.clone(), &request.path)
        .query(&request.query);
    match request.service {
        Service::Compute => call = call.header("OpenStack-API-Version", COMPUTE_MICROVERSION),
        Service::Placement => call = call.header("OpenStack-API-Version", PLACEMENT_MICROVERSION),
        _ => {}
    }
    match request.body {
        Some(body) => call.json(body).send().await,
        None => call.send().await,
    }
}

async fn log_in(config: &Arc<Config>, client: &reqwest::Client, proxy: Option<&Tunnel>) -> Result<LoggedIn> {
    let url = format!("{}/auth/tokens", login::identity_root(&config.auth_url)?);
    let request = client.post(url).json(&login::body(&config.options)?);
    // The crate's own conversion drops the cause, such as a certificate that is not trusted.
    let failed =
        |error: reqwest::Error| osauth::Error::new(osauth::ErrorKind::ProtocolError, with_sources(&error));
    let logged_in = async {
        let answer = osauth::client::check(request.send().await.map_err(failed)?).await?;
        let value = answer.headers().get("X-Subject-Token").and_then(|value| value.to_str().ok());
        let Some(value) = value.map(String::from) else {
            return Err(osauth::Error::new(osauth::ErrorKind::InvalidResponse, "the answer has no token"));
        };
        secrets::register(&value);
        let about = answer.json::<Value>().await.map_err(failed)?["token"].clone();
        let expires = about["expires_at"].as_str().and_then(|time| time.parse().ok());
        let token = Token { value, about, config: config.clone() };
        Ok(LoggedIn { session: Session::new_with_client(client.clone(), token).await?, expires })
    };
    logged_in.await.map_err(|error| {
        Error::harness(blame(proxy, &error)).within(format!("cannot log in at {}", config.auth_url))
    })
}

fn blame(proxy: Option<&Tunnel>, error: &osauth::Error) -> Error {
    proxy.and_then(Tunnel::failure).unwrap_or_else(|| quota::classified(error))
}
