//! Commands in pods.

use std::io::Write;
use std::time::{Duration, Instant};

use futures::TryStreamExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Status;
use kube::api::{AttachParams, AttachedProcess};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio_util::io::ReaderStream;

use crate::base::error::{Context, Error, Result, bail};
use crate::base::text;
use crate::cluster::{Cluster, LabelSelector, Selection, Subject};
use crate::manifest::Object;
use crate::process::{self, Output};
use crate::readiness::pod::is_serving;

pub struct ExecOptions {
    pub container: Option<String>,
    pub stdin: Option<String>,
    pub timeout: Duration,
}

impl Cluster {
    /// The pods that a selection stands for: its own, or those of its workloads and Services.
    /// Pods that serve come first, and those that are being deleted last.
    pub async fn pods_of(&self, selection: &Selection) -> Result<Vec<Object>> {
        let mut pods = Vec::new();
        for object in self.list_existing(selection).await? {
            if object.is("", "Pod") {
                pods.push(object);
            } else {
                let owned = Subject::pods(object.namespace(), LabelSelector::of(&object)?);
                pods.extend(self.list_existing(&owned.into()).await?);
            }
        }
        pods.sort_by_key(|pod| (pod.is_deleting(), !is_serving(pod), pod.text("/status/phase") != "Running"));
        Ok(pods)
    }

    pub async fn exec(&self, pod: &Object, command: &[String], options: &ExecOptions) -> Result<Output> {
        let program = process::program(command)?;
        self.outwait_gap().await?;
        let run = async { finish(self.attach(pod, command, options).await?, options).await };
        tokio::time::timeout(options.timeout, run)
            .await
            .unwrap_or_else(|_| {
                Err(Error::lab(format!("not finished after {}", text::duration(options.timeout))))
            })
            .map_err(|error| error.within(format!("{program} in {}", pod.id())))
    }

    /// For output that is no text, or is large. What is returned has none.
    pub async fn exec_into(&self, pod: &Object, command: &[String], file: &mut impl Write) -> Result<Output> {
        let parameters =
            AttachParams::default().container(container(pod, &None)).max_stdout_buf_size(1 << 20);
        let mut process = self.start_in_pod(pod, command, &parameters).await?;
        let (stdout, status) =
            (process.stdout().expect("asked for"), process.take_status().expect("not taken before"));
        let copy = ReaderStream::new(stdout).try_for_each(|bytes| std::future::ready(file.write_all(&bytes)));
        let (copied, stderr, status) = futures::join!(copy, read_all(process.stderr()), status);
        copied.context("copying the output")?;
        Ok(Output { code: exit_code(status)?, stdout: String::new(), stderr: stderr? })
    }

    /// The time counts from when the API server has made the way, which is returned. No output means a timeout.
    pub async fn exec_timed(
        &self,
        pod: &Object,
        command: &[String],
        options: &ExecOptions,
    ) -> Result<(Instant, Option<Output>)> {
        let (process, began) = (self.attach(pod, command, options).await?, Instant::now());
        Ok((began, tokio::time::timeout(options.timeout, finish(process, options)).await.ok().transpose()?))
    }

    async fn attach(
        &self,
        pod: &Object,
        command: &[String],
        options: &ExecOptions,
    ) -> Result<AttachedProcess> {
        let parameters = AttachParams::default()
            .container(container(pod, &options.container))
            .stdin(options.stdin.is_some());
        Ok(self.start_in_pod(pod, command, &parameters).await?)
    }
}

async fn finish(mut process: AttachedProcess, options: &ExecOptions) -> Result<Output> {
    let (stdin, status) = (process.stdin(), process.take_status().expect("not taken before"));
    let feed = async {
        if let Some((mut pipe, input)) = stdin.zip(options.stdin.as_ref()) {
            // A command may end without reading its input; its exit code tells.
            pipe.write_all(input.as_bytes()).await.ok();
            pipe.shutdown().await.ok();
        }
        std::future::pending().await
    };
    // One loop fills all pipes, so reading them one after another would block it.
    let drain = async { futures::join!(read_all(process.stdout()), read_all(process.stderr()), status) };
    let (stdout, stderr, status) = tokio::select! { drained = drain => drained, never = feed => never };
    Ok(Output { code: exit_code(status)?, stdout: stdout?, stderr: stderr? })
}

/// The named container, else the one that kubectl would take.
pub(in crate::cluster) fn container<'a>(pod: &'a Object, named: &'a Option<String>) -> &'a str {
    let annotated = pod["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"].as_str();
    named.as_deref().or(annotated).unwrap_or(pod.text("/spec/containers/0/name"))
}

async fn read_all(pipe: Option<impl AsyncRead + Unpin>) -> Result<String> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes).await.context("reading the output")?;
    }
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn exit_code(status: Option<Status>) -> Result<i32> {
    let Some(status) = status else { bail!("the connection closed before an exit code came") };
    if status.status.as_deref() == Some("Success") {
        return Ok(0);
    }
    let causes = status.details.and_then(|details| details.causes).unwrap_or_default();
    let code = causes.into_iter().find(|cause| cause.reason.as_deref() == Some("ExitCode"));
    code.and_then(|cause| cause.message?.parse().ok())
        .ok_or_else(|| Error::harness(status.message.unwrap_or_default()))
}
