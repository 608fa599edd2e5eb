//! A Kubernetes object as JSON, and its identity.

use std::fmt::{self, Display};
use std::ops::{Deref, DerefMut};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::error::{Context, Result, bail};
use crate::base::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Object(pub Value);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectId {
    pub group: String,
    pub kind: String,
    /// Empty for a cluster-scoped object, and in a manifest that leaves it to the context.
    pub namespace: String,
    pub name: String,
}

impl Object {
    /// Refuses a value that does not say what it is.
    pub fn checked(value: Value) -> Result<Self> {
        if !value.is_object() {
            bail!("expected a Kubernetes object, which is a mapping");
        }
        if value["kind"] == "Kustomization" && value.pointer("/metadata/name").is_none() {
            bail!("this is a kustomization, not an object: render its directory with -k");
        }
        for (field, is_required) in
            [("apiVersion", true), ("kind", true), ("metadata.name", true), ("metadata.namespace", false)]
        {
            match field.split('.').fold(&value, |value, key| &value[key]) {
                Value::String(text) if !text.is_empty() => {}
                Value::String(_) | Value::Null if is_required => bail!("{field} is missing"),
                Value::String(_) | Value::Null => {}
                other => bail!("{field} must be a string, but reads as {other}: put it in quotes"),
            }
        }
        Ok(Self(value))
    }

    /// The string at a JSON pointer; empty where there is none.
    pub fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn int(&self, pointer: &str) -> Option<i64> {
        self.pointer(pointer).and_then(Value::as_i64)
    }

    pub fn flag(&self, pointer: &str) -> bool {
        self.pointer(pointer).and_then(Value::as_bool).unwrap_or_default()
    }

    /// The array at a JSON pointer; empty where there is none.
    pub fn items(&self, pointer: &str) -> &[Value] {
        self.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn api_version(&self) -> &str {
        self["apiVersion"].as_str().unwrap_or_default()
    }

    pub fn group(&self) -> &str {
        self.api_version().rsplit_once('/').map_or("", |(group, _)| group)
    }

    pub fn kind(&self) -> &str {
        self["kind"].as_str().unwrap_or_default()
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind() == kind && self.group() == group
    }

    pub fn name(&self) -> &str {
        self.metadata("name")
    }

    pub fn namespace(&self) -> &str {
        self.metadata("namespace")
    }

    pub fn uid(&self) -> &str {
        self.metadata("uid")
    }

    pub fn resource_version(&self) -> &str {
        self.metadata("resourceVersion")
    }

    pub fn generation(&self) -> Option<i64> {
        self.int("/metadata/generation")
    }

    pub fn is_deleting(&self) -> bool {
        !self.metadata("deletionTimestamp").is_empty()
    }

    pub fn finalizers(&self) -> Vec<&str> {
        self.items("/metadata/finalizers").iter().filter_map(Value::as_str).collect()
    }

    /// The decoded value of one key of a Secret.
    pub fn secret_value(&self, key: &str) -> Result<String> {
        let Some(encoded) = self["data"][key].as_str() else { bail!("{} has no key {key}", self.id()) };
        text::read(BASE64_STANDARD.decode(encoded).context(self.id())?.as_slice())
    }

    pub fn id(&self) -> ObjectId {
        ObjectId::new(self.group(), self.kind(), self.namespace(), self.name())
    }

    /// The value at a path such as `status.containerStatuses.0.ready`.
    /// A key may itself hold dots: `metadata.labels.app.kubernetes.io/name`.
    pub fn field<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
        let child = |key: &str| match value {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => value.get(key),
        };
        let through = |(dot, _)| Self::field(child(&path[..dot])?, &path[dot + 1..]);
        child(path).filter(|found| !found.is_null()).or_else(|| path.match_indices('.').find_map(through))
    }

    fn metadata(&self, field: &str) -> &str {
        self["metadata"][field].as_str().unwrap_or_default()
    }
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl DerefMut for Object {
    fn deref_mut(&mut self) -> &mut Value {
        &mut self.0
    }
}

impl ObjectId {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }
}

impl Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_crosses_arrays_and_dotted_keys() {
        let value = json!({"labels": {"app.kubernetes.io/name": "x"}, "ports": [{"port": 80}], "none": null});
        assert_eq!(Object::field(&value, "labels.app.kubernetes.io/name"), Some(&json!("x")));
        assert_eq!(Object::field(&value, "ports.0.port"), Some(&json!(80)));
        for absent in ["ports.1.port", "labels.app", "none", ""] {
            assert_eq!(Object::field(&value, absent), None, "{absent}");
        }
    }

    #[test]
    fn a_name_that_yaml_read_as_a_number_asks_for_quotes() {
        let error = Object::checked(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": 7}}));
        assert!(error.unwrap_err().message.contains("put it in quotes"));
    }
}
