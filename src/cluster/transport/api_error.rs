//! How a request has failed, and whether it is worth another try.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::base::error::Error;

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

    pub(super) fn may_have_landed(&self) -> bool {
        matches!(self.code, 0 | 408 | 500..) && !self.was_turned_away && !self.is_webhook_down()
    }

    /// Whoever creates the object decides whether to wait for what is lacking. A plan does not.
    pub fn is_lack_of_admission(&self) -> bool {
        self.code == 403 && LACKS.iter().any(|words| self.message.contains(words))
    }

    pub fn is_transient(&self) -> bool {
        self.is_outage() || self.is_lack_of_admission()
    }

    pub(super) fn is_outage(&self) -> bool {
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
