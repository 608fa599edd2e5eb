//! Requests to registries, without an account, and what each kind of failure says about a pin.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode};
use url::Url;

use crate::base::error::{Error, with_sources};
use crate::base::text;
use crate::http_client;

/// A firewall that drops packets should not cost the whole timeout.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(300);

#[derive(Clone, Debug)]
pub enum Problem {
    /// No cluster could get it either.
    Missing(String),
    /// The registry did not tell this machine.
    Unknown(String),
}

pub type Outcome<T> = Result<T, Problem>;

pub struct Client {
    timeout: Duration,
    /// One for loopback, which no proxy serves, and one for the rest. Each takes a while to build.
    built: [OnceLock<Result<reqwest::Client, String>>; 2],
}

pub struct Reply {
    /// Where the request went, before any redirect.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::Unknown(error.message)
    }
}

impl Client {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, built: Default::default() }
    }

    pub async fn send(&self, method: Method, url: &Url, headers: &[(&str, &str)]) -> Outcome<Reply> {
        let builder = http_client::builder(url, self.timeout)?.connect_timeout(CONNECT_TIMEOUT);
        let client = self.built[usize::from(http_client::is_local(url))]
            .get_or_init(|| builder.user_agent("labrig").build().map_err(|error| with_sources(&error)))
            .clone()
            .map_err(Problem::Unknown)?;
        let unreachable = |error: reqwest::Error| {
            let causes =
                std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
            let cause = causes.last().filter(|_| !error.is_timeout()).map(ToString::to_string);
            let cause = cause.unwrap_or("no answer in time".into());
            Problem::Unknown(format!("{} cannot be reached from this machine: {cause}", host(url)))
        };
        let attempt = || {
            let request = client.request(method.clone(), url.clone());
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).send()
        };
        let mut response = attempt().await.map_err(unreachable)?;
        if [500, 502, 503, 504].contains(&response.status().as_u16()) {
            tokio::time::sleep(RETRY_PAUSE).await;
            response = attempt().await.map_err(unreachable)?;
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            body.extend_from_slice(&chunk);
            if body.len() as u64 > text::MAX_FILE_BYTES {
                let limit = text::MAX_FILE_BYTES >> 20;
                return Err(Problem::Unknown(format!("{} sends more than {limit} MiB", host(url))));
            }
        }
        Ok(Reply { url: url.clone(), status: response.status(), headers: response.headers().clone(), body })
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Only a 404 says that `what` is missing: a registry also refuses what it has but keeps private.
    pub fn found(self, what: &str) -> Outcome<Self> {
        let (host, status) = (host(&self.url), self.status.as_u16());
        Err(match status {
            200 => return Ok(self),
            404 | 410 => Problem::Missing(format!("{host} has no {what}")),
            401 | 403 => Problem::Unknown(format!("{host} refuses this machine ({status})")),
            429 => Problem::Unknown(format!("{host} rate-limits this machine (429)")),
            _ => Problem::Unknown(format!("{host} answers {status}")),
        })
    }

    pub fn json(&self) -> Outcome<serde_json::Value> {
        serde_json::from_slice(&self.body).map_err(|_| self.garbled())
    }

    /// As from a proxy's login page.
    pub fn garbled(&self) -> Problem {
        Problem::Unknown(format!("{} does not answer as a registry does", host(&self.url)))
    }
}

/// Never with a password.
fn host(url: &Url) -> &str {
    &url[url::Position::BeforeHost..url::Position::AfterPort]
}
