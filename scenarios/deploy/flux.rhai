// Step 2: the flux-operator, the namespaces and the FluxInstance.

import "settings" as settings;
import "converge" as converge;

setting("FLUX_OPERATOR_URL", "https://github.com/controlplaneio-fluxcd/flux-operator/releases/download/v0.61.0/install.yaml", "Replaces the URL of the flux-operator's manifest");

task("cluster", #{ needs: ["render", "kind-cluster", "nofile", "registry-cache", "kernel-modules"], about: "Step 1: the cluster is fit for workloads" });

task("flux", #{ needs: ["cluster"], about: "Step 2: the flux-operator, the namespaces and the FluxInstance" }, || {
    let base = result("render").base;
    let operator = manifests(setting("FLUX_OPERATOR_URL"));

    // Once flux-system exists, its labels are the running operator's, or the base's.
    let missing = operator.only("Namespace").filter(|namespace| !namespace.exists());
    let namespaces = converge::without_idle_namespaces(base.only("Namespace"));
    (missing + namespaces + operator.without("Namespace")).apply();

    // From the base's render, not from flux-system/, where the same objects lack the overlay's patches.
    base.only("FluxInstance").apply().wait_ready(settings::within("HELMRELEASE_TIMEOUT"));
});
