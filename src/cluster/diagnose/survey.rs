//! The state of a whole lab: for `labrig status`, and as the diagnostics of a failed run.

use futures::{StreamExt, stream};

use crate::base::error::Result;
use crate::base::text;
use crate::cluster::{CONCURRENCY, Cluster, KindName, Scope, Selection, Subject};
use crate::manifest::Object;
use crate::readiness::{self, State, Status};

const MOST_EXPLAINED: usize = 40;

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
        self.survey_of(|_| true).await
    }

    pub(in crate::cluster) async fn survey_of(&self, is_wanted: impl Fn(&Object) -> bool) -> Result<Survey> {
        let sweep = self.sweep(&Scope::All, |group| !readiness::is_builtin(group)).await?;
        let workloads =
            [("apps", "Deployment"), ("apps", "StatefulSet"), ("apps", "DaemonSet"), ("batch", "Job")];
        let mut objects = self.list(&everywhere(&workloads)).await?;
        objects.extend(sweep.objects.into_iter().filter(is_judgeable));
        objects.retain(is_wanted);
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
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.status.line(&self.object))?;
        self.causes.iter().try_for_each(|cause| write!(f, "\n{}", text::indent(cause)))
    }
}

pub(in crate::cluster) fn everywhere(kinds: &[(&str, &str)]) -> Selection {
    Selection(
        kinds.iter().map(|(group, kind)| Subject::every(KindName::exact(group, kind), Scope::All)).collect(),
    )
}

/// A platform has many kinds that are plain data. They would all read as pending.
fn is_judgeable(object: &Object) -> bool {
    let is_applied = object.items("/metadata/managedFields").iter().any(|entry| entry["manager"] == "labrig");
    is_applied || !object.items("/status/conditions").is_empty() || readiness::flux::is_flux(object.group())
}
