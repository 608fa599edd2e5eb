// The releases, which Flux uninstalls, and then Flux.

import "../lib/ownership" as ownership;
import "../lib/survey" as survey;
import "ours" as ours;
import "removal" as removal;

fn remove_releases() {
    // A ResourceSet would make its releases again.
    removal::remove("the ResourceSets", flux_objects().only("ResourceSet"));
    let all = flux_objects();
    let left = all.only("HelmRelease") + all.only("Kustomization");
    while !left.is_empty() {
        let wave = unneeded(left);
        removal::remove(`${wave.len()} of ${left.len()} releases`, wave);
        let gone = wave.map(|release| release.metadata.uid);
        left.retain(|release| release.metadata.uid !in gone);
    }
    let sources = ours::standalone(survey::FLUX_GROUPS).without("HelmRelease").without("Kustomization");
    removal::remove("Flux's sources", sources.filter(|found| !found.apiVersion.starts_with("fluxcd.controlplane.io/")));
}

// The operator's namespace must outlive this, since it is the operator that uninstalls Flux.
fn remove() {
    removal::remove("the FluxInstance", flux_objects().without("FluxReport").filter(|found| {
        found.apiVersion.starts_with("fluxcd.controlplane.io/") && found.kind != "ResourceSet"
    }));
}

private fn flux_objects() {
    ours::in_groups(survey::FLUX_GROUPS)
}

// The releases that no other depends on. Helm cannot uninstall objects whose kind has gone, so CRDs go last.
private fn unneeded(releases) {
    let needed = [];
    for release in releases {
        let namespace = release.metadata.namespace;
        for need in release.at("spec.dependsOn", []) {
            needed.push(`${release.kind} ${need.at("namespace", namespace)}/${need.name}`);
        }
    }
    let free = releases.filter(|release| ownership::describe(release) !in needed);
    let without_crds = free.filter(|release| !release.metadata.name.ends_with("-crds"));
    // With a cycle none is free, and all go at once.
    [without_crds, free, releases].find(|wave| !wave.is_empty())
}
