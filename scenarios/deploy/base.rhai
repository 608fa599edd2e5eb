// Steps 3 and 4: the base, and the releases that it holds.

import "render" as render;
import "releases" as releases;

task("base", #{ needs: ["flux", "gateway-api-crds", "envoy-gateway-crds"], about: "Step 3: apply the sources, the releases and the Gateway" }, || {
    let base = result("render").base.without("Namespace").without("FluxInstance");
    releases::apply_and_retry(base + render::infrastructure("plain"));
});

task("releases", #{ needs: ["base"], about: "Step 4: every release of the base is Ready" }, || {
    // Nothing needs the web console. K-ORC has a task of its own.
    releases::wait_for(result("render").base.without("HelmRelease", "headlamp").without("Kustomization", "k-orc"));
});

task("rabbitmq-operators", #{ needs: ["base"], about: "Step 4: the RabbitMQ operators are Ready, with images pinned by digest" }, || {
    if result("render").base.only("Kustomization", "rabbitmq-cluster-operator").is_empty() {
        return;
    }
    releases::wait_in_base("rabbitmq-cluster-operator");
    releases::wait_in_base("messaging-topology-operator");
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
                fail(`Deployment ${namespace}/${deployment.metadata.name} runs ${container.image}, which has no digest: its Kustomization's image override matches nothing`);
            }
        }
    }
}
