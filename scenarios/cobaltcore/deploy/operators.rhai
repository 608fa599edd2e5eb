// Steps 3 and 4: the CobaltCore operators and K-ORC. `intended_operators` decides which of them run.

import "../lib/deployment/settings" as settings;
import "releases" as releases;
import "converge" as converge;
import "image_digests" as image_digests;

task("image-digests", #{
    needs: ["flux", "operator-images"],
    when: settings::RUNS_OPERATORS,
    about: "Pin each operator's image to the digest of its tag latest",
}, || {
    image_digests::pin(result("operator-images") ?? [])
});

task("service-operators", #{
    needs: ["base", "image-digests"],
    about: "Apply the service operators, suspended unless a ControlPlane needs them",
}, || {
    let rendered = result("render").operators.without("HelmRelease", "c5c3-operator");
    // Dropping the flag uninstalls no Prometheus, so it must not blind one either.
    if setting("WITH_PROMETHEUS") || object("HelmRelease.helm.toolkit.fluxcd.io", "monitoring/kube-prometheus-stack")
        .if_served().exists() {
        releases::wait_in_base("prometheus-operator-crds");
        rendered = rendered.map(|release| {
            release.merged(#{ spec: #{ values: #{ monitoring: #{ serviceMonitor: #{ enabled: true } } } } })
        });
    }
    apply_operators(rendered);
});

task("k-orc", #{ needs: ["base"], when: settings::FLUX_CONTROLPLANE, about: "K-ORC is Ready" }, || {
    releases::wait_in_base("k-orc");
});

// It crashes without K-ORC's CRDs, and exits whenever another CRD that it watches appears. Either ends in a back-off.
task("c5c3-operator", #{
    needs: ["k-orc", "service-operators", "rabbitmq-operators"],
    about: "Apply the ControlPlane's operator, once the kinds that it watches are served",
}, || {
    let rendered = result("render").operators;
    if settings::RUNS_OPERATORS {
        wait_until_served(rendered.without("HelmRelease", "c5c3-operator") + result("render").base.filter(|item| {
            item.metadata.name in ["openbao-operator", "rabbitmq-cluster-operator"]
                && !item.kind.ends_with("Repository")
        }));
    }
    apply_operators(rendered.only("HelmRelease", "c5c3-operator"));
});

task("operators", #{
    needs: ["c5c3-operator", "releases"],
    about: "The operators that run are Ready, and serve their kinds",
}, || {
    let rendered = result("render").operators;
    if settings::RUNS_OPERATORS { wait_until_served(rendered) } else { releases::wait_for(rendered) }
});

private fn wait_until_served(operators) {
    releases::wait_for(operators);
    if !operators.is_empty() {
        converge::wait_for_crds(operators.map(|release| main_crd(release.metadata.name.replaced("-operator", ""))));
    }
}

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
        "openbao" => "openbaoclusters.openbao.org",
        "rabbitmq-cluster" => "rabbitmqclusters.rabbitmq.com",
        "ovn" => "ovncentrals.ovn.openstack.c5c3.io",
        _ => `${service}s.${service}.openstack.c5c3.io`,
    }
}
