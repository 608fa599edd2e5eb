// Deleting, as every step does it: only what is labrig's, by UID. Say what goes, and wait until it has gone.

import "ours" as ours;

setting("TEARDOWN_TIMEOUT", seconds(600), "How long each delete or wait may take");

fn patience() {
    #{ timeout: setting("TEARDOWN_TIMEOUT") }
}

fn remove(what, selection) {
    let present = ours::live(selection);
    if present.is_empty() {
        return;
    }
    log(`Deleting ${what}...`);
    // Flux uninstalls nothing that is suspended. One that never installed stays so, lest it start now.
    let releases = present.only("HelmRelease") + present.only("Kustomization");
    for release in releases.filter(|release| release.at("spec.suspend", false) && is_installed(release)) {
        release.patch(#{ spec: #{ suspend: false } });
    }
    exactly(present).delete(patience());
}

// For what the survey has found to be labrig's, and no operator has to finalize.
fn remove_exactly(what, surveyed) {
    if exactly(surveyed).exists() {
        log(`Deleting ${what}...`);
        exactly(surveyed).delete(patience());
    }
}

// As `remove`, with advice for when the objects do not go.
fn remove(what, selection, advice) {
    attempt(|| remove(what, selection), |error| fail(error.message + "\n" + advice));
}

// Does not wait: a claim that some pod still mounts goes with its namespace, which is awaited.
fn remove_claims(namespace) {
    let claims = ours::live(objects("PersistentVolumeClaim", #{ namespace: namespace }));
    if !claims.is_empty() {
        log(`Deleting the PVCs in ${namespace}...`);
        exactly(claims).delete(#{ wait: false });
    }
}

fn release(name) {
    object("HelmRelease.helm.toolkit.fluxcd.io", name).if_served()
}

fn is_deleting(found) {
    found.has("metadata.deletionTimestamp")
}

private fn is_installed(release) {
    release.has("status.history.0") || release.has("status.inventory.entries.0")
}
