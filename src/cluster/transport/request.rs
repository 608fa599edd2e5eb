//! One request to the API server: its deadline, and which failures are worth another try.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff};
use http::Method;
use http_body_util::BodyExt;
use kube::client::UpgradeConnectionError;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{Instant, sleep_until, timeout};
use tracing::Instrument;

use super::deadline::Deadline;
use super::{connect, gaps};
use crate::base::error::Error;
use crate::base::retry;
use crate::base::text;
use crate::cluster::Cluster;
use crate::event::lock;

/// Longer than the 30 s that the API server may spend on one webhook.
pub const ATTEMPT_DEADLINE: Duration = Duration::from_secs(40);

pub const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);

/// The namespaces that this run has read from or written to. Its diagnostics stay within them.
pub(in crate::cluster) static TOUCHED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// How the server refuses what it was sent with a 500, or a webhook with any code.
const FINAL_WORDS: [&str; 7] = [
    "denied the request",
    "failed to create typed patch object",
    "unable to convert unstructured object",
    "does not contain declared merge key",
    "unknown patch type",
    "request is too large",
    "message larger than max",
];

/// How admission says that it lacks something. Its caches are a moment behind, and a new namespace
/// or quota is completed by a controller.
const LACKS: [&str; 4] = [
    "error looking up service account",
    "no PriorityClass with name",
    "RuntimeClass \"",
    "status unknown for quota",
];

#[derive(Clone)]
pub struct Request {
    method: Method,
    path: String,
    query: Vec<(&'static str, String)>,
    accept: &'static str,
    content_type: &'static str,
    body: Vec<u8>,
    patience: Option<Duration>,
    is_repeatable: bool,
    is_fenced: bool,
}

pub struct Response {
    pub code: u16,
    pub body: Vec<u8>,
    /// An earlier try may have been carried out, and its reply lost.
    pub is_repeat: bool,
}

#[derive(Clone, Debug)]
pub struct ApiError {
    /// Zero where no answer came.
    pub code: u16,
    pub message: String,
    pub causes: Vec<Cause>,
    /// How long the server has asked to be left alone.
    pub retry_after: Option<Duration>,
    /// The request is known not to have been carried out, whatever the code.
    pub(in crate::cluster) was_turned_away: bool,
}

/// A field that was refused.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Cause {
    /// Such as `spec.ports[1].name`.
    pub field: String,
    pub message: String,
}

