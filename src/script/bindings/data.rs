//! Maps, text and formats.

use std::any::TypeId;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use rhai::{Dynamic, ImmutableString, Map};
use serde_json::Value;

use crate::error::{Context, Error, Result};
use crate::event::secrets;
use crate::manifest::{self, Object, remote};
use crate::script::api::Api;
use crate::script::convert::{Data, Shown, from_data};
use crate::text;

pub fn register(api: &mut Api) {
    api.section("Data and text");
    api.add(
        "at(value, path, default)",
        "The field at a path such as `status.conditions.0.type`, or `default` where it is absent. Keys may \
         hold dots.",
        |value: Value, path: String, default: Dynamic| {
            Ok(Object::field(&value, &path).map_or(default, from_data))
        },
    );
    api.add("has(value, path)", "Whether there is a field at the path.", |value: Value, path: String| {
        Ok(Object::field(&value, &path).is_some())
    });
    api.add(
        "merged(value, patch)",
        "A copy with a merge patch laid over it; `()` removes a field.",
        |mut value: Value, patch: Value| {
            json_patch::merge(&mut value, &patch);
            Ok(Data(value))
        },
    );
    api.add("join(items, separator)", "The items as one text.", |items: Vec<Shown>, separator: String| {
        Ok(items.into_iter().map(|item| item.0).collect::<Vec<_>>().join(&separator))
    });
    api.add("lines(text)", "The lines of a text.", |text: String| {
        Ok(Data(text.lines().map(String::from).collect::<Vec<_>>()))
    });
    api.add(
        "trimmed(text)",
        "A copy without outer white space. Rhai's `trim` changes its argument and returns `()`.",
        |text: String| Ok(text.trim().to_string()),
    );
    api.add(
        "replaced(text, old, new)",
        "A copy with each `old` replaced.",
        |text: String, old: String, new: String| Ok(text.replace(&old, &new)),
    );
    api.add(
        "matches(text, pattern)",
        "Whether a regular expression matches anywhere.",
        |text: String, pattern: String| Ok(regex(&pattern)?.is_match(&text)),
    );
    api.add(
        "captures(text, pattern)",
        "The groups of the first match, or `()`.",
        |text: String, pattern: String| {
            let groups = |found: regex::Captures| {
                found
                    .iter()
                    .skip(1)
                    .map(|group| group.map_or("", |group| group.as_str()).to_string())
                    .collect()
            };
            Ok(Data::<Option<Vec<String>>>(regex(&pattern)?.captures(&text).map(groups)))
        },
    );
    api.replace(
        "parse_json(text)",
        "The value of JSON text.",
        &[TypeId::of::<ImmutableString>()],
        |text: String| serde_json::from_str::<Value>(&text).context("parse_json").map(Data),
    );
    api.replace("to_json(value)", "A value as JSON text.", &[TypeId::of::<Map>()], |value: Value| {
        Ok(value.to_string())
    });
    api.add("parse_yaml(text)", "The value of one YAML document, as kubectl reads it.", |text: String| {
        match <[_; 1]>::try_from(manifest::documents(&text)?) {
            Ok([document]) => Ok(Data(document.value)),
            Err(documents) => {
                Err(Error::harness(format!("parse_yaml: expected one document, not {}", documents.len())))
            }
        }
    });
    api.add("to_yaml(value)", "A value as YAML text.", |value: Value| Ok(manifest::to_yaml(&value)));
    api.add("base64_encode(text)", "Text as base64.", |text: String| Ok(BASE64_STANDARD.encode(text)));
    api.add("base64_decode(text)", "Base64 as text.", |encoded: String| {
        text::read(BASE64_STANDARD.decode(encoded.trim()).context("base64_decode")?.as_slice())
    });
    api.add("sha256(text)", "The digest, as hex.", |text: String| Ok(remote::sha256(text.as_bytes())));
    api.add(
        "secret(text)",
        "Returns the text, and masks it from now on. The values of Secrets are masked without this.",
        |text: String| {
            secrets::register(&text);
            Ok(text)
        },
    );
}

fn regex(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).context("the pattern")
}
