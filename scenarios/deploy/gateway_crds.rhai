// Step 2: the CRD bundles of the Gateway API and of Envoy Gateway. The platform may own them, so they
// are never forced and never downgraded.

let version = #{ pattern: #"v[0-9]+\.[0-9]+\.[0-9]+(-[A-Za-z0-9.]+)?"# };
let gateway_api = setting("GATEWAY_API_VERSION", "v1.6.2", "The release of the Gateway API's CRDs", version);
let envoy = setting("ENVOY_GATEWAY_VERSION", "v1.9.2", "The release of Envoy Gateway's CRDs", version);
setting("GATEWAY_API_CRDS_URL", `https://github.com/kubernetes-sigs/gateway-api/releases/download/${gateway_api}/standard-install.yaml`, "Replaces the URL of the Gateway API's CRDs");
setting("ENVOY_GATEWAY_CRDS_URL", `https://github.com/envoyproxy/gateway/releases/download/${envoy}/envoy-gateway-crds.yaml`, "Replaces the URL of Envoy Gateway's CRDs");

task("gateway-api-crds", #{ needs: ["cluster"], about: "Step 2: install or upgrade the Gateway API's CRDs" }, || {
    let bundle = manifests(setting("GATEWAY_API_CRDS_URL"));
    let crds = bundle.only("CustomResourceDefinition");
    let live = crds.list();
    if live.is_empty() {
        return install(bundle);
    }
    if live.len() < crds.len() {
        warn(`the cluster has ${live.len()} of the Gateway API's ${crds.len()} CRDs: applying the bundle`);
        return install(bundle);
    }
    let wanted = bundle_version(crds, setting("GATEWAY_API_VERSION"));
    let installed = bundle_version(live, "unknown");
    if is_older(installed, wanted) {
        install(bundle);
    } else if installed != wanted {
        warn(`the cluster's Gateway API CRDs are of version ${installed}, not ${wanted}: leaving them`);
    }
});

task("envoy-gateway-crds", #{ needs: ["cluster"], about: "Step 2: install Envoy Gateway's CRDs" }, || {
    let bundle = manifests(setting("ENVOY_GATEWAY_CRDS_URL"));
    if !bundle.only("CustomResourceDefinition").all(|crd| crd.exists()) {
        install(bundle);
    }
});

// As the field manager `kubectl`, so that a bundle which kubectl applied can be upgraded without force.
// The CRDs go last, because a later run takes them as the sign that all is there.
private fn install(bundle) {
    let gently = #{ force: false, field_manager: "kubectl" };
    bundle.without("CustomResourceDefinition").apply(gently);
    bundle.only("CustomResourceDefinition").apply(gently);
}

private fn bundle_version(crds, fallback) {
    let routes = crds.only("CustomResourceDefinition", "httproutes.gateway.networking.k8s.io");
    routes.at("0.metadata.annotations.gateway.networking.k8s.io/bundle-version", fallback)
}

// False where either is no version. A pre-release comes before its release.
private fn is_older(left, right) {
    let ranks = [left, right].map(|version| {
        let parts = version.captures(#"^v?([0-9]+)\.([0-9]+)\.([0-9]+)(.*)$"#);
        if parts != () {
            parts.extract(-4, 3).map(|part| parse_int(part)) + [if parts[-1] == "" { 1 } else { 0 }]
        }
    });
    if ranks[0] == () || ranks[1] == () {
        return false;
    }
    for place in 0..4 {
        if ranks[0][place] != ranks[1][place] {
            return ranks[0][place] < ranks[1][place];
        }
    }
    false
}
