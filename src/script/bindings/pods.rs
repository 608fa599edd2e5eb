//! Exec, logs, tunnels and HTTP.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rhai::{Dynamic, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::faults::fenced;
use crate::base::error::{Context, Error, Result, bail, with_sources};
use crate::cluster::{DEFAULT_TIMEOUT, ExecOptions, LogOptions, Selection, Tunnel, TunnelOptions};
use crate::event::{lock, secrets};
use crate::http_client;
use crate::process::{self, Output};
use crate::script::host::api::Api;
use crate::script::host::convert::{Data, Handle, Span, from_data};
use crate::script::host::task::Task;

const HTTP_TIMEOUT: Duration = Duration::from_secs(30);
/// Parts of the names of headers whose values are masked.
const SECRET_HEADERS: [&str; 5] = ["auth", "token", "api-key", "secret", "cookie"];

pub fn register(api: &mut Api, engine: &mut Engine) {
    engine.register_type_with_name::<Arc<Tunnel>>("Tunnel");
    engine.register_get("port", |tunnel: &mut Arc<Tunnel>| i64::from(tunnel.address.port()));
    engine.register_get("address", |tunnel: &mut Arc<Tunnel>| tunnel.address.to_string());

    api.section("Pods and HTTP");
    api.add(
        "exec(selection, command, options?) -> Map",
        "Runs an argument list in a pod, or in one pod of a workload or Service. Returns `code`, `stdout` \
         and `stderr`. A code other than 0 is an error unless `check` is false. Options: `container`, \
         `stdin`, `timeout`, `check`.",
        exec,
    );
    api.add(
        "logs(selection, options?)",
        "The log of a pod. Options: `container`, `tail`, `since`, `previous`.",
        logs,
    );
    api.add(
        "tunnel(selection, port, options?)",
        "Opens a local port to a Service or to pods until the run ends, and returns its `port` and \
         `address`. Each connection picks a ready pod anew. Options: `local_port`, `unready`.",
        |task: Task, target: Selection, Data(port): Data<u16>, Data(options): Data<TunnelOptions>| {
            let tunnel =
                Arc::new(task.with_cluster(async |cluster| cluster.tunnel(&target, port, &options).await)?);
            lock(&task.host.tunnels).push(tunnel.clone());
            Ok(Handle(tunnel))
        },
    );
    api.add(
        "http(url, options?) -> Map",
        "Makes a request and returns `status`, `headers` and `body`. A broken tunnel is the harness's \
         error, not the lab's. Options: `method`, `headers`, `body`, `json`, `timeout` (30 s), `ca` (PEM), \
         and `via`, a tunnel's address to connect to while TLS and `Host` keep the URL's name.",
        http,
    );
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptExecOptions {
    container: Option<String>,
    stdin: Option<String>,
    timeout: Option<Span>,
    check: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptLogOptions {
    container: Option<String>,
    tail: Option<u32>,
    since: Option<Span>,
    #[serde(default)]
    previous: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct HttpOptions {
    method: Option<String>,
    headers: BTreeMap<String, String>,
    body: Option<String>,
    json: Option<Value>,
    timeout: Option<Span>,
    ca: Option<String>,
    via: Option<SocketAddr>,
}

/// What `exec` and `command` return.
pub fn checked(output: Output, check: Option<bool>, what: &str) -> Result<Dynamic> {
    let output = if check == Some(false) { Ok(output) } else { output.successful() };
    output.map(from_data).map_err(|failure| Error::lab(failure).within(what))
}

fn exec(
    task: Task,
    target: Selection,
    command: Vec<String>,
    Data(given): Data<ScriptExecOptions>,
) -> Result<Dynamic> {
    let what = format!("{} in {target}", process::program(&command)?);
    task.unless_planning(format!("exec {command:?} in {target}"), || {
        let options = ExecOptions {
            container: given.container,
            stdin: given.stdin,
            timeout: Span::or(given.timeout, DEFAULT_TIMEOUT),
        };
        let output = task.changing(async |cluster| {
            cluster.exec(&cluster.pods_of(&target).await?[0], &command, &options).await
        })?;
        checked(output, given.check, &what)
    })
}

fn logs(task: Task, target: Selection, Data(given): Data<ScriptLogOptions>) -> Result<String> {
    let ScriptLogOptions { container, tail, since, previous } = given;
    let options = LogOptions { container, tail, since: since.map(|since| since.0), previous };
    task.with_cluster(async |cluster| cluster.logs(&cluster.pods_of(&target).await?[0], &options).await)
}

fn http(task: Task, url: String, Data(options): Data<HttpOptions>) -> Result<Dynamic> {
    let mut url = http_client::parse_url(&url)?;
    let method = options.method.as_deref().unwrap_or("GET").to_uppercase();
    let method: reqwest::Method = method.parse().context(format!("the method {method:?}"))?;
    let step = format!("{method} {url}");
    let is_read = method.is_safe();
    let send = async {
        let mut client = http_client::builder(&url, Span::or(options.timeout, HTTP_TIMEOUT))?;
        client = http_client::trusting(client, &options.ca.unwrap_or_default()).context("ca")?;
        let mut request = match options.via {
            Some(tunnel) => through(tunnel, client, method, &mut url)?,
            None => client.build().context("HTTP client")?.request(method, url.clone()),
        };
        for (name, value) in &options.headers {
            register_if_secret(name, value);
            request = request.header(name, value);
        }
        request = match (options.json, options.body) {
            (Some(json), _) => request.json(&json),
            (None, Some(body)) => request.body(body),
            (None, None) => request,
        };
        exchange(request).await.map_err(|error| blame(&task, &url, error).within(&step))
    };
    if is_read { task.scope.block_on(send) } else { task.unless_planning(&step, || fenced(&task, send)) }
}

pub fn register_if_secret(header: &str, value: &str) {
    if SECRET_HEADERS.iter().any(|part| header.to_lowercase().contains(part)) {
        value.split_whitespace().last().into_iter().for_each(secrets::register);
    }
}

/// Gives `url` the tunnel's port, since a port in a URL wins over the resolver's.
fn through(
    tunnel: SocketAddr,
    client: reqwest::ClientBuilder,
    method: reqwest::Method,
    url: &mut url::Url,
) -> Result<reqwest::RequestBuilder> {
    let Some(name) = url.domain().filter(|_| tunnel.ip().is_loopback()) else {
        bail!("via takes a tunnel's address, and a URL with a host name")
    };
    // A redirect would leave the tunnel.
    let client = client.no_proxy().redirect(reqwest::redirect::Policy::none()).resolve(name, tunnel);
    let authority = url[url::Position::BeforeHost..url::Position::AfterPort].to_owned();
    url.set_port(Some(tunnel.port())).expect("it has a host");
    Ok(client.build().context("HTTP client")?.request(method, url.clone()).header("Host", authority))
}

async fn exchange(request: reqwest::RequestBuilder) -> reqwest::Result<Dynamic> {
    let response = request.send().await?;
    let header = |(name, value): (&http::HeaderName, &http::HeaderValue)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())
    };
    let (status, headers): (u16, BTreeMap<String, String>) =
        (response.status().as_u16(), response.headers().iter().map(header).collect());
    Ok(from_data(json!({"status": status, "headers": headers, "body": response.text().await?})))
}

fn blame(task: &Task, url: &url::Url, error: reqwest::Error) -> Error {
    let tunnels = lock(&task.host.tunnels);
    let tunnel = tunnels.iter().find(|tunnel| url.port() == Some(tunnel.address.port()));
    let is_ours = error.is_builder();
    let message = with_sources(&error.without_url());
    tunnel
        .and_then(|tunnel| tunnel.failure())
        .unwrap_or_else(|| if is_ours { Error::harness(message) } else { Error::lab(message) })
}
