//! The observers whose requests the runner makes.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use reqwest::header::{HOST, HeaderMap, HeaderName, HeaderValue};
use rhai::{Dynamic, NativeCallContext};
use serde::Deserialize;

use super::pods::register_if_secret;
use super::watchers::Watcher;
use crate::base::error::{Context, Result, bail};
use crate::cluster::Selection;
use crate::fault::{Asking, Question};
use crate::judge::outage::LONGEST_SILENCE_MS;
use crate::manifest::Object;
use crate::script::host::api::Api;
use crate::script::host::convert::{Data, FromScript, Handle, Span};
use crate::{http_client, process};

pub fn register(api: &mut Api) {
    api.add(
        "http_probe(target, options?)",
        "An observer that sends a GET to a URL, or to a Service or pods through the API server. Options: `every` \
         (250 ms), `timeout` (2 s), `status` (the good ones; by default 200 to 299), `contains`, `headers`, `ca` \
         (PEM), `name`, and for a Service or pods `port` (80) and `path`.",
        http_probe,
    );
    api.add(
        "exec_probe(pods, command, options?)",
        "Observers that run an argument list in each pod. A good answer exits 0. Options: `every` (500 ms), \
         `timeout` (2 s), `contains`, `container`.",
        exec_probe,
    );
}

enum Destination {
    Url(String),
    Inside(Selection),
}

impl FromScript for Destination {
    fn from_script(value: Dynamic, context: &NativeCallContext) -> Result<Self> {
        match value.is_string() {
            true => String::from_script(value, context).map(Self::Url),
            false => Selection::from_script(value, context).map(Self::Inside),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct HttpOptions {
    every: Option<Span>,
    timeout: Option<Span>,
    status: Vec<u16>,
    contains: String,
    headers: BTreeMap<String, String>,
    ca: String,
    name: Option<String>,
    port: Option<u16>,
    path: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct CommandOptions {
    every: Option<Span>,
    timeout: Option<Span>,
    contains: String,
    container: Option<String>,
}

fn http_probe(destination: Destination, Data(options): Data<HttpOptions>) -> Result<Handle<Watcher>> {
    let (every, timeout) = pace(options.every, 250, options.timeout)?;
    let (url, name, inside) = match destination {
        Destination::Url(_) if options.port.is_some() || options.path.is_some() => {
            bail!("port and path are for a Service or pods: a URL has its own")
        }
        Destination::Url(url) => {
            let url = http_client::parse_url(&url)?;
            if !["http", "https"].contains(&url.scheme()) {
                bail!("a probe's URL begins with http:// or https://");
            }
            let name = url[url::Position::BeforeHost..url::Position::AfterPath].trim_end_matches('/').into();
            (url, name, None)
        }
        Destination::Inside(target) => {
            let (port, path) = (options.port.unwrap_or(80), options.path.unwrap_or_default());
            let url =
                http_client::parse_url(&format!("http://localhost:{port}/{}", path.trim_start_matches('/')))?;
            (url, target.to_string(), Some((target, port)))
        }
    };
    let mut headers = HeaderMap::new();
    if inside.is_some() {
        headers.insert(HOST, HeaderValue::try_from(url.authority()).context("the port")?);
    }
    for (name, value) in &options.headers {
        register_if_secret(name, value);
        let what = format!("the header {name:?}");
        headers
            .insert(HeaderName::try_from(name).context(&what)?, HeaderValue::try_from(value).context(&what)?);
    }
    // A connection that is kept would go on to a server that takes no new one.
    let mut client = http_client::builder(&url, timeout)?.pool_max_idle_per_host(0).default_headers(headers);
    client = http_client::trusting(client, &options.ca).context("ca")?;
    if inside.is_some() {
        let door = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        client = client.redirect(reqwest::redirect::Policy::none()).resolve("localhost", door);
    }
    let client = client.build().context("HTTP client")?;
    let question = Question::Http { client, url, statuses: options.status, inside };
    let (name, node, contains) = (options.name.unwrap_or(name), String::new(), options.contains);
    Ok(Handle(Watcher::Asking(Box::new(Asking { name, node, every, timeout, contains, question }))))
}

fn exec_probe(
    pods: Selection,
    command: Vec<String>,
    Data(options): Data<CommandOptions>,
) -> Result<Handle<Watcher>> {
    process::program(&command)?;
    let (every, timeout) = pace(options.every, 500, options.timeout)?;
    let CommandOptions { contains, container, .. } = options;
    let in_pod = move |pod: Object| Asking {
        name: pod.name().into(),
        node: pod.text("/spec/nodeName").into(),
        every,
        timeout,
        contains: contains.clone(),
        question: Question::Exec { pod, container: container.clone(), command: command.clone() },
    };
    Ok(Handle(Watcher::InPods { pods, asking: std::sync::Arc::new(in_pod) }))
}

fn pace(every: Option<Span>, usual_ms: u64, timeout: Option<Span>) -> Result<(Duration, Duration)> {
    let (every, timeout) =
        (Span::or(every, Duration::from_millis(usual_ms)), Span::or(timeout, Duration::from_secs(2)));
    if !(10..LONGEST_SILENCE_MS.into()).contains(&every.as_millis()) || timeout.is_zero() {
        bail!(
            "every is from 10ms to under 5s, after which an observer counts as blind, and timeout is above 0"
        );
    }
    Ok((every, timeout))
}
