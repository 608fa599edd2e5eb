//! The rules that the schema and the webhook of NeutronMetadataAgent apply to a new object, so that a
//! mistake shows with no cluster. The catalogue of Neutron's options is not among them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Object;

const LEVELS: [&str; 5] = ["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"];
const LONGEST_NAME: usize = 63;
const OLDEST_RELEASE: &str = "2026.1";

/// The options that the operator owns and refuses in `extraConfig`.
const OWNED: [(&str, &str); 6] = [
    ("DEFAULT", "metadata_proxy_shared_secret"),
    ("ovs", "ovsdb_connection"),
    ("ovn", "ovn_sb_connection"),
    ("ovn", "ovn_sb_private_key"),
    ("ovn", "ovn_sb_certificate"),
    ("ovn", "ovn_sb_ca_cert"),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Spec {
    open_stack_release: String,
    image: Image,
    chassis_ref: Reference,
    messaging: Option<Messaging>,
    nova_metadata: Option<NovaMetadata>,
    metadata_workers: Option<i32>,
    logging: Option<Logging>,
    target_cluster_ref: Option<Reference>,
    extra_config: Option<BTreeMap<String, BTreeMap<String, String>>>,
    #[serde(rename = "resources")]
    _resources: Option<BTreeMap<String, IgnoredAny>>,
    #[serde(rename = "verticalAutoscaling")]
    _vertical_autoscaling: Option<BTreeMap<String, IgnoredAny>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Image {
    repository: String,
    tag: String,
    digest: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Reference {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SecretReference {
    name: String,
    #[serde(rename = "key")]
    _key: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Messaging {
    cluster_ref: Option<IgnoredAny>,
    secret_ref: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct NovaMetadata {
    host: String,
    /// The webhook turns zero into the default.
    port: i64,
    protocol: String,
    shared_secret_ref: Option<SecretReference>,
    ca_bundle_secret_ref: Option<SecretReference>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Logging {
    format: String,
    level: String,
    #[serde(rename = "debug")]
    _debug: bool,
    per_logger_levels: BTreeMap<String, String>,
}

/// Each broken rule, led by its field. None for an object of another kind.
pub fn violations(object: &Object) -> Vec<String> {
    if !object.is("neutron.openstack.c5c3.io", "NeutronMetadataAgent") {
        return Vec::new();
    }
    let mut broken = Vec::new();
    let mut require =
        |holds: bool, field: &str, rule: &str| broken.extend((!holds).then(|| format!("{field}: {rule}")));
    require(object.name().len() <= LONGEST_NAME, "metadata.name", "must be at most 63 characters");
    match serde_path_to_error::deserialize::<_, Spec>(&object["spec"]) {
        Ok(spec) => spec.check(&mut require),
        Err(error) => {
            require(false, format!("spec.{}", error.path()).trim_end_matches('.'), &error.inner().to_string())
        }
    }
    broken
}

impl Spec {
    fn check(self, require: &mut impl FnMut(bool, &str, &str)) {
        const ONE_LINE: &str =
            "must not contain a line break, which would add lines to the agent's configuration";
        let is_one_line = |text: &str| !text.contains(['\n', '\r']);
        let is_word = |text: &str| !text.is_empty() && is_one_line(text);

        let release = &self.open_stack_release;
        let is_release = release.split_once('.').is_some_and(|(year, half)| {
            year.len() == 4 && year.bytes().all(|digit| digit.is_ascii_digit()) && matches!(half, "1" | "2")
        });
        require(is_release, "spec.openStackRelease", "must be a year and .1 or .2");
        require(
            !is_release || release.as_str() >= OLDEST_RELEASE,
            "spec.openStackRelease",
            "must be 2026.1 or later",
        );
        require(!self.image.repository.is_empty(), "spec.image.repository", "must be set");
        require(
            self.image.tag.is_empty() != self.image.digest.is_empty(),
            "spec.image",
            "needs exactly one of tag and digest",
        );
        require(!self.chassis_ref.name.is_empty(), "spec.chassisRef.name", "must be set");
        require(is_one_line(&self.chassis_ref.name), "spec.chassisRef.name", ONE_LINE);
        let has_one_mode =
            |messaging: Messaging| messaging.cluster_ref.is_some() != messaging.secret_ref.is_some();
        require(
            self.messaging.is_none_or(has_one_mode),
            "spec.messaging",
            "needs exactly one of clusterRef and secretRef",
        );
        require(
            self.metadata_workers.is_none_or(|workers| workers >= 0),
            "spec.metadataWorkers",
            "must not be negative",
        );
        require(
            self.target_cluster_ref.is_none_or(|cluster| !cluster.name.is_empty()),
            "spec.targetClusterRef.name",
            "must be set",
        );

        let nova = self.nova_metadata.unwrap_or_default();
        let is_named =
            |secret: &Option<SecretReference>| secret.as_ref().is_none_or(|secret| !secret.name.is_empty());
        require(is_one_line(&nova.host), "spec.novaMetadata.host", ONE_LINE);
        require((0..=65535).contains(&nova.port), "spec.novaMetadata.port", "must be between 1 and 65535");
        require(
            matches!(&*nova.protocol, "" | "http" | "https"),
            "spec.novaMetadata.protocol",
            "must be http or https",
        );
        require(is_named(&nova.shared_secret_ref), "spec.novaMetadata.sharedSecretRef.name", "must be set");
        require(
            is_named(&nova.ca_bundle_secret_ref),
            "spec.novaMetadata.caBundleSecretRef.name",
            "must be set",
        );
        require(
            nova.ca_bundle_secret_ref.is_none() || nova.protocol == "https",
            "spec.novaMetadata.caBundleSecretRef",
            "requires protocol https",
        );

        let (logging, levels) =
            (self.logging.unwrap_or_default(), format!("must be one of {}", LEVELS.join(", ")));
        require(
            matches!(&*logging.format, "" | "text" | "json"),
            "spec.logging.format",
            "must be text or json",
        );
        require(logging.level.is_empty() || LEVELS.contains(&&*logging.level), "spec.logging.level", &levels);
        for (logger, level) in &logging.per_logger_levels {
            let field = format!("spec.logging.perLoggerLevels[{logger:?}]");
            require(is_word(logger), &field, "a logger's name must be one line, and not empty");
            require(LEVELS.contains(&&**level), &field, &levels);
        }

        for (section, options) in self.extra_config.iter().flatten() {
            require(
                is_word(section),
                &format!("spec.extraConfig[{section:?}]"),
                "a section's name must be one line, and not empty",
            );
            for (key, value) in options {
                let field = format!("spec.extraConfig[{section:?}][{key:?}]");
                require(is_word(key), &field, "a key must be one line, and not empty");
                require(is_one_line(value), &field, ONE_LINE);
                require(
                    !OWNED.contains(&(section, key)),
                    &field,
                    "is managed by the operator and must not be set here",
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn broken_by(patch: &str) -> Vec<String> {
        let valid = "{apiVersion: neutron.openstack.c5c3.io/v1alpha1, kind: NeutronMetadataAgent, metadata: {name: a}, \
                     spec: {openStackRelease: '2026.1', image: {repository: r, tag: t}, chassisRef: {name: c}}}";
        let mut agent = crate::manifest::parse(valid, "test").unwrap().remove(0);
        json_patch::merge(&mut agent, &crate::manifest::documents(patch).unwrap()[0].value);
        violations(&agent)
    }

    #[test]
    fn what_the_webhook_would_default_is_valid() {
        let full = "spec: {novaMetadata: {port: 0, protocol: https, caBundleSecretRef: {name: ca}}, metadataWorkers: 0, \
                    logging: {debug: true}, resources: {limits: {memory: 4Gi}}, extraConfig: {DEFAULT: {metadata_workers: '2'}}}";
        assert_eq!(broken_by(full), [""; 0]);
    }

    #[test]
    fn each_rule_is_reported_with_its_field() {
        for (spec, message) in [
            ("openStackRelease: 2026.1", "spec.openStackRelease: invalid type"),
            ("openStackRelease: '2026.3'", "a year and"),
            ("openStackRelease: '2025.2'", "2026.1 or later"),
            ("image: null", "spec: missing field `image`"),
            ("image: {repository: ''}", "image.repository"),
            ("image: {digest: d}", "exactly one of tag and digest"),
            ("chassisRef: {name: ''}", "chassisRef.name: must be set"),
            ("chassisRef: {name: \"a\\nb\"}", "line break"),
            ("chassisRef: {namespace: x}", "unknown field `namespace`"),
            ("messaging: {replicas: 1}", "exactly one of clusterRef"),
            ("metadataWorkers: -1", "negative"),
            ("targetClusterRef: {name: ''}", "targetClusterRef.name"),
            ("novaMetadata: {host: \"a\\rb\"}", "novaMetadata.host"),
            ("novaMetadata: {port: 65536}", "between 1 and 65535"),
            ("novaMetadata: {protocol: HTTP}", "http or https"),
            ("novaMetadata: {sharedSecretRef: {key: k}}", "sharedSecretRef.name"),
            ("novaMetadata: {protocol: https, caBundleSecretRef: {key: k}}", "caBundleSecretRef.name"),
            ("novaMetadata: {caBundleSecretRef: {name: ca}}", "requires protocol https"),
            ("logging: {format: xml}", "text or json"),
            ("logging: {level: info}", "logging.level"),
            ("logging: {perLoggerLevels: {'': INFO}}", "logger's name"),
            ("logging: {perLoggerLevels: {a: LOUD}}", "must be one of"),
            ("extraConfig: {'': {a: b}}", "section's name"),
            ("extraConfig: {a: {'': b}}", "a key must"),
            ("extraConfig: {a: {b: \"c\\nd\"}}", "line break"),
            ("extraConfig: {ovn: {ovn_sb_connection: x}}", "managed by the operator"),
        ] {
            let broken = broken_by(&format!("spec: {{{spec}}}"));
            assert!(broken.len() == 1 && broken[0].contains(message), "{spec}: {broken:?}");
        }
        assert!(broken_by(&format!("metadata: {{name: {}}}", "a".repeat(64)))[0].contains("63"));
    }
}
