//! What a run keeps of its lab when something fails: the logs of the pods that it may concern, and the diagnostics.

use std::cmp::Reverse;
use std::path::Path;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use tokio::time::timeout;

use crate::base::error::{Context, Result};
use crate::base::{paths, text};
use crate::cluster::{Cluster, KindName, LogOptions};
use crate::event::{Evidence, SavedLog, secrets};
use crate::manifest::Object;
use crate::readiness::{self, pod};

const MOST_LOGS: usize = 40;
const LOG_LINES: u32 = 1000;
const LOG_BYTES: usize = 128 << 10;
const FILE_BYTES: usize = 1 << 20;
const EXCERPT_LINES: usize = 15;
const EXCERPT_BYTES: usize = 3000;

pub struct Failure {
    pub at_ms: u64,
    /// All that was said of it. It may name pods and workloads.
    pub words: String,
}

impl Cluster {
    /// Writes to `folder` of the run directory. What it has saved is returned with any error too.
    pub async fn save_evidence(
        &self,
        run_directory: &Path,
        folder: &str,
        failure: &Failure,
        started: Timestamp,
        limit: Duration,
    ) -> (Evidence, Result<()>) {
        // Logs go with their pods, so they are read at once. They wait to be written for the passwords that the
        // diagnostics find.
        let pods = timeout(limit, self.ranked_pods(&failure.words, started)).await.unwrap_or_default();
        let suspects: Vec<_> =
            pods.iter().filter(|(is_suspect, _)| *is_suspect).map(|(_, pod)| pod).collect();
        let (logs, files) = futures::join!(
            timeout(limit, self.first_logs(&pods)),
            timeout(limit, self.diagnostics(&suspects))
        );
        let write = |name: &str, content: &str, most: usize| {
            let (path, content) = (format!("{folder}/{name}"), text::printable(&secrets::redact(content)));
            let kept = end_of(&content, most);
            paths::write(&run_directory.join(&path), kept.as_bytes()).map(|()| (path, kept.to_string()))
        };
        let mut evidence = Evidence { failed_ms: failure.at_ms, ..Evidence::default() };
        let save = || {
            for (log, content) in logs.iter().flatten() {
                let (path, kept) = write(&log.path, content, LOG_BYTES)?;
                if evidence.logs.is_empty() {
                    let lines: Vec<_> = end_of(&kept, EXCERPT_BYTES).lines().collect();
                    evidence.excerpt = lines[lines.len().saturating_sub(EXCERPT_LINES)..].join("\n");
                }
                evidence.logs.push(SavedLog { path, ..log.clone() });
            }
            for (name, content) in files.context("reading the objects")?? {
                evidence.files.push(write(name, &content, FILE_BYTES)?.0);
            }
            logs.context("reading the logs").map(drop)
        };
        let saved = save();
        (evidence, saved)
    }

    /// A pod that is ready may still be the one that answers wrongly, so the newest of those fill the rest.
    /// Each comes with whether it is a suspect.
    async fn ranked_pods(&self, words: &str, started: Timestamp) -> Vec<(bool, Object)> {
        let (mut pods, _) = self.list_within(KindName::exact("", "Pod"), &self.touched_namespaces()).await;
        let suspicion = |pod: &Object| {
            let has_restarted =
                pod::container_statuses(pod).any(|status| pod::last_ended(status) > Some(started));
            let is_unready = !readiness::judge(pod).is_ready();
            let is_named = text::mentions(words, workload_name(pod));
            [is_unready && is_named, is_unready, has_restarted, is_named]
        };
        pods.retain(|pod| !pod.namespace().starts_with("kube-") || suspicion(pod).contains(&true));
        pods.sort_by_cached_key(|pod| {
            Reverse((suspicion(pod), pod.text("/metadata/creationTimestamp").to_owned()))
        });
        pods.iter().for_each(|pod| secrets::register_credentials(&pod["spec"]));
        pods.into_iter().map(|pod| (suspicion(&pod).contains(&true), pod)).collect()
    }

    async fn first_logs(&self, pods: &[(bool, Object)]) -> Vec<(SavedLog, String)> {
        let wanted = pods.iter().flat_map(|(is_suspect, pod)| {
            logs_of(pod).into_iter().map(move |(container, previous)| (pod, container, previous, *is_suspect))
        });
        let reads = wanted.take(MOST_LOGS).map(async |(pod, container, previous, is_suspect)| {
            let options = LogOptions {
                container: Some(container.into()),
                tail: Some(LOG_LINES),
                since: None,
                previous,
            };
            let content = self.logs(pod, &options).await.ok().filter(|content| !content.is_empty())?;
            let (namespace, name, age) =
                (pod.namespace(), pod.name(), if previous { ".previous" } else { "" });
            let log = SavedLog {
                path: format!("logs/{namespace}.{name}.{container}{age}.log"),
                pod: format!("{namespace}/{name}"),
                container: container.into(),
                is_previous: previous,
                is_suspect,
            };
            Some((log, content))
        });
        join_all(reads).await.into_iter().flatten().collect()
    }
}

/// Each container that has run, the one in trouble first, and whether its previous log is meant.
fn logs_of(pod: &Object) -> Vec<(&str, bool)> {
    let mut statuses: Vec<_> = pod::container_statuses(pod).collect();
    statuses.sort_by_key(|status| {
        (Some(*status) != pod::troubled_container(pod), status["state"]["terminated"]["exitCode"] == 0)
    });
    let mut logs = Vec::new();
    for status in statuses {
        let name = status["name"].as_str().unwrap_or_default();
        logs.extend(status["state"]["waiting"].is_null().then_some((name, false)));
        logs.extend(status["lastState"]["terminated"].is_object().then_some((name, true)));
    }
    logs
}

/// A successor has another name than the pod that a fault has hit.
fn workload_name(pod: &Object) -> &str {
    let owner = Some(pod.text("/metadata/ownerReferences/0/name")).filter(|name| !name.is_empty());
    let (name, hash) = (owner.unwrap_or(pod.name()), pod.text("/metadata/labels/pod-template-hash"));
    name.strip_suffix(hash).unwrap_or(name).trim_end_matches('-')
}

fn end_of(text: &str, most_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(most_bytes))..]
}
