//! A manifest's digest. It is published, so it leaves out whatever may be a credential: a password could be
//! found by trying words until the digest fits.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Object;
use crate::event::{About, Fact, secrets};

/// Also the checksums of Secrets that charts put into a pod's annotations.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let names = "pass(word|wd|phrase)?|pwd?|secret|token|key|auth|credential";
    Regex::new(&format!(r"(?i-u)({names})s?(\b|_)|checksum|hash")).unwrap()
});

pub fn fingerprint(object: &Object) -> Fact {
    let mut digest = Sha256::new();
    if object.kind() == "CustomResourceDefinition" {
        digest.update(object.to_string());
    } else if secrets::is_secret(object) {
        let keys = ["data", "stringData"].map(|field| object[field].as_object().into_iter().flatten());
        keys.into_iter().flatten().for_each(|(key, _)| add_text(key, &mut digest));
        add(&object["type"], &mut digest);
        add(&object["metadata"]["labels"], &mut digest);
    } else {
        add(object, &mut digest);
    }
    Fact::new(About::Object, object.id(), hex::encode(&digest.finalize()[..6]))
}

fn add(value: &Value, digest: &mut Sha256) {
    match value {
        Value::Object(_) if secrets::is_secret(value) && value.get("apiVersion").is_some() => {}
        Value::Object(fields) => {
            let is_variable = CREDENTIAL.is_match(value["name"].as_str().unwrap_or_default());
            for (name, field) in BTreeMap::from_iter(fields) {
                add_text(name, digest);
                if !(CREDENTIAL.is_match(name) || (is_variable && name == "value")) {
                    add(field, digest);
                }
            }
        }
        Value::Array(items) => {
            harmless(items, |item| item.as_str().filter(|text| !text.contains('\n')))
                .for_each(|item| add(item, digest));
        }
        Value::String(text) => {
            let redacted = secrets::redact(text);
            let lines: Vec<&str> = redacted.lines().collect();
            harmless(&lines, |line| Some(*line)).for_each(|line| add_text(line, digest));
        }
        other => add_text(&secrets::redact(&other.to_string()), digest),
    }
    digest.update([1]);
}

/// Neither an item that names a credential nor the next, as in `--password`, `x`.
fn harmless<T>(items: &[T], text_of: impl Fn(&T) -> Option<&str>) -> impl Iterator<Item = &T> {
    let mut follows_name = false;
    items.iter().filter(move |item| {
        let is_name = text_of(item).is_some_and(|text| CREDENTIAL.is_match(text));
        !(std::mem::replace(&mut follows_name, is_name) || is_name)
    })
}

fn add_text(text: &str, digest: &mut Sha256) {
    digest.update(text);
    digest.update([0]);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_told_apart(kind: &str, body: &str) -> bool {
        let of = |word: &str| {
            let yaml = format!("{{apiVersion: v1, kind: {kind}, metadata: {{name: a}}, {body}}}");
            fingerprint(&crate::manifest::parse(&yaml.replace("WORD", word), "test").unwrap()[0]).value
        };
        of("abc") != of("xyz")
    }

    #[test]
    fn configuration_counts_and_no_credential_does() {
        for body in [
            "data: {color: WORD}",
            "data: {WORD: a}",
            "spec: {image: 'keystone:WORD'}",
            r#"data: {a.ini: "password = 1\n\ncolor = WORD"}"#,
            r#"spec: {command: [sh, "token=1\n\necho WORD"]}"#,
        ] {
            assert!(is_told_apart("ConfigMap", body), "{body}");
        }
        for body in [
            "data: {adminPassword: WORD}",
            "spec: {env: [{name: API_KEY, value: WORD}]}",
            "spec: {args: [--token, WORD]}",
            "spec: {args: ['--pw=WORD']}",
            r#"data: {a.yaml: "password: |\n  WORD"}"#,
            "data: {url: 'mysql://nova:WORD@db/nova'}",
            "spec: {annotations: {checksum/config: WORD}}",
            "spec: {resources: [{apiVersion: v1, kind: Secret, stringData: {a: WORD}}]}",
        ] {
            assert!(!is_told_apart("ConfigMap", body), "{body}");
        }
        assert!(!is_told_apart("Secret", "stringData: {a: WORD}"));
        assert!(is_told_apart("Secret", "stringData: {WORD: a}"));
    }
}
