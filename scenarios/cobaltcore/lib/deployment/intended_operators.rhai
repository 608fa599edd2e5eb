// Which of the CobaltCore operators and K-ORC run, as edits to the rendered base.

import "settings" as settings;

setting(
    "KORC_COMMIT",
    "",
    "Replaces the commit of K-ORC and the image tag that follows from it",
    #{ pattern: "[0-9a-f]{40}" },
);
setting("KORC_IMAGE_DIGEST", "", "Replaces the digest of K-ORC's image", #{ pattern: "sha256:[0-9a-f]{64}" });

const OPERATORS = [
    "c5c3", "keystone", "horizon", "glance", "placement", "barbican", "ovn", "neutron", "cinder", "nova",
];

fn is_operator(item) {
    let name = item.metadata.name;
    item.kind == "HelmRelease" && name.ends_with("-operator") && name.replaced("-operator", "") in global::OPERATORS
}

fn edit_base(base) {
    base.map(|item| {
        let suspend = intended_suspend(item);
        if suspend != () {
            item.spec.suspend = suspend;
        }
        if item.metadata.name == "k-orc" { with_korc_pin(item) } else { item }
    })
}

// `()` leaves the object as it was rendered. An explicit `false` also takes the field back from a `kubectl patch`.
private fn intended_suspend(item) {
    let id = `${item.kind}/${item.metadata.name}`;
    if id in ["Kustomization/k-orc", "GitRepository/k-orc", "HelmRepository/c5c3-charts"] {
        !settings::FLUX_CONTROLPLANE
    } else if is_operator(item)
        && (settings::FLUX_CONTROLPLANE || setting("INFRA_ONLY") || id == "HelmRelease/c5c3-operator") {
        !settings::RUNS_OPERATORS
    }
}

private fn with_korc_pin(item) {
    let commit = setting("KORC_COMMIT");
    if item.kind == "GitRepository" && commit != "" {
        item.spec.ref = #{ commit: commit };
    }
    if item.kind != "Kustomization" || !item.has("spec.images.0") {
        return item;
    }
    if commit != "" {
        // A digest beats a tag, so the old one must go.
        item.spec.images[0] = item.spec.images[0].merged(#{ newTag: `commit-${commit.sub_string(0, 7)}`, digest: () });
    }
    if is_set("KORC_IMAGE_DIGEST") {
        item.spec.images[0].digest = setting("KORC_IMAGE_DIGEST");
    }
    item
}
