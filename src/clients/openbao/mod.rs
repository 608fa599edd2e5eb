//! OpenBao's HTTP API, over one mutually authenticated connection through a tunnel.
//! Tokens, shares and values travel in headers and bodies only, never as arguments.

mod init;

use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::BackoffBuilder;
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

pub use init::{InitOptions, KeyStore};

use crate::base::error::{Context, Error, Result, with_sources};
use crate::base::retry;
use crate::base::text;
use crate::cluster::{Cluster, Selection, Tunnel, TunnelOptions};
use crate::event::{Events, Kind, secrets};
use crate::http_client;
use crate::manifest::Object;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

pub struct Options {
    pub port: u16,
    /// A name in the server's certificate.
    pub server_name: String,
    /// For how long a server that is starting, or electing its leader, is asked again.
    pub patience: Duration,
}

#[derive(Clone)]
pub struct OpenBao {
    client: reqwest::Client,
    base: Url,
    tunnel: Arc<Tunnel>,
    token: Option<String>,
    patience: Duration,
    events: Events,
    is_dry_run: bool,
}

struct Reply {
    code: u16,
    body: Value,
}

impl OpenBao {
    /// `client_secret` holds `tls.crt`, `tls.key` and `ca.crt`, as cert-manager writes them.
    pub async fn connect(
        cluster: &Cluster,
        pod: &Selection,
        client_secret: &Object,
        options: &Options,
    ) -> Result<Self> {
        // A sealed server's pod is never ready.
        let tunnel =
            cluster.tunnel(pod, options.port, &TunnelOptions { unready: true, local_port: 0 }).await?;
        let base = http_client::parse_url(&format!(
            "https://{}:{}/v1/",
            options.server_name,
            tunnel.address.port()
        ))?;
        let [certificate, key, authority] =
            ["tls.crt", "tls.key", "ca.crt"].map(|key| client_secret.secret_value(key));
        let identity = reqwest::Identity::from_pem(format!("{}\n{}", certificate?, key?).as_bytes());
        let mut builder = http_client::builder(&base, REQUEST_TIMEOUT)?
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .resolve(&options.server_name, tunnel.address)
            .tls_built_in_root_certs(false)
            .identity(identity.context(client_secret.id())?);
        builder = http_client::trusting(builder, &authority?).context(client_secret.id())?;
        let (client, tunnel) = (builder.build().context("OpenBao's client")?, Arc::new(tunnel));
        let (events, is_dry_run) = (cluster.events().clone(), cluster.is_dry_run());
        Ok(Self { client, base, tunnel, token: None, patience: options.patience, events, is_dry_run })
    }

    pub fn with_token(&self, token: &str) -> Self {
        secrets::register(token);
        Self { token: Some(token.trim().into()), ..self.clone() }
    }

    pub fn reporting_to(self, events: Events) -> Self {
        Self { events, ..self }
    }

    pub async fn seal_status(&self) -> Result<Value> {
        self.send(Method::GET, "sys/seal-status", None).await?.successful("sys/seal-status")
    }

    /// The `data` at a path. `None` only where the server says that there is none.
    pub async fn read(&self, path: &str) -> Result<Option<Value>> {
        let reply = self.send(Method::GET, path, None).await?;
        // A 404 with an error is a missing mount, which says nothing about the value.
        if reply.code == 404 && reply.errors().is_empty() {
            return Ok(None);
        }
        let data = reply.successful(path)?["data"].take();
        secrets::register_entries(&data["data"]);
        Ok(Some(data))
    }

    pub async fn write(&self, path: &str, body: &Value) -> Result<()> {
        body["password"].as_str().into_iter().for_each(secrets::register);
        if self.may_write(format!("write {path} in OpenBao")) {
            self.send(Method::POST, path, Some(body)).await?.successful(path)?;
        }
        Ok(())
    }

    /// Writes a KV version 2 secret unless the path has ever held one. The server decides that, by
    /// check-and-set, so no race and no retry can overwrite a seed. Returns whether it was written.
    pub async fn seed(&self, mount: &str, path: &str, values: &Value) -> Result<bool> {
        secrets::register_entries(values);
        let exists = self
            .read(&format!("{mount}/metadata/{path}"))
            .await?
            .is_some_and(|known| known["current_version"] != 0);
        if exists || !self.may_write(format!("seed {mount}/{path} in OpenBao")) {
            return Ok(false);
        }
        let path = format!("{mount}/data/{path}");
        let reply =
            self.send(Method::POST, &path, Some(&json!({"options": {"cas": 0}, "data": values}))).await?;
        if reply.code == 400 && reply.errors().contains("check-and-set") {
            return Ok(false);
        }
        reply.successful(&path).map(|_| true)
    }

    fn may_write(&self, step: String) -> bool {
        if self.is_dry_run {
            self.events.emit(Kind::Listed { step });
        }
        !self.is_dry_run
    }

    /// For requests that are safe to repeat.
    async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply> {
        let (deadline, waiting) = (Instant::now() + self.patience, self.events.waiting());
        let mut pauses = retry::pauses().build();
        loop {
            let reply = self.send_once(method.clone(), path, body).await;
            let obstacle = match &reply {
                Ok(reply) if !reply.is_transient() => None,
                Ok(reply) => Some(reply.errors()),
                Err(error) => Some(error.message.clone()),
            };
            match obstacle.filter(|_| Instant::now() < deadline && !self.is_dry_run) {
                Some(obstacle) => waiting.show(format!("OpenBao: {obstacle}")),
                None => return reply,
            }
            tokio::time::sleep(pauses.next().unwrap_or_default()).await;
        }
    }

    async fn send_once(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply> {
        let mut url = self.base.clone();
        url.path_segments_mut()
            .expect("an https URL has a path")
            .pop_if_empty()
            .extend(path.trim_matches('/').split('/'));
        let mut request = self.client.request(method, url);
        if let Some(token) = &self.token {
            request = request.header("X-Vault-Token", token);
        }
        if path == "sys/init" {
            request = request.timeout(init::INIT_TIMEOUT);
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let exchange = async {
            let response = request.send().await?;
            reqwest::Result::Ok((response.status().as_u16(), response.bytes().await?))
        };
        match exchange.await {
            Ok((code, body)) => Ok(Reply { code, body: serde_json::from_slice(&body).unwrap_or_default() }),
            Err(error) => Err(self.tunnel.failure().unwrap_or_else(|| {
                Error::lab(format!("OpenBao does not answer: {}", with_sources(&error.without_url())))
            })),
        }
    }
}

impl Reply {
    fn errors(&self) -> String {
        let errors = self.body["errors"].as_array().into_iter().flatten().filter_map(Value::as_str);
        errors.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    }

    /// No leader yet, or a new KV mount that is still setting itself up. Being sealed does not pass by itself.
    fn is_transient(&self) -> bool {
        let errors = self.errors();
        !errors.contains("is sealed")
            && (matches!(self.code, 412 | 429 | 500..)
                || errors.contains("pgrading from non-versioned")
                || errors.contains("Waiting for the primary to upgrade"))
    }

    fn successful(self, path: &str) -> Result<Value> {
        match self.code {
            200..300 => Ok(self.body),
            code => Err(Error::lab(format!(
                "OpenBao answered {code} for {path}: {}",
                text::first_line(&self.errors())
            ))),
        }
    }
}
