// What deploy and teardown share: which cluster, and which overlays.

setting("EXTERNAL_CLUSTER", false, "Use the kubeconfig's context instead of kind");
setting(
    "EXTERNAL_OVERLAY",
    "deploy/lab/metal-stack",
    "The overlay root on an external cluster, relative to the checkout",
);
setting("CLUSTER_NAME", "cobaltcore", "The kind cluster", #{ pattern: "[a-z0-9.-]+" });
setting(
    "KIND_EXPERIMENTAL_PROVIDER",
    "",
    "kind's container engine; by default kind detects one",
    #{ one_of: ["docker", "podman"] },
);
setting("OPENBAO_NAMESPACE", "shared-services", "The namespace of OpenBao");

exclusive();

// `kind`, `external` or `sandbox`.
export const TARGET = target("kind", #{
    cluster: setting("CLUSTER_NAME"),
    provider: setting("KIND_EXPERIMENTAL_PROVIDER"),
    external_setting: "EXTERNAL_CLUSTER",
});

const ROOT_IN_CHECKOUT = if TARGET == "external" { setting("EXTERNAL_OVERLAY") } else { "deploy/kind" };

// The directory that holds `base`, `infrastructure` and the opt-ins.
export const ROOT = checkout_path(ROOT_IN_CHECKOUT);

// Where one of the root's overlays lies. A checkout's layout may keep it outside the root.
fn overlay_directory(name) {
    checkout_path(`${global::ROOT_IN_CHECKOUT}/${name}`)
}

// Whether the overlay root has this overlay.
fn has_overlay(name) {
    file_exists(`${overlay_directory(name)}/kustomization.yaml`)
}

// Ends the run unless the overlay root has the two overlays that every stack has.
fn require_core_overlays() {
    for name in ["base", "infrastructure"] {
        if !has_overlay(name) {
            refuse(`the overlay root has no ${name}/kustomization.yaml: `
                + `${global::ROOT} (see EXTERNAL_OVERLAY and --overlays)`);
        }
    }
}

// Where OpenBao's init output is kept.
fn openbao_keys() {
    #{ namespace: setting("OPENBAO_NAMESPACE"), name: "openbao-init-keys", key: "init-output" }
}
