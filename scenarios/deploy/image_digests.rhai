// Pins the operators' images. A release that names the tag `latest` would never see a newer image.

import "../lib/registry" as registries;

setting("OPERATOR_REGISTRY_URL", "https://ghcr.io", "Where the digests of the operators' images are looked up; empty: nowhere", #{ keep_empty: true });

// Writes the ConfigMap that each release reads its digest from. Returns the names of those whose
// digest has changed. A failed look-up leaves the last pin in place.
fn pin(operators) {
    if setting("OPERATOR_REGISTRY_URL") == "" {
        return [];
    }
    let readers = operators.filter(|release| {
        let config = `${release.metadata.name}-image-digest`;
        release.at("spec.valuesFrom", []).some(|source| source.name == config)
    });
    let changed = parallel_map(readers, |release| {
        try {
            return if pin_one(release) { release.metadata.name };
        } catch (error) {
            warn(`the image of ${release.metadata.name} keeps its last pin, if it has one: ${error.message}`);
        }
    });
    changed.filter(|name| name != ())
}

private fn pin_one(release) {
    let values = to_yaml(#{ image: #{ digest: latest_digest(`c5c3/${release.metadata.name}`) } });
    let config = #{
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: #{ namespace: release.metadata.namespace, name: `${release.metadata.name}-image-digest` },
        data: #{ "values.yaml": values },
    };
    let has_changed = config.list().at("0.data.values.yaml", "") != values;
    config.apply();
    has_changed
}

private fn latest_digest(repository) {
    let registry = setting("OPERATOR_REGISTRY_URL");
    let headers = registries::manifest_headers(fetch(registries::token_url(registry, repository), #{}));
    let digest = fetch(`${registry}/v2/${repository}/manifests/latest`, headers).at("headers.docker-content-digest", "");
    if !digest.matches("^sha256:[0-9a-f]{64}$") {
        throw #{ message: `${registry} names no digest for ${repository}:latest` };
    }
    digest
}

private fn fetch(url, headers) {
    let reply = http(url, #{ headers: headers, timeout: "15s" });
    if reply.status != 200 {
        throw #{ message: `${url} answered ${reply.status}` };
    }
    reply
}
