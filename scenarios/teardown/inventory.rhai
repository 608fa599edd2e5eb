// What belongs to the stack. The lab may come from another checkout, so the cluster is asked, and
// the local overlays only add to its answer.

import "../lib/stack" as stack;

setting("TEARDOWN_POLL_SECONDS", seconds(5), "The pause before an API group that did not answer is read again");

export const FLUX_GROUPS = [
    "source.toolkit.fluxcd.io", "kustomize.toolkit.fluxcd.io", "helm.toolkit.fluxcd.io",
    "notification.toolkit.fluxcd.io", "image.toolkit.fluxcd.io", "fluxcd.controlplane.io",
];
export const GATEWAY_GROUPS = ["gateway.networking.k8s.io", "gateway.envoyproxy.io"];
export const CEPH_GROUPS = ["ceph.rook.io", "objectbucket.io", "csi.ceph.io"];
export const SECRET_GROUPS = ["cert-manager.io", "external-secrets.io"];
export const SERVICE_GROUPS = ["k8s.mariadb.com", "openbao.org", "garage.rajsingh.info", "rabbitmq.com", "c5c3.io"];
export const GROUPS = FLUX_GROUPS + GATEWAY_GROUPS + CEPH_GROUPS + SECRET_GROUPS + SERVICE_GROUPS
    + ["monitoring.coreos.com", "openstack.k-orc.cloud", "kvm.cloud.sap", "chaos-mesh.org"];

const NAMESPACES = [
    "barbican-system", "c5c3-system", "cert-manager", "chaos-mesh", "cinder-system", "dizzy",
    "envoy-gateway-system", "external-secrets", "flux-system", "garage-system", "glance-system",
    "headlamp-system", "horizon-system", "hypervisor-system", "keystone-system", "mariadb-system",
    "memcached-system", "monitoring", "neutron-system", "nova-system", "openbao-operator-system",
    "openstack", "orc-system", "ovn-system", "placement-system", "rabbitmq-system", "rook-ceph",
    "shared-services",
];
const PLATFORM_NAMESPACES = ["firewall", "metallb-system"];

// Prometheus and dizzy do not build without staged dashboards, and all of them is found in the cluster.
const OVERLAYS = [
    "base", "infrastructure", "chaos-mesh", "dizzy-soak", "hypervisor", "hypervisor-fixtures", "nfs", "ceph",
    "ceph/cluster",
];

// Renders everything first, so that a broken overlay stops the run before any delete.
fn take() {
    stack::require_core_overlays();
    let present = global::OVERLAYS.filter(|name| stack::has_overlay(name));
    let renders = parallel_map(present, |name| overlay(`${stack::ROOT}/${name}`), #{ limit: 4 });
    let taken = #{ renders: #{}, namespaces: global::NAMESPACES + [setting("OPENBAO_NAMESPACE")] };
    for (name, index) in present {
        taken.renders[name] = renders[index].without("Namespace").without("CustomResourceDefinition");
        taken.namespaces += renders[index].only("Namespace").map(|found| found.metadata.name);
    }
    taken.namespaces.retain(|name| !is_protected(name));
    taken.namespaces.sort();
    taken.namespaces.dedup();
    taken
}

// The objects of a local overlay, without namespaces and CRDs, which go last.
fn rendered(name) {
    result("inventory").renders.get(name) ?? []
}

fn namespaces() {
    result("inventory").namespaces
}

// Every object of these API groups, in any namespace. What cannot be read does not count as gone.
fn find_all(groups) {
    let found = sweep(groups, "*");
    for attempt in 0..3 {
        if found.unreadable.is_empty() {
            break;
        }
        sleep(setting("TEARDOWN_POLL_SECONDS"));
        found = sweep(groups, "*");
    }
    if !found.unreadable.is_empty() {
        fail(`cannot tell what is left, because these do not answer: ${found.unreadable.join(", ")}`);
    }
    found.objects
}

// The objects that nothing else would make again or take along.
fn find_standalone(groups) {
    find_all(groups).filter(|found| {
        !is_child(found) && !found.has("metadata.labels.helm.toolkit.fluxcd.io/name")
            && !found.has("metadata.labels.kustomize.toolkit.fluxcd.io/name")
    })
}

// A ControlPlane marks its children in other namespaces with a label, since it cannot own them.
fn is_child(found) {
    !stack_owners(found).is_empty() || found.has("metadata.labels.c5c3.io/controlplane-name")
}

fn stack_owners(found) {
    found.at("metadata.ownerReferences", []).filter(|owner| is_stack_group(owner.apiVersion.split("/")[0]))
}

fn is_stack_group(group) {
    global::GROUPS.some(|ours| group == ours || group.ends_with(`.${ours}`))
}

fn describe(found) {
    let namespace = found.at("metadata.namespace", "");
    `${found.kind} ${if namespace == "" { "" } else { namespace + "/" }}${found.metadata.name}`
}

// A CRD takes all its objects along, so those outside the stack's namespaces are named before the question.
fn check_ownership() {
    let ours = namespaces();
    let outside = find_all(global::GROUPS).filter(|found| found.at("metadata.namespace", "flux-system") !in ours);
    let foreign = outside.filter(|found| is_foreign(found, ours)).map(|found| describe(found));
    if !foreign.is_empty() {
        refuse(`the stack's CRDs would take along what is not the stack's: ${foreign.join(", ")}`);
    }
    for found in outside.filter(|found| !is_child(found)) {
        log(`Outside the stack's namespaces, and going too: ${describe(found)}`);
    }
}

// A release elsewhere is the stack's if it installs from one of the stack's sources.
private fn is_foreign(found, ours) {
    if found.metadata.namespace in global::PLATFORM_NAMESPACES {
        return true;
    }
    let sources = ["spec.chartRef", "spec.sourceRef", "spec.chart.spec.sourceRef"];
    found.kind in ["HelmRelease", "Kustomization"] && !sources.some(|path| found.at(`${path}.namespace`, "") in ours)
}

private fn is_protected(namespace) {
    namespace == "default" || namespace.starts_with("kube-") || namespace in global::PLATFORM_NAMESPACES
}
