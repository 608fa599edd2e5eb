//! The logs of pods.

use std::time::Duration;

use futures::{Stream, StreamExt};

use super::exec::container;
use crate::base::error::{Error, Result};
use crate::cluster::Cluster;
use crate::cluster::objects::discovery::segment;
use crate::cluster::transport::request::{Backoff, Request};
use crate::manifest::Object;

/// The lines before the one that was awaited, or all if that did not come.
pub struct LogStart {
    pub lines: Vec<String>,
    pub is_complete: bool,
}

#[derive(Default)]
pub struct LogOptions {
    pub container: Option<String>,
    pub tail: Option<u32>,
    pub since: Option<Duration>,
    pub previous: bool,
}

impl LogOptions {
    /// The end of a container's log, given its status. Between two restarts that is the previous one's.
    pub fn latest_of(status: &serde_json::Value, lines: u32) -> Self {
        let previous =
            status["state"]["waiting"].is_object() && status["lastState"]["terminated"].is_object();
        Self {
            container: status["name"].as_str().map(String::from),
            tail: Some(lines),
            since: None,
            previous,
        }
    }
}

impl Cluster {
    pub async fn logs(&self, pod: &Object, options: &LogOptions) -> Result<String> {
        let response = self.send(&self.log_request(pod, options).await?).await;
        let response =
            response.map_err(|error| Error::from(error).within(format!("the log of {}", pod.id())))?;
        Ok(String::from_utf8_lossy(&response.body).into())
    }

    /// The log's lines as they are written, until the container ends.
    pub async fn follow_log(
        &self,
        pod: &Object,
        options: &LogOptions,
    ) -> Result<impl Stream<Item = std::io::Result<String>> + Unpin + use<>> {
        Ok(self.lines(&self.log_request(pod, options).await?.query("follow", true)).await?)
    }

    /// Reads until the line `last`, the container's end or the timeout. A stream that breaks is read anew.
    pub async fn log_until(&self, pod: &Object, last: &str, timeout: Duration) -> Result<LogStart> {
        let (mut lines, mut backoff) = (Vec::new(), Backoff::within(timeout));
        let read = async {
            let mut stream = self.follow_log(pod, &LogOptions::default()).await?;
            loop {
                match stream.next().await {
                    Some(Ok(line)) if line == last => return Ok::<_, Error>(true),
                    Some(Ok(line)) => lines.push(line),
                    Some(Err(_)) => {
                        backoff.pause().await;
                        stream = self.follow_log(pod, &LogOptions::default()).await?;
                        lines.clear();
                    }
                    None => return Ok(false),
                }
            }
        };
        let is_complete = tokio::time::timeout(timeout, read).await.unwrap_or(Ok(false))?;
        Ok(LogStart { lines, is_complete })
    }

    async fn log_request(&self, pod: &Object, options: &LogOptions) -> Result<Request> {
        self.learn_secrets_of(pod).await;
        let path =
            format!("/api/v1/namespaces/{}/pods/{}/log", segment(pod.namespace())?, segment(pod.name())?);
        Ok(Request::get(path)
            .query("container", container(pod, &options.container))
            .query("previous", options.previous)
            .query("tailLines", options.tail.map(|lines| lines.to_string()).unwrap_or_default())
            .query(
                "sinceSeconds",
                options.since.map(|since| since.as_secs().max(1).to_string()).unwrap_or_default(),
            )
            .patience(Duration::from_secs(2)))
    }
}
