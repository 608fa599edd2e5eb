//! Requests whose answer goes on: watches, logs, execs and port forwards. Only their opening has a deadline.

use std::time::Duration;

use futures::io::{AsyncBufRead, AsyncBufReadExt};
use futures::stream::{Stream, TryStreamExt};
use http_body_util::BodyExt;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{AttachParams, AttachedProcess, Portforwarder};
use tracing::Instrument;

use super::api_error::{ApiError, ApiResult};
use super::request::{Backoff, DEFAULT_PATIENCE, Request, Trace};
use crate::cluster::Cluster;
use crate::manifest::Object;

/// Short, because the pod may be gone for good, and the next connection picks another.
const FORWARD_PATIENCE: Duration = Duration::from_secs(2);

impl Cluster {
    pub(in crate::cluster) async fn lines(
        &self,
        request: &Request,
    ) -> ApiResult<impl Stream<Item = std::io::Result<String>> + Unpin + use<>> {
        let open = || self.begin(request);
        let response = self.open(request.trace(), request.backoff(), ApiError::is_transient, open).await?;
        let body =
            BodyExt::into_data_stream(response.into_body()).map_err(std::io::Error::other).into_async_read();
        Ok((Box::pin(body) as std::pin::Pin<Box<dyn AsyncBufRead + Send>>).lines())
    }

    pub(in crate::cluster) async fn start_in_pod(
        &self,
        pod: &Object,
        command: &[String],
        parameters: &AttachParams,
    ) -> ApiResult<AttachedProcess> {
        self.learn_secrets_of(pod).await;
        self.check_fence()?;
        let open = || async move {
            self.pods_beside(pod)
                .exec(pod.name(), command, parameters)
                .await
                .map_err(|error| self.explain(error))
        };
        // Without an answer the command may have started, and it must not run twice.
        let was_turned_away = |error: &ApiError| matches!(error.code, 429 | 503);
        self.open(trace(pod, "exec"), Backoff::within(DEFAULT_PATIENCE), was_turned_away, open)
            .await
            .map_err(name_denial(pod, "exec"))
    }

    pub(in crate::cluster) async fn forward_port(&self, pod: &Object, port: u16) -> ApiResult<Portforwarder> {
        let open = || async move {
            self.pods_beside(pod).portforward(pod.name(), &[port]).await.map_err(|error| self.explain(error))
        };
        self.open(trace(pod, "portforward"), Backoff::within(FORWARD_PATIENCE), ApiError::is_transient, open)
            .await
            .map_err(name_denial(pod, "portforward"))
    }

    async fn open<T, Opening: Future<Output = ApiResult<T>>>(
        &self,
        trace: Trace,
        mut backoff: Backoff,
        may_repeat: fn(&ApiError) -> bool,
        open: impl Fn() -> Opening,
    ) -> ApiResult<T> {
        loop {
            match self.within_deadline(open()).instrument(trace.span.clone()).await {
                Err(error) if may_repeat(&error) && !backoff.is_over() => {
                    trace.retried(error.code);
                    backoff.pause_at_least(error.retry_after).await;
                }
                opened => {
                    trace.ended(opened.as_ref().map_or_else(|error| error.code, |_| 200));
                    return opened;
                }
            }
        }
    }

    fn pods_beside(&self, pod: &Object) -> kube::Api<Pod> {
        kube::Api::namespaced(self.client(), pod.namespace())
    }
}

fn trace(pod: &Object, subresource: &str) -> Trace {
    Trace::new("GET", &format!("/api/v1/namespaces/{}/pods/{}/{subresource}", pod.namespace(), pod.name()))
}

/// The client drops the server's words when a WebSocket is refused.
fn name_denial(pod: &Object, subresource: &str) -> impl FnOnce(ApiError) -> ApiError {
    let needed = format!("get and create on the resource \"pods/{subresource}\" in {}", pod.namespace());
    move |error| match error.code {
        403 => ApiError::new(403, format!("forbidden: this needs the verbs {needed}")),
        _ => error,
    }
}
