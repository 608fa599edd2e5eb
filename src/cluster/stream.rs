//! Requests whose answer goes on: watches, logs, execs and port forwards. Only their opening has a deadline.

use std::time::Duration;

use futures::io::{AsyncBufRead, AsyncBufReadExt};
use futures::stream::Stream;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{AttachParams, AttachedProcess, Portforwarder};

use super::Cluster;
use super::request::{ApiError, ApiResult, Backoff, DEFAULT_PATIENCE, Request};
use crate::manifest::Object;

/// Short, because the pod may be gone for good, and the next connection picks another.
const FORWARD_PATIENCE: Duration = Duration::from_secs(2);

impl Cluster {
    pub(super) async fn lines(
        &self,
        request: &Request,
    ) -> ApiResult<impl Stream<Item = std::io::Result<String>> + Unpin + use<>> {
        let built = request.build()?;
        let open = |client: kube::Client| {
            let built = built.clone();
            async move { client.request_stream(built).await }
        };
        let body = self.open(request.patience, ApiError::is_transient, open).await?;
        Ok((Box::pin(body) as std::pin::Pin<Box<dyn AsyncBufRead + Send>>).lines())
    }

    pub(super) async fn start_in_pod(
        &self,
        pod: &Object,
        command: &[String],
        parameters: &AttachParams,
    ) -> ApiResult<AttachedProcess> {
        self.check_fence()?;
        let open = |client| async move { pods(client, pod).exec(pod.name(), command, parameters).await };
        // Without an answer the command may have started, and it must not run twice.
        let was_turned_away = |error: &ApiError| matches!(error.code, 429 | 503);
        self.open(DEFAULT_PATIENCE, was_turned_away, open).await.map_err(name_denial(pod, "exec"))
    }

    pub(super) async fn forward_port(&self, pod: &Object, port: u16) -> ApiResult<Portforwarder> {
        let open = |client| async move { pods(client, pod).portforward(pod.name(), &[port]).await };
        self.open(FORWARD_PATIENCE, ApiError::is_transient, open)
            .await
            .map_err(name_denial(pod, "portforward"))
    }

    async fn open<T, Opening: Future<Output = kube::Result<T>>>(
        &self,
        patience: Duration,
        may_repeat: fn(&ApiError) -> bool,
        open: impl Fn(kube::Client) -> Opening,
    ) -> ApiResult<T> {
        let mut backoff = Backoff::within(patience);
        loop {
            let opening = open(self.client());
            match self.within_deadline(async { opening.await.map_err(|error| self.explain(error)) }).await {
                Err(error) if may_repeat(&error) && !backoff.is_over() => backoff.pause().await,
                opened => return opened,
            }
        }
    }
}

fn pods(client: kube::Client, pod: &Object) -> kube::Api<Pod> {
    kube::Api::namespaced(client, pod.namespace())
}

/// The client drops the server's words when a WebSocket is refused.
fn name_denial(pod: &Object, subresource: &str) -> impl FnOnce(ApiError) -> ApiError {
    let needed = format!("get and create on the resource \"pods/{subresource}\" in {}", pod.namespace());
    move |error| match error.code {
        403 => ApiError::new(403, format!("forbidden: this needs the verbs {needed}")),
        _ => error,
    }
}
