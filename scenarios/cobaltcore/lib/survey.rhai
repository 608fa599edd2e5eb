// Looking through a cluster for the stack: what a teardown would remove, and saying so before it does.

import "ownership" as ownership;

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

// The built-in kinds that charts and operators make outside their namespaces, or leave there from a hook.
const CLUSTER_KINDS = [
    "Namespace", "CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding", "APIService", "CSIDriver",
    "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding", "PriorityClass", "StorageClass",
];
const HOOK_KINDS = ["ServiceAccount", "Role.rbac.authorization.k8s.io", "RoleBinding", "Job", "ConfigMap", "Secret"];

// Every object of these API groups, whoever made it. What cannot be read does not count as gone.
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

// What only CobaltCore brings to a cluster.
fn signs_of_stack() {
    let namespaces = ["c5c3-system", "openstack", "shared-services"].map(|name| object("Namespace", name));
    [namespaces, object("CustomResourceDefinition", "controlplanes.c5c3.io")].outlines()
}

// Returns `known` with what the operators made, `ours`, the live objects that are labrig's, and `others`.
// Within labrig's namespaces it sees the inventory's objects and custom resources, not every pod.
fn take(known) {
    let selections = known.entries.map(|entry| ownership::select(entry)) + ownership::unmarked()
        + global::CLUSTER_KINDS.map(|kind| objects(kind).if_served())
        + global::HOOK_KINDS.map(|kind| objects(kind, #{ namespace: "*", labels: "helm.toolkit.fluxcd.io/name" }));
    let custom = find_all(global::GROUPS).map(|found| #{
        apiVersion: found.apiVersion,
        kind: found.kind,
        metadata: found.metadata.merged(#{ managedFields: () }),
    });
    for certificate in custom.only("Certificate.cert-manager.io") {
        if ownership::describe(certificate) in known.makers && certificate.metadata.namespace !in known.namespaces {
            selections += certificate.list().filter(|it| it.has("spec.secretName"))
                .map(|it| object("Secret", `${it.metadata.namespace}/${it.spec.secretName}`));
        }
    }
    let others = #{};
    for found in selections.outlines() + custom {
        others[found.metadata.uid] = found;
    }

    let ours = [];
    loop {
        let more = ownership::among(known, others.values());
        if more.is_empty() {
            return #{ known: known, ours: ours, others: others.values() };
        }
        let derived = [];
        for found in more {
            others.remove(found.metadata.uid);
            if found.metadata.uid !in known.origins {
                derived.push(found);
            }
        }
        known = ownership::including(known, derived, "derived");
        ours += more;
    }
}

// The objects that are not labrig's, and that these CRDs would take along.
fn strangers(known, crds) {
    ownership::not_among(known, crds.map(|crd| objects(crd.metadata.name, #{ namespace: "*" }).if_served()).outlines())
}

// Takes a survey for a teardown, and refuses where that would remove too much or too little.
fn take_for_teardown() {
    let known = ownership::read();
    let signs = signs_of_stack();
    if ownership::is_unadopted(known) || (known.since == () && !signs.is_empty()) {
        let unowned = ownership::not_among(known, signs).map(|found| ownership::describe(found));
        refuse(`this lab is in no inventory, so labrig cannot tell what it made (${unowned.join(", ")}): `
            + "run `labrig adopt` with the same flags, and then this again");
    }
    take(known)
}

fn refuse_if_strangers(seen) {
    let names = strangers(seen.known, seen.ours.only("CustomResourceDefinition")).map(|found| {
        ownership::describe(found)
    });
    if !names.is_empty() {
        refuse(`the stack's CRDs would take along what labrig did not make: ${names.join(", ")}`
            + "\nMove or delete those first. If they are the lab's, `labrig adopt` may offer them.");
    }
}

// Logs the namespaces and all that lies outside them by name. Returns the counts, as the object of a question.
fn announce(known, listed) {
    let namespaces = listed.only("Namespace").map(|found| found.metadata.name);
    let cluster_scoped = listed.without("Namespace").filter(|found| !found.has("metadata.namespace"));
    let namespaced = listed.filter(|found| found.has("metadata.namespace"));
    let outside = namespaced.filter(|found| found.metadata.namespace !in known.namespaces);
    log_by_kind("Namespaces, with all that they hold", listed.only("Namespace"));
    log_by_kind("Cluster-scoped", cluster_scoped);
    log_by_kind("In namespaces that stay", outside);
    `${counted(namespaces.len(), "namespace")}, ${counted(cluster_scoped.len(), "cluster-scoped object")} `
        + `and ${counted(namespaced.len(), "other object")}`
}

fn log_by_kind(heading, listed) {
    let kinds = #{};
    for found in listed {
        kinds[found.kind] = kinds.at(found.kind, []) + [ownership::describe(found).sub_string(found.kind.len() + 1)];
    }
    if !listed.is_empty() {
        log(`${heading}:`);
    }
    for kind in kinds.keys() {
        kinds[kind].sort();
        log(`  ${kind} (${kinds[kind].len()}): ${kinds[kind].join(", ")}`);
    }
}

fn counted(number, noun) {
    `${number} ${noun}${if number == 1 { "" } else { "s" }}`
}
