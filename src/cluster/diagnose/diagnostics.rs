//! What a failed run keeps of its lab. CI publishes it, so it tells what went wrong and not how the lab is
//! configured.

use serde_json::Value;

use super::survey::everywhere;
use crate::base::error::Result;
use crate::cluster::Cluster;
use crate::cluster::transport::request::TOUCHED;
use crate::event::lock;
use crate::event::secrets::{self, MASK};
use crate::manifest::{self, Object};

/// Whatever is below a field of such a name is configuration, in a status too.
const CONFIGURATION: [&str; 12] = [
    "value",
    "values",
    "valuesObject",
    "args",
    "command",
    "substitute",
    "parameters",
    "patch",
    "data",
    "stringData",
    "config",
    "annotations",
];

/// Outside the status and the metadata, only the text below a field whose name ends so is kept.
const NAMING: [&str; 21] = [
    "apiversion",
    "kind",
    "name",
    "names",
    "namespace",
    "image",
    "chart",
    "version",
    "tag",
    "path",
    "type",
    "policy",
    "interval",
    "timeout",
    "labels",
    "selector",
    "requests",
    "limits",
    "protocol",
    "effect",
    "modes",
];

impl Cluster {
    /// What is not ready and why, those objects with these pods, and the events, each with the name of its file.
    pub(super) async fn diagnostics(&self, pods: &[&Object]) -> Result<[(&'static str, String); 3]> {
        let touched = lock(&TOUCHED).clone();
        let is_touched =
            |object: &Object| object.namespace().is_empty() || touched.contains(object.namespace());
        let cluster = self.silent();
        let survey = cluster.survey_of(is_touched).await?;
        let unready: Vec<_> = survey.findings.iter().filter(|finding| !finding.status.is_ready()).collect();
        // A status, an event or a log may repeat a password of the configuration.
        unready.iter().for_each(|finding| secrets::register_credentials(&finding.object["spec"]));

        let objects = unready.iter().map(|finding| &finding.object).chain(pods.iter().copied());
        let documents = objects.map(|object| format!("---\n{}", manifest::to_yaml(&outline(object))));

        let events = cluster.list(&everywhere(&[("", "Event")])).await?;
        // Those of nodes and other objects without a namespace are kept in `default`.
        let is_wanted =
            |event: &&Object| is_touched(event) || event.text("/involvedObject/namespace").is_empty();
        let mut events: Vec<String> = events.iter().filter(is_wanted).map(event_line).collect();
        events.sort();
        Ok([
            ("not-ready.txt", unready.iter().map(|finding| format!("{finding}\n")).collect()),
            ("objects.yaml", documents.collect()),
            ("events.txt", events.concat()),
        ])
    }
}

/// The object's status, names and numbers.
fn outline(object: &Object) -> Value {
    let mut value = object.0.clone();
    let bookkeeping =
        serde_json::json!({"managedFields": null, "annotations": {secrets::LAST_APPLIED: null}});
    json_patch::merge(&mut value["metadata"], &bookkeeping);
    for (name, field) in value.as_object_mut().into_iter().flatten() {
        mask(name, field, matches!(name.as_str(), "status" | "metadata"));
    }
    // Before it is YAML, which a mask in the middle of a value would break.
    secrets::redact_value(&mut value, &[]);
    value
}

fn mask(name: &str, value: &mut Value, is_public: bool) {
    let lower_case = name.to_lowercase();
    let is_public = is_public || NAMING.iter().any(|ending| lower_case.ends_with(ending));
    match value {
        Value::Object(fields) if fields.is_empty() => {}
        _ if CONFIGURATION.contains(&name) => *value = MASK.into(),
        Value::String(_) if !is_public => *value = MASK.into(),
        Value::Array(items) => items.iter_mut().for_each(|item| mask(name, item, is_public)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| mask(name, field, is_public)),
        _ => {}
    }
}

fn event_line(event: &Object) -> String {
    let time = event.text("/lastTimestamp").max(event.text("/eventTime"));
    let [severity, kind, name, reason, message] =
        ["/type", "/involvedObject/kind", "/involvedObject/name", "/reason", "/message"]
            .map(|at| event.text(at));
    format!("{time} {severity} {kind} {}/{name} {reason}: {}\n", event.namespace(), message.trim())
}
