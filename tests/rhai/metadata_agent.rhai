// The checks of a NeutronMetadataAgent's manifest.

import "profile/metadata_agent" as agent;

fn broken_by(patch) {
    let spec = #{ openStackRelease: "2026.1", image: #{ repository: "r", tag: "t" }, chassisRef: #{ name: "c" } };
    agent::violations(#{ metadata: #{ name: "a" }, spec: spec }.merged(parse_yaml(patch)))
}

task("defaults", || {
    let broken = broken_by(`spec:
        novaMetadata: {port: 0, protocol: https, caBundleSecretRef: {name: ca}}
        metadataWorkers: 0
        logging: {debug: true}
        resources: {limits: {memory: 4Gi}}
        extraConfig: {DEFAULT: {metadata_workers: '2'}}`);
    expect("what the webhook would default is valid", broken == [], broken);
});

task("name", || {
    let name = "";
    name.pad(64, 'a');
    expect("a name has at most 63 characters", "63" in broken_by(`metadata: {name: ${name}}`)[0]);
});

for row in [
    ["openStackRelease: 2026.1", "spec.openStackRelease: invalid type"],
    ["openStackRelease: '2026.3'", "a year and"],
    ["openStackRelease: '2025.2'", "2026.1 or later"],
    ["image: null", "spec: missing field `image`"],
    ["image: {repository: ''}", "image.repository"],
    ["image: {digest: d}", "exactly one of tag and digest"],
    ["chassisRef: {name: ''}", "chassisRef.name: must be set"],
    [#"chassisRef: {name: "a\nb"}"#, "line break"],
    ["chassisRef: {namespace: x}", "unknown field `namespace`"],
    ["messaging: {replicas: 1}", "exactly one of clusterRef"],
    ["metadataWorkers: -1", "negative"],
    ["targetClusterRef: {name: ''}", "targetClusterRef.name"],
    [#"novaMetadata: {host: "a\rb"}"#, "novaMetadata.host"],
    ["novaMetadata: {port: 65536}", "between 1 and 65535"],
    ["novaMetadata: {protocol: HTTP}", "http or https"],
    ["novaMetadata: {sharedSecretRef: {key: k}}", "sharedSecretRef.name"],
    ["novaMetadata: {protocol: https, caBundleSecretRef: {key: k}}", "caBundleSecretRef.name"],
    ["novaMetadata: {caBundleSecretRef: {name: ca}}", "requires protocol https"],
    ["logging: {format: xml}", "text or json"],
    ["logging: {level: info}", "logging.level"],
    ["logging: {perLoggerLevels: {'': INFO}}", "logger's name"],
    ["logging: {perLoggerLevels: {a: LOUD}}", "must be one of"],
    ["extraConfig: {'': {a: b}}", "section's name"],
    ["extraConfig: {a: {'': b}}", "a key must"],
    ["extraConfig: {a: {b: 1}}", "invalid type"],
    [#"extraConfig: {a: {b: "c\nd"}}"#, "line break"],
    ["extraConfig: {ovn: {ovn_sb_connection: x}}", "managed by the operator"],
] {
    task(row[0], || {
        let broken = broken_by(`spec: {${row[0]}}`);
        expect(`${row[0]} breaks one rule`, broken.len() == 1 && row[1] in broken[0], broken);
    });
}
