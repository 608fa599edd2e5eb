// What no controller removes: claims, namespaces, hook objects and CRDs; and the final count.

import "inventory" as inventory;
import "removal" as removal;

const CHART_KINDS = [
    "ClusterRole", "ClusterRoleBinding", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration",
];
const FLUX_ROLES = ["flux-operator-edit", "flux-operator-view", "flux-web-admin", "flux-web-user"];
const LEASES = ["cert-manager-controller", "cert-manager-cainjector-leader-election"];

// The openbao-operator's admission policy forbids this, and the API server drops it a moment after the uninstall.
fn delete_claims() {
    let holders = ["openstack", "shared-services", setting("OPENBAO_NAMESPACE")];
    for namespace in inventory::namespaces().filter(|name| name in holders) {
        retry(|| removal::remove_claims(namespace), #{ attempts: 10 });
    }
}

fn delete_namespaces() {
    removal::remove("the stack's namespaces", live_namespaces());
}

fn delete_cluster_objects() {
    let ours = inventory::namespaces();
    let rendered = (inventory::rendered("base") + inventory::rendered("infrastructure")).filter(|found| {
        found.at("metadata.namespace", "") !in ours && !inventory::is_stack_group(found.apiVersion.split("/")[0])
    });
    let of_flux = global::FLUX_ROLES.map(|name| object("ClusterRole", name));
    of_flux.push(object("ClusterRoleBinding", "flux-operator-cluster-admin"));
    removal::remove("the roles of the overlays and of Flux", [rendered, of_flux]);

    let hooks = chart_objects();
    for hook in hooks {
        log(`Chart leftover: ${inventory::describe(hook)}`);
    }
    removal::remove("the chart leftovers", hooks);
}

// Only now that their pods have gone can nothing write these again.
fn clean_kube_system() {
    let kubelet = ["Service", "Endpoints"].map(|kind| object(kind, "kube-system/kube-prometheus-stack-kubelet"));
    removal::remove("the kubelet Service and Endpoints the Prometheus Operator left in kube-system", kubelet);
    // A stale Lease would delay the next deploy.
    removal::remove("cert-manager's Leases", global::LEASES.map(|name| object("Lease", `kube-system/${name}`)));
}

fn delete_crds() {
    removal::remove("the stack's CRDs", crds());
}

fn recount() {
    if is_plan() {
        return;
    }
    let left = [crds(), live_namespaces(), chart_objects()];
    let unreadable = sweep(inventory::GROUPS, "*").unreadable;
    print(`Stack CRDs left: ${left[0].len()}; stack namespaces left: ${left[1].len()}; `
        + `cluster-scoped chart objects left: ${left[2].len()}`);
    let present = (left[0] + left[1] + left[2]).map(|found| inventory::describe(found));
    for name in present {
        print(`Still present: ${name}`);
    }
    expect("nothing of the stack is left", present.is_empty(), present.join(", "));
    expect("every API group of the stack could be read", unreadable.is_empty(), unreadable.join(", "));
}

private fn live_namespaces() {
    let ours = inventory::namespaces();
    objects("Namespace").list().filter(|found| found.metadata.name in ours)
}

private fn crds() {
    objects("CustomResourceDefinition").list().filter(|crd| inventory::is_stack_group(crd.spec.group))
}

// Helm never removes what a hook made.
private fn chart_objects() {
    let labels = `helm.toolkit.fluxcd.io/namespace in (${inventory::namespaces().join(",")})`;
    global::CHART_KINDS.map(|kind| objects(kind, #{ labels: labels })).list()
}
