//! Everything that a cluster holds at one moment, read with kubectl.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::support::Workspace;
use crate::support::command::succeed;

/// Records of what happened, not state.
const IGNORED: [&str; 3] = ["events", "events.events.k8s.io", "componentstatuses"];

/// The objects by [`id`].
pub struct Snapshot(pub BTreeMap<String, Value>);

/// `Kind/namespace/name`, where a custom kind has its group.
pub fn id(object: &Value) -> String {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let group = text("/apiVersion").split_once('/').map(|(group, _)| format!(".{group}")).unwrap_or_default();
    format!("{}{group}/{}/{}", text("/kind"), text("/metadata/namespace"), text("/metadata/name"))
}

impl Snapshot {
    pub fn take(workspace: &Workspace) -> Self {
        let kinds = succeed(workspace.kubectl("api-resources --verbs list --output name"));
        Self::of(
            workspace,
            &kinds.lines().filter(|kind| !IGNORED.contains(kind)).collect::<Vec<_>>().join(","),
        )
    }

    pub fn of(workspace: &Workspace, kinds: &str) -> Self {
        let listed = workspace.get(&format!("{kinds} --all-namespaces --show-managed-fields"));
        Self(listed["items"].as_array().unwrap().iter().map(|object| (id(object), object.clone())).collect())
    }

    /// Each object's UID and generation, where it has one.
    pub fn generations(&self) -> BTreeMap<&String, (&Value, &Value)> {
        let metadata = self.0.iter().map(|(id, object)| (id, &object["metadata"]));
        let counted = metadata.filter(|(_, metadata)| metadata["generation"].is_number());
        counted.map(|(id, metadata)| (id, (&metadata["uid"], &metadata["generation"]))).collect()
    }

    /// What labrig has applied, without what differs between two equal labs.
    pub fn applied(&self) -> BTreeMap<String, Value> {
        let is_applied = |object: &Value| managers(object).contains("labrig");
        let intent = |object: &Value| {
            let keys = object["data"].as_object().map(|data| data.keys().collect::<Vec<_>>());
            let mut spec = object["spec"].clone();
            if let ("Service", Some(spec)) = (object["kind"].as_str().unwrap(), spec.as_object_mut()) {
                spec.retain(|field, _| !field.starts_with("clusterIP"));
            }
            serde_json::json!([spec, object["metadata"]["labels"], keys])
        };
        self.0
            .iter()
            .filter(|(_, object)| is_applied(object))
            .map(|(id, object)| (id.clone(), intent(object)))
            .collect()
    }

    /// The objects that the stand-ins planted as the platform's.
    pub fn platform(&self) -> BTreeMap<&String, Value> {
        let planted = self
            .0
            .iter()
            .filter(|(_, object)| object["metadata"]["labels"]["test.labrig.dev/platform"] == "true");
        let settled = |object: &Value| {
            let mut object = object.clone();
            object["status"].take();
            if object["kind"] == "Node" {
                // Kubernetes edits these in a node's first seconds.
                object["spec"]["taints"].take();
                object["metadata"]["annotations"]["node.alpha.kubernetes.io/ttl"].take();
            }
            let metadata = object["metadata"].as_object_mut().unwrap();
            metadata.retain(|field, _| !["managedFields", "resourceVersion"].contains(&field.as_str()));
            object
        };
        planted.map(|(id, object)| (id, settled(object))).collect()
    }

    /// The data of each Secret.
    pub fn secrets(&self) -> BTreeMap<String, Value> {
        let secrets = self.0.iter().filter(|(_, object)| object["kind"] == "Secret");
        secrets.map(|(id, secret)| (id.clone(), secret["data"].clone())).collect()
    }

    /// Every long value in a Secret, also as it is stored. Certificates are public.
    pub fn secret_texts(&self) -> BTreeSet<String> {
        let word = regex::Regex::new("[A-Za-z0-9+/=.]{20,}").unwrap();
        let mut texts = BTreeSet::new();
        for data in self.secrets().values().filter_map(Value::as_object) {
            for (_, encoded) in data.iter().filter(|(key, _)| !key.ends_with(".crt")) {
                let encoded = encoded.as_str().unwrap();
                let both = format!("{encoded} {}", decoded(encoded));
                texts.extend(word.find_iter(&both).map(|found| found.as_str().to_owned()));
            }
        }
        texts
    }
}

pub fn managers(object: &Value) -> BTreeSet<&str> {
    let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
    entries.map(|entry| entry["manager"].as_str().unwrap()).collect()
}

pub fn decoded(encoded: &str) -> String {
    String::from_utf8_lossy(&BASE64_STANDARD.decode(encoded).unwrap()).into()
}

/// Fails with the entries of `before` that `after` lacks or has otherwise, and not with both whole.
#[track_caller]
pub fn assert_kept<K: Ord + std::fmt::Display, V: PartialEq + std::fmt::Debug>(
    what: &str,
    before: &BTreeMap<K, V>,
    after: &BTreeMap<K, V>,
) {
    let changed = before.iter().filter(|(key, value)| after.get(key) != Some(value));
    let lines: Vec<_> =
        changed.map(|(key, value)| format!("{key}: {value:?} became {:?}", after.get(key))).collect();
    assert!(lines.is_empty(), "{what}:\n{}", lines.join("\n"));
}