pub type ApiResult<T> = Result<T, ApiError>;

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
    fn shared_deadline(&self) -> Option<Deadline> {
        Deadline::current().filter(|_| self.patience.is_none())
    }

    pub(in crate::cluster) fn backoff(&self) -> Backoff {
        let own = || Backoff::within(self.patience.unwrap_or(DEFAULT_PATIENCE));
        self.shared_deadline().map_or_else(own, Backoff::until)
    }

    pub(in crate::cluster) fn trace(&self) -> Trace {
        Trace::new(self.method.as_str(), &self.path)
    }

    fn build(&self) -> ApiResult<http::Request<Vec<u8>>> {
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
    pub const NOT_SENT: &str = "not sent, after an earlier request";

    pub fn new(code: u16, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), causes: Vec::new(), retry_after: None, was_turned_away: false }
    }

    pub fn unanswered(message: impl Into<String>) -> Self {
        Self::new(0, message)
    }

    pub fn from_status(code: u16, status: &Value) -> Self {
        let causes = Vec::deserialize(&status["details"]["causes"]).unwrap_or_default();
        let message = status["message"].as_str().map_or_else(|| format!("HTTP {code}"), String::from);
        Self { causes, ..Self::new(code, message) }
    }

    /// The error of a request that is not sent, because another has just ended in this one.
    pub(in crate::cluster) fn of_an_earlier_request(&self) -> Self {
        Self {
            message: format!("{}: {}", Self::NOT_SENT, self.message),
            was_turned_away: true,
            ..self.clone()
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.code == 404
    }

    /// The server or a webhook has read the object and said no. Another try would get the same answer.
    pub fn is_rejection(&self) -> bool {
        matches!(self.code, 400 | 422) || FINAL_WORDS.iter().any(|words| self.message.contains(words))
    }

    pub fn is_webhook_down(&self) -> bool {
        self.message.contains("failed calling webhook")
    }

    fn may_have_landed(&self) -> bool {
        matches!(self.code, 0 | 408 | 500..) && !self.was_turned_away && !self.is_webhook_down()
    }

    /// Whoever creates the object decides whether to wait for what is lacking. A plan does not.
    pub fn is_lack_of_admission(&self) -> bool {
        self.code == 403 && LACKS.iter().any(|words| self.message.contains(words))
    }

    pub fn is_transient(&self) -> bool {
        self.is_outage() || self.is_lack_of_admission()
    }

    fn is_outage(&self) -> bool {
        !self.is_rejection() && matches!(self.code, 0 | 408 | 429 | 500 | 502..=504)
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

impl Cluster {
    pub(in crate::cluster) async fn send(&self, request: &Request) -> ApiResult<Response> {
        let (deadline, trace) = (request.shared_deadline(), request.trace());
        if let Some(refusal) = deadline.as_ref().and_then(Deadline::refusal) {
            return Err(refusal);
        }
        let answer = self.send_until_final(request, &trace).instrument(trace.span.clone()).await;
        trace.ended(answer.as_ref().map_or_else(|error| error.code, |response| response.code));
        if let (Some(deadline), Err(error)) = (deadline, &answer)
            && deadline.is_over()
            && error.is_outage()
            && !error.is_webhook_down()
        {
            deadline.spend_on(error);
        }
        answer
    }

    async fn send_until_final(&self, request: &Request, trace: &Trace) -> ApiResult<Response> {
        let (deadline, mut backoff, waiting) =
            (request.shared_deadline(), request.backoff(), self.events.waiting());
        let mut through_gap = Backoff::within(if self.is_patient() { gaps::LONGEST } else { Duration::ZERO });
        // A throttled request was not carried out, so even one without patience is sent again.
        let mut throttled =
            Backoff::within(if deadline.is_none() { DEFAULT_PATIENCE } else { Duration::ZERO });
        let mut is_repeat = false;
        loop {
            let allowed = if request.is_fenced { self.check_fence() } else { Ok(()) };
            let answer = match allowed {
                Ok(()) => self.within_deadline(self.attempt(request)).await,
                Err(refusal) => Err(ApiError { was_turned_away: true, ..refusal }),
            };
            let error = match answer {
                Ok(response) => return Ok(Response { is_repeat, ..response }),
                Err(error) => error,
            };
            is_repeat |= error.may_have_landed();
            let pauses = if is_repeat && !request.is_repeatable {
                return Err(error);
            } else if error.code == 0 && !through_gap.is_over() {
                // A patient run's operations begin anew after a gap.
                deadline.iter().for_each(|deadline| deadline.extend(gaps::LONGEST));
                &mut through_gap
            } else if error.is_outage() && !backoff.is_over() {
                waiting.show(format!("an answer other than: {}", error.message));
                &mut backoff
            } else if error.code == 429 && !throttled.is_over() {
                &mut throttled
            } else {
                return Err(error);
            };
            trace.retried(error.code);
            pauses.pause_at_least(error.retry_after).await;
        }
    }

    /// Marks a write as labrig's, and as a dry run on a handle that makes none for real.
    pub(in crate::cluster) fn gated(&self, write: Request, field_manager: &str) -> Request {
        write.query("fieldManager", field_manager).query("dryRun", if self.is_dry_run { "All" } else { "" })
    }

    pub(in crate::cluster) async fn within_deadline<T>(
        &self,
        call: impl Future<Output = ApiResult<T>>,
    ) -> ApiResult<T> {
        let (deadline, sent) = (Deadline::current(), Instant::now());
        let given_up = async {
            match &deadline {
                Some(deadline) => deadline.silence().await,
                None => std::future::pending().await,
            }
        };
        let answer = tokio::select! {
            answer = call => answer,
            _ = timeout(ATTEMPT_DEADLINE, given_up) => {
                let waited = text::duration(Duration::from_secs(sent.elapsed().as_secs()));
                Err(ApiError::unanswered(format!("{} did not answer within {waited}", self.endpoint())))
            }
        };
        deadline.iter().filter(|_| answer.is_ok()).for_each(Deadline::note_answer);
        self.note_answer(answer).await
    }

    pub(in crate::cluster) fn explain(&self, error: kube::Error) -> ApiError {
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
                let cause = chain.last();
                let kind = cause.and_then(|cause| cause.downcast_ref()).map(std::io::Error::kind);
                let cause = cause.map(ToString::to_string).unwrap_or_default();
                ApiError {
                    was_turned_away: kind == Some(std::io::ErrorKind::ConnectionRefused),
                    ..ApiError::unanswered(format!("cannot reach {}: {cause}", self.endpoint()))
                }
            }
        }
    }

    async fn attempt(&self, request: &Request) -> ApiResult<Response> {
        self.read_whole(self.begin(request).await?).await
    }

    /// Sends a request once, and returns when a good answer begins.
    pub(in crate::cluster) async fn begin(
        &self,
        request: &Request,
    ) -> ApiResult<http::Response<kube::client::Body>> {
        let response = self.client().send(request.build()?.map(Into::into)).await;
        let response = response.map_err(|error| self.explain(error))?;
        match response.status().as_u16() {
            200..300 => Ok(response),
            401 => Err(self.unauthorized()),
            code => {
                let asked = response.headers().get(http::header::RETRY_AFTER);
                let seconds = asked.and_then(|asked| asked.to_str().ok()?.trim().parse::<u16>().ok());
                let status = self.read_whole(response).await?.json().unwrap_or_default();
                let retry_after = seconds.map(|seconds| Duration::from_secs(seconds.into()));
                Err(ApiError { retry_after, ..ApiError::from_status(code, &status) })
            }
        }
    }

    async fn read_whole(&self, response: http::Response<kube::client::Body>) -> ApiResult<Response> {
        let (head, body) = response.into_parts();
        let body = body.collect().await.map_err(|error| self.explain(error))?.to_bytes().to_vec();
        Ok(Response { code: head.status.as_u16(), body, is_repeat: false })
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
