// What looks like the stack's. Names are all there is to go by here, which is why the user has the last word.

import "../lib/ownership" as ownership;
import "../lib/stack" as stack;
import "../lib/survey" as survey;

const OWN_NAMESPACES = [
    "barbican-system", "c5c3-system", "cinder-system", "glance-system", "horizon-system", "hypervisor-system",
    "keystone-system", "neutron-system", "nova-system", "openstack", "ovn-system", "placement-system",
    "shared-services",
];

// A platform may have these for itself, so they count only beside a release that installs into them.
const COMMON_NAMESPACES = [
    "cert-manager", "chaos-mesh", "dizzy", "envoy-gateway-system", "external-secrets", "flux-system",
    "frr-k8s-system", "monitoring", "rook-ceph",
];

// Prometheus and dizzy do not build without staged dashboards, and lie wholly in their namespaces.
const OVERLAYS = [
    "base", "infrastructure", "chaos-mesh", "dizzy-soak", "hypervisor", "hypervisor-fixtures", "migration-ports",
    "nfs", "ceph", "ceph/cluster", "metrics-server", "vpa", "frr-k8s",
];

// Of the flux-operator's manifest, which is not downloaded for this.
const FLUX_ROLES = ["flux-operator-edit", "flux-operator-view", "flux-web-admin", "flux-web-user"];

// The deploy installs the Gateway's CRDs within moments of its namespaces. Older ones are the platform's.
const DEPLOY_SECONDS = 600.0;

fn find(known) {
    let signs = survey::signs_of_stack();
    if signs.is_empty() {
        return [];
    }
    // Where labrig made the lab, it knows that whatever is older than the inventory is not the lab's.
    let is_own_lab = signs.some(|found| {
        known.origins.get(found.metadata.uid) == "created" && found.metadata.name == "c5c3-system"
    });
    let since = if is_own_lab { known.since } else { "" };
    let roots = wanted(named() + crds(signs)).filter(|found| found.metadata.creationTimestamp >= since);

    let before = survey::take(known).known;
    let assumed = ownership::including(known, roots, "adopted");
    assumed.since = since;
    let seen = survey::take(assumed);

    let offered = #{};
    for found in ownership::not_among(before, wanted(seen.ours)) {
        let is_in_others_use = found.kind == "CustomResourceDefinition" && is_gateways(found)
            && !survey::strangers(seen.known, [found]).is_empty();
        if !is_in_others_use {
            offered[found.metadata.uid] = found;
        }
    }
    offered.values() + ownership::not_among(before, wanted(gateway_policy(offered.values())))
}

// It came with the Gateway API's CRDs, and would go on refusing older ones after these have gone.
private fn gateway_policy(offered) {
    if offered.only("CustomResourceDefinition", "gatewayclasses.gateway.networking.k8s.io").is_empty() {
        return [];
    }
    let kinds = ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"];
    kinds.map(|kind| object(kind, "safe-upgrades.gateway.networking.k8s.io").if_served()).outlines()
}

private fn wanted(listed) {
    listed.filter(|found| !is_set("ADOPT_EXCEPT") || !ownership::describe(found).matches(setting("ADOPT_EXCEPT")))
}

// What the overlays name, and the namespaces that another checkout's may.
private fn named() {
    stack::require_core_overlays();
    let present = global::OVERLAYS.filter(|name| stack::has_overlay(name));
    let rendered = parallel_map(present, |name| overlay(stack::overlay_directory(name)), #{ limit: 4 });
    let names = global::OWN_NAMESPACES + global::COMMON_NAMESPACES + [setting("OPENBAO_NAMESPACE")];
    let selections = rendered + names.map(|name| object("Namespace", name));
    if has_flux() {
        selections += global::FLUX_ROLES.map(|name| object("ClusterRole", name));
        selections.push(object("ClusterRoleBinding", "flux-operator-cluster-admin"));
    }
    selections.outlines().filter(|found| found.kind != "Namespace" || is_stacks_namespace(found.metadata.name))
}

private fn is_stacks_namespace(name) {
    if name == "flux-system" {
        has_flux()
    } else if name in global::COMMON_NAMESPACES {
        objects("HelmRelease.helm.toolkit.fluxcd.io", #{ namespace: name }).if_served().exists()
    } else {
        name != "default" && !name.starts_with("kube-")
    }
}

private fn has_flux() {
    object("FluxInstance.fluxcd.controlplane.io", "flux-system/flux").if_served().exists()
}

// Those that no release brings. The others are found through their releases.
private fn crds(signs) {
    let start = signs.map(|found| epoch(found.metadata.creationTimestamp)).reduce(|oldest, time| {
        min(oldest ?? time, time)
    });
    let with_flux = has_flux();
    let margin = global::DEPLOY_SECONDS;
    objects("CustomResourceDefinition").outlines().filter(|crd| {
        crd.metadata.name.ends_with(".c5c3.io") || (with_flux && crd.metadata.name.ends_with(".fluxcd.controlplane.io"))
            || (is_gateways(crd) && epoch(crd.metadata.creationTimestamp) >= start - margin)
    })
}

private fn is_gateways(crd) {
    crd.metadata.name.matches(#"\.gateway\.(networking\.(x-)?k8s|envoyproxy)\.io$"#)
}
