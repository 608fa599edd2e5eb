//! Kustomize and YAML to objects, and objects back to text.

mod dialect;
pub mod diff;
mod fingerprint;
mod kustomize;
mod layout;
mod object;
mod overlays;
pub mod remote;
mod scalar;
mod yaml;

use std::path::Path;

use serde_json::Value;

pub use fingerprint::fingerprint;
pub use kustomize::{BuildOptions, Kustomize};
pub use object::{Object, ObjectId};
pub use overlays::Overlays;
pub use yaml::{Document, documents};

use crate::base::error::{Context, Result, bail};
use crate::base::text;
use crate::event::secrets;

/// The objects in YAML or JSON `text`, with lists flattened. `origin` names the input in errors.
pub fn parse(text: &str, origin: &str) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for document in documents(text).map_err(|error| error.within(origin))? {
        flatten(document.value, &mut objects)
            .map_err(|error| error.within(format!("{origin}: line {}", document.line)))?;
    }
    Ok(objects)
}

/// Reads a file, every manifest below a directory, or standard input for `-`.
pub fn read(path: &Path) -> Result<Vec<Object>> {
    if path == Path::new("-") {
        let text = text::read(std::io::stdin()).map_err(|error| error.within("standard input"))?;
        return parse(&text, "standard input");
    }
    let mut objects = Vec::new();
    for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry.context(format!("cannot read {}", path.display()))?;
        let file = entry.path();
        if !entry.file_type().is_dir() && (entry.depth() == 0 || has_manifest_extension(file)) {
            objects.extend(parse(&text::read_file(file)?, &file.display().to_string())?);
        }
    }
    Ok(objects)
}

/// YAML that reads back as the same value, in kubectl too.
pub fn to_yaml(value: &Value) -> String {
    serde_saphyr::to_string(value).expect("any JSON value is YAML")
}

pub fn has_manifest_extension(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

fn flatten(mut value: Value, objects: &mut Vec<Object>) -> Result<()> {
    // kubectl goes by the items, however the kind is spelled.
    let is_list = value["kind"]
        .as_str()
        .is_some_and(|kind| kind.ends_with("List") || value["metadata"]["name"].is_null());
    if is_list && let Some(items) = value.get_mut("items").map(Value::take) {
        return match items {
            Value::Array(items) => {
                items.into_iter().try_for_each(|item| flatten(typed_as_in(&value, item), objects))
            }
            Value::Null => Ok(()),
            _ => bail!("the items of a list must be a sequence"),
        };
    }
    secrets::register_object(&value);
    objects.push(Object::checked(value)?);
    Ok(())
}

/// The items of a `ConfigMapList`, as the API server prints it, do not say what they are.
fn typed_as_in(list: &Value, mut item: Value) -> Value {
    if item.is_object() && item["kind"].is_null() && item["apiVersion"].is_null() {
        item["kind"] = list["kind"].as_str().and_then(|kind| kind.strip_suffix("List")).into();
        item["apiVersion"] = list["apiVersion"].clone();
    }
    item
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

    #[test]
    fn lists_are_flattened() {
        let list = format!("apiVersion: v1\nkind: List\nitems:\n- {}", text::indent(CONFIG_MAP).trim_start());
        for list in [list.replace("List", "list"), list] {
            assert_eq!(parse(&list, "f").unwrap(), parse(CONFIG_MAP, "f").unwrap());
        }
    }

    #[test]
    fn a_document_that_is_no_object_is_named_by_its_line() {
        let error = parse(&format!("{CONFIG_MAP}---\napiVersion: v1\nmetadata: {{name: b}}"), "f.yaml");
        assert_eq!(error.unwrap_err().message, "f.yaml: line 5: kind is missing");
    }

    #[test]
    fn strings_that_look_like_other_types_survive_writing() {
        let value =
            serde_json::json!({"on": ["yes", "on", "n", "0644", "1_000", "1e3", "~", "=", "0x1F", ""]});
        assert_eq!(documents(&to_yaml(&value)).unwrap()[0].value, value);
    }
}
