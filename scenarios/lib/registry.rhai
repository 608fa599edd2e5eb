// Asking an image registry for a manifest, without an account.

const MANIFEST_TYPES = [
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
];

fn token_url(host_url, repository) {
    `${host_url}/token?scope=repository:${repository}:pull`
}

// `grant` is the answer from `token_url`.
fn manifest_headers(grant) {
    #{ Authorization: `Bearer ${parse_json(grant.body).at("token", "")}`, Accept: global::MANIFEST_TYPES.join(", ") }
}
