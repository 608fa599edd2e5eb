// Steps 3 and 4: the base, and the releases that it holds.

import "render" as render;
import "releases" as releases;

task("base", #{
    needs: ["flux", "gateway-api-crds", "envoy-gateway-crds"],
    prune: true,
    about: "Apply the sources and the releases",
}, || {
    let base = result("render").base.without("Namespace").without("FluxInstance");
    releases::apply_and_retry(base + render::infrastructure("plain"));
});

task("releases", #{ needs: ["base"], about: "Every release of the base is Ready" }, || {
    // Nothing needs the web console. K-ORC and the RabbitMQ operators have tasks of their own.
    let rendered = result("render").base.without("HelmRelease", "headlamp");
    for name in ["k-orc", "rabbitmq-cluster-operator", "messaging-topology-operator"] {
        rendered = rendered.without("Kustomization", name);
    }
    releases::wait_for(rendered);
});

// Their first apply needs cert-manager's webhook, which a Kustomization cannot depend on.
task("rabbitmq-operators", #{
    needs: ["certificates"],
    about: "The RabbitMQ operators are Ready, with images pinned by digest",
}, || {
    let installers = result("render").base.only("Kustomization");
    if installers.only("Kustomization", "rabbitmq-cluster-operator").is_empty() {
        return;
    }
    for name in ["rabbitmq-cluster-operator", "messaging-topology-operator"] {
        releases::hurry(installers.only("Kustomization", name));
        releases::wait_in_base(name);
    }
    if !is_plan() {
        check_digests("rabbitmq-system");
    }
});

// Kustomize says nothing when an image override matches no image, so only what landed can tell.
private fn check_digests(namespace) {
    let deployments = objects("Deployment", #{ namespace: namespace }).list();
    if deployments.is_empty() {
        fail(`${namespace} holds no Deployment, though its Kustomizations are Ready`);
    }
    for deployment in deployments {
        let pod = deployment.spec.template.spec;
        for container in pod.containers + pod.at("initContainers", []) {
            if "@sha256:" !in container.image {
                fail(`Deployment ${namespace}/${deployment.metadata.name} runs ${container.image}, `
                    + `which has no digest: its Kustomization's image override matches nothing`);
            }
        }
    }
}
