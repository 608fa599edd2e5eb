//! What holds back a delete: finalizers, whether their controllers still run, and what is left inside.

use super::causes::nested;
use crate::base::error::Result;
use crate::cluster::{Cluster, KindName, Scope, Selection, Subject};
use crate::manifest::Object;
use crate::readiness::condition::Condition;

/// Finalizers of Kubernetes' own controllers, which are no Deployments.
const BUILT_IN: [&str; 6] = [
    "kubernetes.io/",
    "batch.kubernetes.io/",
    "service.kubernetes.io/",
    "foregroundDeletion",
    "orphan",
    "customresourcecleanup.apiextensions.k8s.io",
];

/// Words that many controllers' names and domains have, and that identify none.
const COMMON_WORDS: [&str; 14] = [
    "io",
    "com",
    "org",
    "net",
    "dev",
    "cloud",
    "k8s",
    "info",
    "toolkit",
    "finalizer",
    "finalizers",
    "manager",
    "controller",
    "operator",
];

const CONTENTS_SHOWN: usize = 20;

impl Cluster {
    pub(in crate::cluster) async fn holders(&self, object: &Object) -> Result<Vec<String>> {
        let controllers = ["Deployment", "StatefulSet"]
            .map(|kind| Subject::every(KindName::exact("apps", kind), Scope::All));
        let controllers = self.list(&Selection(controllers.into())).await.ok();
        let finalizers = |object: &Object| -> Vec<String> {
            let lines =
                object.finalizers().into_iter().map(|name| describe(name, object, controllers.as_deref()));
            lines.collect()
        };
        let mut lines = finalizers(object);
        let (contents, unreadable) = self.contents(object).await?;
        lines.extend(
            Condition::all_in(object, &object["status"])
                .filter(|condition| object.is("", "Namespace") || condition.name() == "DeletionIsBlocked")
                .filter(Condition::is_true)
                .map(|condition| condition.to_string()),
        );
        for left in contents.iter().take(CONTENTS_SHOWN) {
            lines.extend(nested(format!("still there: {}", left.id()), finalizers(left)));
        }
        if contents.len() > CONTENTS_SHOWN {
            lines.push(format!("and {} more", contents.len() - CONTENTS_SHOWN));
        }
        lines.extend(unreadable.iter().map(|group| format!("could not be read, and may hold more: {group}")));
        Ok(lines)
    }

    /// What is left in a namespace or of a CRD, those with finalizers first; and what could not be read.
    async fn contents(&self, object: &Object) -> Result<(Vec<Object>, Vec<String>)> {
        let (mut contents, unreadable) = if object.is("", "Namespace") {
            let sweep = self.sweep(&Scope::In(object.name().into()), |_| true).await?;
            (sweep.objects, sweep.unreadable)
        } else if object.is("apiextensions.k8s.io", "CustomResourceDefinition") {
            let kind = KindName::exact(object.text("/spec/group"), object.text("/spec/names/kind"));
            (self.list(&Selection::from(Subject::every(kind, Scope::All)).if_served()).await?, Vec::new())
        } else {
            Default::default()
        };
        contents.sort_by_key(|left| left.finalizers().is_empty());
        Ok((contents, unreadable))
    }
}

fn describe(finalizer: &str, object: &Object, controllers: Option<&[Object]>) -> String {
    let whose = match controllers.map(|controllers| likely_controller(finalizer, object, controllers)) {
        _ if BUILT_IN.iter().any(|prefix| finalizer.starts_with(prefix)) => "Kubernetes' own".into(),
        None => "no right to look for its controller".into(),
        Some(None) => "no workload is named after it, so its controller seems not to be installed".into(),
        Some(Some(controller)) => {
            let state = match controller.int("/status/readyReplicas").unwrap_or(0) {
                0 => "is not running",
                _ => "is running",
            };
            format!("its controller, by name {}, {state}", controller.id())
        }
    };
    format!("finalizer {finalizer}: {whose}")
}

/// Nothing links a finalizer to a workload but names. The field manager that set it is usually the
/// controller's program; failing that, its domain and the object's group tend to recur in the workload's name.
fn likely_controller<'a>(finalizer: &str, object: &Object, controllers: &'a [Object]) -> Option<&'a Object> {
    let owns = |entry: &&serde_json::Value| {
        entry["fieldsV1"]["f:metadata"]["f:finalizers"][format!("v:\"{finalizer}\"")].is_object()
    };
    let manager =
        object.items("/metadata/managedFields").iter().find(owns).and_then(|entry| entry["manager"].as_str());
    let domain = finalizer.split('/').next().unwrap_or_default();
    let clues = manager.into_iter().chain(domain.split('.')).chain(object.group().split('.'));
    let is_controller_name =
        |name: &str| ["operator", "controller", "manager"].iter().any(|word| name.contains(word));
    clues.filter(|clue| clue.len() > 2 && !COMMON_WORDS.contains(clue)).find_map(|clue| {
        let named = controllers.iter().filter(|controller| controller.name().contains(clue));
        named.min_by_key(|controller| (!is_controller_name(controller.name()), controller.name().len()))
    })
}
