// The settings that replace a chart's version, as edits to the built overlays.

setting("CHART_VERSIONS", "", "Replaces versions, as release=version with spaces between; a range takes commas", #{
    pattern: #"[a-z0-9.-]+=\S+(\s+[a-z0-9.-]+=\S+)*"#,
});
setting("ENVOY_GATEWAY_VERSION", "", "The release of Envoy Gateway's CRDs and its chart's floor; "
    + "by default the overlay's", #{
    pattern: #"v[0-9]+\.[0-9]+\.[0-9]+(-[A-Za-z0-9.]+)?"#,
});

// `built` maps names to objects.
fn edited(built) {
    let envoy = setting("ENVOY_GATEWAY_VERSION");
    if envoy != "" && !built.base.only("HelmRelease", "envoy-gateway").is_empty() {
        built.base = with_version(built.base, "envoy-gateway", `~${envoy.sub_string(1)}`);
    }
    for entry in setting("CHART_VERSIONS").split().filter(|entry| entry != "") {
        let pair = entry.split("=", 2);
        tolerate(|| version_in("1.0.0", pair[1]), |error| refuse(`CHART_VERSIONS: ${error.message}`));
        let names = built.keys();
        let parts = names.filter(|part| !built[part].only("HelmRelease", pair[0]).is_empty());
        if parts.is_empty() {
            refuse(`CHART_VERSIONS: these flags deploy no HelmRelease ${pair[0]}`);
        }
        for part in parts {
            built[part] = with_version(built[part], pair[0], pair[1]);
        }
    }
    built
}

private fn with_version(rendered, name, version) {
    let source = rendered.only("HelmRelease", name).at("0.spec.chartRef", ());
    if source == () {
        rendered.edit("HelmRelease", name, #{ spec: #{ chart: #{ spec: #{ version: version } } } })
    } else {
        rendered.edit("OCIRepository", source.name, #{ spec: #{ ref: #{ semver: version, tag: (), digest: () } } })
    }
}
