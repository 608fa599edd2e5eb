//! The state of a whole lab: for `labrig status`, and as the diagnostics of a failed run.

use std::path::Path;

use futures::{StreamExt, stream};

use super::{CONCURRENCY, Cluster, KindName, LogOptions, Scope, Selection, Subject};
use crate::error::Result;
use crate::event::secrets;
use crate::manifest::{self, Object, diff};
use crate::readiness::{self, State, Status, pod};
use crate::{paths, text};

const MOST_EXPLAINED: usize = 40;
const LOG_LINES: u32 = 200;

pub struct Finding {
    pub object: Object,
    pub status: Status,
    pub causes: Vec<String>,
}

pub struct Survey {
    pub findings: Vec<Finding>,
    pub unreadable: Vec<String>,
}

impl Cluster {
    /// Every workload, and every custom resource that was applied or that reports a status.
    pub async fn survey(&self) -> Result<Survey> {
        let sweep = self.sweep(&Scope::All, |group| !readiness::is_builtin(group)).await?;
        let workloads =
            [("apps", "Deployment"), ("apps", "StatefulSet"), ("apps", "DaemonSet"), ("batch", "Job")];
        let mut objects = self.list(&everywhere(&workloads)).await?;
        objects.extend(sweep.objects.into_iter().filter(is_judgeable));
        objects.sort_by_key(Object::id);
        let mut explained = 0;
        let findings = stream::iter(objects).map(|object| {
            let status = readiness::judge(&object);
            let needs_causes =
                matches!(status.state, State::Pending | State::Failed) && explained < MOST_EXPLAINED;
            explained += usize::from(needs_causes);
            async move {
                let causes = if needs_causes { self.causes(&object).await } else { Vec::new() };
                Finding { object, status, causes }
            }
        });
        Ok(Survey { findings: findings.buffered(CONCURRENCY).collect().await, unreadable: sweep.unreadable })
    }

    /// Writes what is not ready and why, those objects, all events, and the logs of pods in trouble.
    pub async fn write_diagnostics(&self, directory: &Path) -> Result<()> {
        let write = |name: &str, content: &str| {
            paths::write(&directory.join(name), secrets::redact(content).as_bytes())
        };
        let cluster = self.silent();
        let survey = cluster.survey().await?;
        let unready: Vec<_> = survey.findings.iter().filter(|finding| !finding.status.is_ready()).collect();
        write("not-ready.txt", &unready.iter().map(|finding| format!("{finding}\n")).collect::<String>())?;

        let mut pods = cluster.list(&everywhere(&[("", "Pod")])).await?;
        pods.retain(|pod| !readiness::judge(pod).is_ready());
        let objects = unready.iter().map(|finding| &finding.object).chain(&pods);
        let documents = objects.map(|object| {
            let mut value = diff::sanitized(object);
            // Before it is YAML, whose quoting and folding would hide a secret from the mask.
            secrets::redact_value(&mut value, &[]);
            format!("---\n{}", manifest::to_yaml(&value))
        });
        write("objects.yaml", &documents.collect::<String>())?;

        let mut events: Vec<String> =
            cluster.list(&everywhere(&[("", "Event")])).await?.iter().map(event_line).collect();
        events.sort();
        write("events.txt", &events.concat())?;

        for pod in pods.iter().take(MOST_EXPLAINED) {
            let Some(container) = pod::troubled_container(pod) else { continue };
            // A container that never started has no log.
            if let Ok(log) = cluster.logs(pod, &LogOptions::latest_of(container, LOG_LINES)).await {
                write(&format!("logs/{}.{}.log", pod.namespace(), pod.name()), &log)?;
            }
        }
        Ok(())
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.status.line(&self.object))?;
        self.causes.iter().try_for_each(|cause| write!(f, "\n{}", text::indent(cause)))
    }
}

fn everywhere(kinds: &[(&str, &str)]) -> Selection {
    Selection(
        kinds.iter().map(|(group, kind)| Subject::every(KindName::exact(group, kind), Scope::All)).collect(),
    )
}

/// A platform has many kinds that are plain data. They would all read as pending.
fn is_judgeable(object: &Object) -> bool {
    let is_applied = object.items("/metadata/managedFields").iter().any(|entry| entry["manager"] == "labrig");
    is_applied || !object.items("/status/conditions").is_empty() || readiness::flux::is_flux(object.group())
}

fn event_line(event: &Object) -> String {
    let time = event.text("/lastTimestamp").max(event.text("/eventTime"));
    let [severity, kind, name, reason, message] =
        ["/type", "/involvedObject/kind", "/involvedObject/name", "/reason", "/message"]
            .map(|at| event.text(at));
    format!("{time} {severity} {kind} {}/{name} {reason}: {}\n", event.namespace(), message.trim())
}
