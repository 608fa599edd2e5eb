// Steps 3 and 4: the CobaltCore operators and K-ORC. `intended_operators` decides which of them run.

import "settings" as settings;
import "releases" as releases;
import "converge" as converge;
import "image_digests" as image_digests;

task("image-digests", #{ needs: ["flux"], when: settings::RUNS_OPERATORS, about: "Pin each operator's image to the digest of its tag latest" }, || {
    image_digests::pin(result("render").operators)
});

task("service-operators", #{ needs: ["base", "image-digests"], about: "Step 3: apply the service operators, suspended unless a ControlPlane needs them" }, || {
    let rendered = result("render").operators.without("HelmRelease", "c5c3-operator");
    // Dropping the flag uninstalls no Prometheus, so it must not blind one either.
    if setting("WITH_PROMETHEUS") || object("HelmRelease", "monitoring/kube-prometheus-stack").exists() {
        releases::wait_in_base("prometheus-operator-crds");
        rendered = rendered.map(|release| release.merged(#{ spec: #{ values: #{ monitoring: #{ serviceMonitor: #{ enabled: true } } } } }));
    }
    apply_operators(rendered);
});

task("k-orc", #{ needs: ["base"], when: settings::FLUX_CONTROLPLANE, about: "K-ORC is Ready" }, || {
    releases::wait_in_base("k-orc");
});

// Without K-ORC's CRDs it would crash, and then sit in a restart back-off.
task("c5c3-operator", #{ needs: ["k-orc", "service-operators"], about: "Step 3: apply the ControlPlane's operator, after K-ORC" }, || {
    apply_operators(result("render").operators.only("HelmRelease", "c5c3-operator"));
});

// After `releases`, which the operators depend on, so that each of the two waits has its own deadline.
task("operators", #{ needs: ["c5c3-operator", "releases"], about: "The operators that run are Ready, and serve their kinds" }, || {
    let rendered = result("render").operators;
    releases::wait_for(rendered);
    if settings::RUNS_OPERATORS && !rendered.is_empty() {
        converge::wait_for_crds(rendered.map(|release| main_crd(release.metadata.name.replaced("-operator", ""))));
    }
});

private fn apply_operators(rendered) {
    let installed = rendered.list();
    releases::apply_and_retry(rendered);
    for release in installed {
        let name = release.metadata.name;
        let deployment = object("Deployment", `${release.metadata.namespace}/${name}`);
        let replicas = deployment.list().at("0.spec.replicas", ());
        if setting("INFRA_ONLY") && replicas != () && replicas != 0 {
            // Suspending a release stops no pod.
            deployment.scale(0);
        } else if settings::RUNS_OPERATORS && replicas == 0 {
            // An earlier INFRA_ONLY did that, and Flux does not look for drift.
            deployment.scale(rendered.only("HelmRelease", name).at("0.spec.values.replicas", 1));
        }
        if settings::RUNS_OPERATORS && name in result("image-digests") {
            releases::force(release);
        }
    }
}

private fn main_crd(service) {
    switch service {
        "c5c3" => "controlplanes.c5c3.io",
        "ovn" => "ovncentrals.ovn.openstack.c5c3.io",
        _ => `${service}s.${service}.openstack.c5c3.io`,
    }
}
