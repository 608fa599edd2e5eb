//! One request to the API server: its deadline, and which failures are worth another try.

use std::time::Duration;

use http::Method;
use http_body_util::BodyExt;
use kube::client::UpgradeConnectionError;
use serde_json::Value;
use tokio::time::{Instant, sleep_until, timeout};

use super::{Cluster, connect, gaps};
use crate::error::Error;
use crate::text;

/// Longer than the 30 s that the API server may spend on one webhook.
pub const ATTEMPT_DEADLINE: Duration = Duration::from_secs(40);

pub const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Request {
    method: Method,
    path: String,
    query: Vec<(&'static str, String)>,
    accept: &'static str,
    content_type: &'static str,
    body: Vec<u8>,
    pub(super) patience: Duration,
    is_fenced: bool,
}

pub struct Response {
    pub code: u16,
    pub body: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct ApiError {
    /// Zero where no answer came.
    pub code: u16,
    pub message: String,
    /// One message for each field that was refused.
    pub causes: Vec<String>,
}

pub type ApiResult<T> = Result<T, ApiError>;

impl Request {
    pub fn get(path: String) -> Self {
        Self::new(Method::GET, path)
    }

    pub fn new(method: Method, path: String) -> Self {
        let (accept, content_type) = ("application/json, */*", "application/json");
        Self {
            is_fenced: method != Method::GET,
            method,
            path,
            query: Vec::new(),
            accept,
            content_type,
            body: Vec::new(),
            patience: DEFAULT_PATIENCE,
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

    pub fn body(self, content_type: &'static str, body: &Value) -> Self {
        Self { content_type, body: body.to_string().into_bytes(), ..self }
    }

    /// For the writes that keep the lock itself.
    pub fn past_the_fence(self) -> Self {
        Self { is_fenced: false, ..self }
    }

    /// For a read that is to wait as a write would.
    pub fn behind_the_fence(self) -> Self {
        Self { is_fenced: true, ..self }
    }

    /// For how long failures that pass by themselves are retried.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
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

impl ApiError {
    /// Not a server's answer: the request was never sent.
    pub const LOCK_LOST: u16 = 1;
    pub fn new(code: u16, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), causes: Vec::new() }
    }

    pub fn unanswered(message: impl Into<String>) -> Self {
        Self::new(0, message)
    }

    pub fn from_status(code: u16, status: &Value) -> Self {
        let causes = status["details"]["causes"].as_array().into_iter().flatten();
        let causes = causes.filter_map(|cause| Some(cause["message"].as_str()?.into())).collect();
        let message = status["message"].as_str().map_or_else(|| format!("HTTP {code}"), String::from);
        Self { code, message, causes }
    }

    pub fn is_not_found(&self) -> bool {
        self.code == 404
    }

    /// The server or a webhook has read the object and said no. Another try would get the same answer.
    pub fn is_rejection(&self) -> bool {
        // A field that the schema lacks comes back as a 500.
        let final_words = ["denied the request", "failed to create typed patch object"];
        matches!(self.code, 400 | 422) || final_words.iter().any(|words| self.message.contains(words))
    }

    pub fn is_webhook_down(&self) -> bool {
        self.message.contains("failed calling webhook")
    }

    pub fn is_transient(&self) -> bool {
        // A new namespace gets its default account a moment later.
        let lacks_account = self.code == 403 && self.message.contains("error looking up service account");
        !self.is_rejection() && (matches!(self.code, 0 | 408 | 429 | 500 | 502..=504) || lacks_account)
    }
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        if error.code == ApiError::LOCK_LOST {
            Self::inconclusive(error.message)
        } else if error.is_webhook_down() || matches!(error.code, 404 | 409) {
            Self::lab(error.message)
        } else {
            Self::harness(error.message)
        }
    }
}

/// Turns "not found" into `None`, and nothing else.
pub fn found<T>(result: ApiResult<T>) -> ApiResult<Option<T>> {
    result.map(Some).or_else(|error| if error.is_not_found() { Ok(None) } else { Err(error) })
}

/// Pauses between tries: short at first, and never past the deadline.
pub struct Backoff {
    pause: Duration,
    deadline: Instant,
}

impl Backoff {
    pub fn within(patience: Duration) -> Self {
        Self { pause: Duration::from_millis(50), deadline: Instant::now() + patience }
    }

    pub fn is_over(&self) -> bool {
        Instant::now() >= self.deadline
    }

    pub async fn pause(&mut self) {
        sleep_until(self.deadline.min(Instant::now() + self.pause)).await;
        self.pause = (self.pause * 2).min(Duration::from_secs(1));
    }
}

impl Cluster {
    pub(super) async fn send(&self, request: &Request) -> ApiResult<Response> {
        let (mut backoff, waiting) = (Backoff::within(request.patience), self.events.waiting());
        let mut through_gap = Backoff::within(if self.is_patient() { gaps::LONGEST } else { Duration::ZERO });
        // A throttled request was not carried out, so even one that must not be repeated is sent again.
        let mut throttled = Backoff::within(DEFAULT_PATIENCE);
        loop {
            let allowed = if request.is_fenced { self.check_fence() } else { Ok(()) };
            let answer = match allowed {
                Ok(()) => self.within_deadline(self.attempt(request)).await,
                Err(refusal) => Err(refusal),
            };
            match answer {
                Err(error) if error.code == 0 && !through_gap.is_over() => through_gap.pause().await,
                Err(error) if error.is_transient() && !backoff.is_over() => {
                    waiting.show(format!("an answer other than: {}", error.message));
                    backoff.pause().await;
                }
                Err(error) if error.code == 429 && !throttled.is_over() => throttled.pause().await,
                result => return result,
            }
        }
    }

    /// Marks a write as labrig's, and as a dry run on a handle that makes none for real.
    pub(super) fn gated(&self, write: Request, field_manager: &str) -> Request {
        write.query("fieldManager", field_manager).query("dryRun", if self.is_dry_run { "All" } else { "" })
    }

    pub(super) async fn within_deadline<T>(&self, call: impl Future<Output = ApiResult<T>>) -> ApiResult<T> {
        let answer = timeout(ATTEMPT_DEADLINE, call).await.unwrap_or_else(|_| {
            let deadline = text::duration(ATTEMPT_DEADLINE);
            Err(ApiError::unanswered(format!("{} did not answer within {deadline}", self.endpoint())))
        });
        self.note_answer(answer).await
    }

    pub(super) fn explain(&self, error: kube::Error) -> ApiError {
        match error {
            kube::Error::Api(status) if status.code == 401 => self.unauthorized(),
            kube::Error::Api(status) => ApiError::new(status.code, status.message),
            // The server has answered, though not with the stream that was asked for.
            kube::Error::UpgradeConnection(UpgradeConnectionError::ProtocolSwitch(status)) => {
                match status.as_u16() {
                    401 => self.unauthorized(),
                    code => ApiError::new(
                        if matches!(code, 403 | 429 | 503) { code } else { 500 },
                        format!("{} refused the stream: {status}", self.endpoint()),
                    ),
                }
            }
            kube::Error::Auth(error) => ApiError::new(401, connect::no_credentials(&error)),
            error => {
                let chain =
                    std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
                let cause = chain.last().map(ToString::to_string).unwrap_or_default();
                ApiError::unanswered(format!("cannot reach {}: {cause}", self.endpoint()))
            }
        }
    }

    async fn attempt(&self, request: &Request) -> ApiResult<Response> {
        let response = self.client().send(request.build()?.map(Into::into)).await;
        let (head, body) = response.map_err(|error| self.explain(error))?.into_parts();
        let body = body.collect().await.map_err(|error| self.explain(error))?.to_bytes().to_vec();
        let response = Response { code: head.status.as_u16(), body };
        match response.code {
            200..300 => Ok(response),
            401 => Err(self.unauthorized()),
            code => Err(ApiError::from_status(code, &response.json().unwrap_or_default())),
        }
    }

    fn unauthorized(&self) -> ApiError {
        ApiError::new(
            401,
            format!(
                "unauthorized: {} does not accept the credentials: they may have expired",
                self.endpoint()
            ),
        )
    }
}
