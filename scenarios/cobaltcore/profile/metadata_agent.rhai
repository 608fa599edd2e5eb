// The rules that the schema and the webhook of NeutronMetadataAgent apply to a new object, so that a mistake shows
// with no cluster. The catalogue of Neutron's options is not among them.

import "lib/schema" as schema;

const LEVELS = ["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"];
const ONE_LINE = "must not contain a line break, which would add lines to the agent's configuration";

// The options that the operator owns and refuses in `extraConfig`.
const OWNED = [
    ["DEFAULT", "metadata_proxy_shared_secret"],
    ["ovs", "ovsdb_connection"],
    ["ovn", "ovn_sb_connection"],
    ["ovn", "ovn_sb_private_key"],
    ["ovn", "ovn_sb_certificate"],
    ["ovn", "ovn_sb_ca_cert"],
];

const REFERENCE = #{ name: "string" };
const SECRET_REFERENCE = #{ name: "string", key: "string" };
const SPEC = #{
    "openStackRelease!": "string",
    "image!": #{ repository: "string", tag: "string", digest: "string", "*": () },
    "chassisRef!": REFERENCE,
    messaging: "map",
    novaMetadata: #{
        host: "string",
        port: "i64",
        protocol: "string",
        sharedSecretRef: SECRET_REFERENCE,
        caBundleSecretRef: SECRET_REFERENCE,
    },
    metadataWorkers: "i64",
    logging: #{ format: "string", level: "string", "debug": "bool", perLoggerLevels: #{ "*": "string" } },
    targetClusterRef: REFERENCE,
    extraConfig: #{ "*": #{ "*": "string" } },
    resources: "map",
    verticalAutoscaling: "map",
};

// Each broken rule, led by its field.
fn violations(agent) {
    let spec = agent.at("spec", ());
    let misfits = schema::misfits(spec, global::SPEC, "spec");
    let rules = [[`${agent.at("metadata.name", "")}`.len() <= 63, "metadata.name", "must be at most 63 characters"]];
    if misfits.is_empty() {
        rules += of_spec(spec) + of_nova(spec.at("novaMetadata", #{})) + of_logging(spec.at("logging", #{}));
        rules += of_extra_config(spec.at("extraConfig", #{}));
    }
    rules.filter(|rule| !rule[0]).map(|rule| `${rule[1]}: ${rule[2]}`) + misfits
}

// Each rule is whether it holds, its field, and what it asks for.
private fn of_spec(spec) {
    let release = spec.openStackRelease;
    let is_release = release.matches(#"^[0-9]{4}\.[12]$"#);
    let chassis = spec.at("chassisRef.name", "");
    let has_one_source = (spec.at("image.tag", "") == "") != (spec.at("image.digest", "") == "");
    let has_one_mode = spec.has("messaging.clusterRef") != spec.has("messaging.secretRef");
    [
        [is_release, "spec.openStackRelease", "must be a year and .1 or .2"],
        [!is_release || release >= "2026.1", "spec.openStackRelease", "must be 2026.1 or later"],
        [spec.at("image.repository", "") != "", "spec.image.repository", "must be set"],
        [has_one_source, "spec.image", "needs exactly one of tag and digest"],
        [chassis != "", "spec.chassisRef.name", "must be set"],
        [is_one_line(chassis), "spec.chassisRef.name", global::ONE_LINE],
        [!spec.has("messaging") || has_one_mode, "spec.messaging", "needs exactly one of clusterRef and secretRef"],
        [spec.at("metadataWorkers", 0) >= 0, "spec.metadataWorkers", "must not be negative"],
        [is_named(spec, "targetClusterRef"), "spec.targetClusterRef.name", "must be set"],
    ]
}

private fn of_nova(nova) {
    let protocol = nova.at("protocol", "");
    [
        [is_one_line(nova.at("host", "")), "host", global::ONE_LINE],
        // The webhook turns zero into the default.
        [nova.at("port", 0) in 0..=65535, "port", "must be between 1 and 65535"],
        [protocol in ["", "http", "https"], "protocol", "must be http or https"],
        [is_named(nova, "sharedSecretRef"), "sharedSecretRef.name", "must be set"],
        [is_named(nova, "caBundleSecretRef"), "caBundleSecretRef.name", "must be set"],
        [!nova.has("caBundleSecretRef") || protocol == "https", "caBundleSecretRef", "requires protocol https"],
    ].map(|rule| [rule[0], `spec.novaMetadata.${rule[1]}`, rule[2]])
}

private fn of_logging(logging) {
    let levels = `must be one of ${global::LEVELS.join(", ")}`;
    let rules = [
        [logging.at("format", "") in ["", "text", "json"], "spec.logging.format", "must be text or json"],
        [logging.at("level", "") in global::LEVELS + [""], "spec.logging.level", levels],
    ];
    let loggers = logging.at("perLoggerLevels", #{});
    for logger in loggers.keys() {
        let field = `spec.logging.perLoggerLevels[${to_json(logger)}]`;
        rules.push([is_word(logger), field, "a logger's name must be one line, and not empty"]);
        rules.push([loggers[logger] in global::LEVELS, field, levels]);
    }
    rules
}

private fn of_extra_config(sections) {
    let rules = [];
    for section in sections.keys() {
        let place = `spec.extraConfig[${to_json(section)}]`;
        rules.push([is_word(section), place, "a section's name must be one line, and not empty"]);
        for key in sections[section].keys() {
            let field = `${place}[${to_json(key)}]`;
            rules.push([is_word(key), field, "a key must be one line, and not empty"]);
            rules.push([is_one_line(sections[section][key]), field, global::ONE_LINE]);
            rules.push(
                [[section, key] !in global::OWNED, field, "is managed by the operator and must not be set here"]
            );
        }
    }
    rules
}

private fn is_named(holder, reference) {
    !holder.has(reference) || holder[reference].at("name", "") != ""
}

private fn is_one_line(text) {
    "\n" !in text && "\r" !in text
}

private fn is_word(text) {
    text != "" && is_one_line(text)
}
