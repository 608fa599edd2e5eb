//! One request to the API server, and its deadline.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff};
use http::Method;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use super::api_error::{ApiError, ApiResult};
use super::deadline::Deadline;
use crate::base::retry;
use crate::event::lock;

/// Longer than the 30 s that the API server may spend on one webhook.
pub const ATTEMPT_DEADLINE: Duration = Duration::from_secs(40);

pub const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);

/// The namespaces that this run has read from or written to. Its diagnostics stay within them.
pub(in crate::cluster) static TOUCHED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

#[derive(Clone)]
pub struct Request {
    pub(super) method: Method,
    pub(super) path: String,
    pub(super) query: Vec<(&'static str, String)>,
    pub(super) accept: &'static str,
    pub(super) content_type: &'static str,
    pub(super) body: Vec<u8>,
    pub(super) patience: Option<Duration>,
    pub(super) is_repeatable: bool,
    pub(super) is_fenced: bool,
}

pub struct Response {
    pub code: u16,
    pub body: Vec<u8>,
    /// An earlier try may have been carried out, and its reply lost.
    pub is_repeat: bool,
}

impl Request {
    pub fn get(path: String) -> Self {
        Self::new(Method::GET, path)
    }

    pub fn new(method: Method, path: String) -> Self {
        if let Some((_, below)) = path.split_once("/namespaces/") {
            lock(&TOUCHED).extend(below.split('/').next().map(String::from));
        }
        let (accept, content_type) = ("application/json, */*", "application/json");
        Self {
            is_fenced: method != Method::GET,
            method,
            path,
            query: Vec::new(),
            accept,
            content_type,
            body: Vec::new(),
            patience: None,
            is_repeatable: true,
        }
    }

    /// An empty value leaves the parameter out.
    pub fn query(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.extend(Some((name, value.to_string())).filter(|(_, value)| !value.is_empty()));
        self
    }

    pub fn accept(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    /// A JSON patch can append or move, so it is unrepeatable.
    pub fn body(self, content_type: &'static str, body: &Value) -> Self {
        let is_repeatable = self.is_repeatable && content_type != "application/json-patch+json";
        Self { content_type, is_repeatable, body: body.to_string().into_bytes(), ..self }
    }

    /// It is never sent again once it may have been carried out, by any kind of retry.
    pub fn unrepeatable(self) -> Self {
        Self { is_repeatable: false, ..self }
    }

    /// For the writes that keep the lock itself.
    pub fn past_the_fence(self) -> Self {
        Self { is_fenced: false, ..self }
    }

    /// For a read that is to wait as a write would.
    pub fn behind_the_fence(self) -> Self {
        Self { is_fenced: true, ..self }
    }

    /// For how long failures that pass by themselves are retried, in place of the operation's deadline.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience: Some(patience), ..self }
    }

    /// The deadline of the operation that it is part of, if that holds for it.
    pub(super) fn shared_deadline(&self) -> Option<Deadline> {
        Deadline::current().filter(|_| self.patience.is_none())
    }

    pub(in crate::cluster) fn backoff(&self) -> Backoff {
        let own = || Backoff::within(self.patience.unwrap_or(DEFAULT_PATIENCE));
        self.shared_deadline().map_or_else(own, Backoff::until)
    }

    pub(in crate::cluster) fn trace(&self) -> Trace {
        Trace::new(self.method.as_str(), &self.path)
    }

    pub(super) fn build(&self) -> ApiResult<http::Request<Vec<u8>>> {
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        http::Request::builder()
            .method(&self.method)
            .uri(format!("{}?{query}", self.path))
            .header(http::header::ACCEPT, self.accept)
            .header(http::header::CONTENT_TYPE, self.content_type)
            .header(http::header::USER_AGENT, concat!("labrig/", env!("CARGO_PKG_VERSION")))
            .body(self.body.clone())
            .map_err(|error| ApiError::new(400, error.to_string()))
    }
}

impl Response {
    pub fn json(&self) -> ApiResult<Value> {
        serde_json::from_slice(&self.body)
            .map_err(|error| ApiError::unanswered(format!("unreadable reply: {error}")))
    }
}

/// Pauses between tries: short at first, and never past the deadline.
pub struct Backoff {
    pauses: ExponentialBackoff,
    deadline: Deadline,
}

impl Backoff {
    pub fn within(patience: Duration) -> Self {
        Self::until(Deadline::after(patience))
    }

    pub fn until(deadline: Deadline) -> Self {
        Self { pauses: retry::pauses().build(), deadline }
    }

    pub fn is_over(&self) -> bool {
        self.deadline.is_over()
    }

    pub async fn pause(&mut self) {
        self.pause_at_least(None).await;
    }

    pub async fn pause_at_least(&mut self, asked: Option<Duration>) {
        let pause = self.pauses.next().max(asked).unwrap_or_default();
        sleep_until(self.deadline.end().min(Instant::now() + pause)).await;
    }
}

/// What the log says of a request: never its query, its headers or its body.
pub struct Trace {
    pub span: tracing::Span,
    what: String,
    started: Instant,
}

impl Trace {
    pub fn new(method: &str, path: &str) -> Self {
        let span = tracing::debug_span!("request", %method, %path);
        Self { span, what: format!("{method} {path}"), started: Instant::now() }
    }

    /// The status is zero where no answer came.
    pub fn retried(&self, status: u16) {
        self.span.in_scope(|| tracing::debug!(status, "{} is tried again", self.what));
    }

    pub fn ended(&self, status: u16) {
        self.span.in_scope(|| tracing::debug!(status, duration = ?self.started.elapsed(), "{}", self.what));
    }
}
