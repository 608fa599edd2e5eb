//! Writes that an undo will follow. Their caller always learns whether one may still be carried out.

use std::time::Duration;

use http::Method;
use serde_json::Value;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::base::error::{Error, Result};
use crate::cluster::transport::api_error::{ApiError, ApiResult};
use crate::cluster::transport::request::{Backoff, DEFAULT_PATIENCE, Request};
use crate::cluster::{Cluster, PatchOptions, PatchType, Selection};
use crate::event::{Action, secrets};
use crate::manifest::Object;

/// An API server gives up a write after 34 s.
const IN_DOUBT: Duration = Duration::from_secs(40);
const DOUBTFUL_TRIES: usize = 3;
const POLL: Duration = Duration::from_millis(250);

impl Cluster {
    /// Nothing can be made a precondition of a create. So no try is sent while an earlier one may still be carried
    /// out, and none is under way when this returns. No try begins once it is `abandoned`.
    pub async fn create(&self, object: &Object, abandoned: &CancellationToken) -> Result<()> {
        secrets::register_object(object);
        let (mut backoff, mut doubts) = (Backoff::within(DEFAULT_PATIENCE), 0);
        let selection = Selection::of([object]);
        loop {
            self.await_fence().await?;
            let request = self.creation(object).await;
            if abandoned.is_cancelled() {
                return Err(Error::cancelled());
            }
            let error = match request {
                Ok(request) => match self.send(&request).await {
                    Ok(_) => break,
                    Err(error) if is_in_doubt(&error) => {
                        let exists = async || Ok(self.list(&selection).await.is_ok_and(|it| !it.is_empty()));
                        if self.await_arrival(&object.id().to_string(), exists).await? {
                            break;
                        }
                        doubts += 1;
                        if doubts < DOUBTFUL_TRIES {
                            continue;
                        }
                        error
                    }
                    Err(error) => error,
                },
                Err(error) => error,
            };
            let is_new_kind = error.is_not_found() && !error.message.starts_with("namespaces ");
            if !(error.is_transient() || is_new_kind) || backoff.is_over() {
                return Err(Error::from(error).within(object.id()));
            }
            backoff.pause().await;
        }
        self.report(&object.id(), Action::Created, String::new);
        Ok(())
    }

    /// After a create that got no answer: whether it has landed by the time that it no longer can.
    pub async fn await_arrival(&self, what: &str, exists: impl AsyncFn() -> Result<bool>) -> Result<bool> {
        let deadline = Instant::now() + IN_DOUBT;
        let mut has_arrived = exists().await?;
        if !has_arrived {
            self.events.note(format!("waiting for an unanswered write to land or lapse: {what}"));
        }
        while !has_arrived && Instant::now() < deadline {
            sleep(POLL).await;
            has_arrived = exists().await?;
        }
        Ok(has_arrived)
    }

    /// The object as a JSON patch would leave it.
    pub async fn preview_patch(&self, object: &Object, patch: &Value) -> Result<Object> {
        if object.is("", "Secret") {
            secrets::register_patch(patch);
        }
        let request = Request::new(Method::PATCH, self.path_of(object).await?)
            .body("application/json-patch+json", patch)
            .query("fieldValidation", "Strict")
            .query("dryRun", "All");
        self.fetch(&request).await.map_err(|error| Error::from(error).within(object.id()))
    }

    /// Sends a JSON patch once. Its error comes with whether the patch may yet be carried out.
    pub async fn try_patch(&self, object: &Object, patch: &Value) -> Result<(), (Error, bool)> {
        let options = PatchOptions { r#type: PatchType::Json, subresource: None };
        self.patch_object(object, patch, &options).await.map_err(|error| {
            let may_land = is_in_doubt(&error);
            (Error::from(error).within(object.id()), may_land)
        })?;
        self.report(&object.id(), Action::Configured, String::new);
        Ok(())
    }

    /// An apply, so that a script may go on to apply the object.
    async fn creation(&self, object: &Object) -> ApiResult<Request> {
        let request = Request::new(Method::PATCH, self.path_of(object).await?)
            .body("application/apply-patch+yaml", object)
            .query("fieldValidation", "Strict")
            .unrepeatable()
            .patience(Duration::ZERO);
        Ok(self.gated(request, "labrig"))
    }
}

/// No answer came, or only that of something on the way which had stopped waiting.
fn is_in_doubt(error: &ApiError) -> bool {
    matches!(error.code, 0 | 408 | 502 | 504)
}
