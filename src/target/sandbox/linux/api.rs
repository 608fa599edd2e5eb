//! The supervisor's requests to the servers that it starts.

use std::io::{BufRead, BufReader};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use k8s_openapi::api::core::v1;
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::{Method, StatusCode};
use serde_json::Value;

use super::network;
use super::pki::Credentials;
use super::state::Node;
use crate::base::error::{Context, Result, bail};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const WATCH_LENGTH: Duration = Duration::from_secs(60);

/// The answer to each question is "no" for as long as the server does not respond.
#[derive(Clone)]
pub struct Api {
    client: Client,
    address: SocketAddr,
    token: String,
}

impl Api {
    pub fn new(address: SocketAddr, credentials: &Credentials) -> Result<Self> {
        let client = Client::builder()
            .no_proxy()
            .tls_built_in_root_certs(false)
            .add_root_certificate(
                reqwest::Certificate::from_pem(credentials.ca_pem.as_bytes()).context("CA")?,
            )
            .timeout(Duration::from_secs(5))
            .build()
            .context("HTTP client")?;
        Ok(Self { client, address, token: credentials.token.clone() })
    }

    pub fn is_ready(&self) -> bool {
        self.get("/readyz").is_some()
    }

    /// No pod is admitted before the controllers have made the default service account.
    pub fn admits_pods(&self) -> bool {
        self.get("/api/v1/namespaces/default/serviceaccounts/default").is_some()
    }

    /// Whether the node is Ready and has lost the taints that it starts with.
    pub fn takes_pods(&self, node: Node) -> bool {
        let object = self.get(&format!("/api/v1/nodes/{node}")).and_then(|response| response.json().ok());
        let Some(v1::Node { spec: Some(spec), status: Some(status), .. }) = object else { return false };
        let mut conditions = status.conditions.iter().flatten();
        conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
            && spec.taints.is_none_or(|taints| taints.is_empty())
    }

    pub fn routes_services(&self, node: Node) -> bool {
        let kube_proxy = self.client.get(format!("http://{}:10256/healthz", node.address()));
        kube_proxy.send().and_then(Response::error_for_status).is_ok()
    }

    pub fn resolves_names(&self) -> bool {
        TcpStream::connect(network::DNS_ADDRESS).is_ok()
    }

    pub fn read(&self, path: &str) -> Result<Value> {
        self.request(Method::GET, path)
            .send()
            .and_then(Response::error_for_status)
            .and_then(Response::json)
            .context(path)
    }

    /// One that exists already is left as it is.
    pub fn create(&self, collection: &str, object: &Value) -> Result<()> {
        change(self.request(Method::POST, collection).json(object), StatusCode::CONFLICT)
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        change(self.request(Method::DELETE, path), StatusCode::NOT_FOUND)
    }

    /// An event for each object that exists, then one for each change. It ends after a while, or with the server.
    pub fn watch(&self, collection: &str) -> impl Iterator<Item = Value> {
        let path =
            format!("{collection}?watch=1&resourceVersion=0&timeoutSeconds={}", WATCH_LENGTH.as_secs());
        let response = self.request(Method::GET, &path).timeout(WATCH_LENGTH + REQUEST_TIMEOUT).send();
        let lines = response.into_iter().flat_map(|response| BufReader::new(response).lines());
        lines.map_while(|line| serde_json::from_str(&line.ok()?).ok())
    }

    fn get(&self, path: &str) -> Option<Response> {
        self.request(Method::GET, path).send().and_then(Response::error_for_status).ok()
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("https://{}{path}", self.address)).bearer_auth(&self.token)
    }
}

fn change(request: RequestBuilder, done_already: StatusCode) -> Result<()> {
    let response = request.timeout(REQUEST_TIMEOUT).send().context("asking the API server")?;
    let status = response.status();
    if !status.is_success() && status != done_already {
        bail!("the API server answered {status}: {}", response.text().unwrap_or_default());
    }
    Ok(())
}
