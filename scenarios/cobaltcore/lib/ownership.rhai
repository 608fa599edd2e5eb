// Which objects are labrig's: those of its inventory, what their operators made, and all that is in its namespaces.
// A scenario that imports this records what it applies.

// Most tasks make something once, or only where it is missing. Those that apply a whole overlay prune.
inventory("cobaltcore", #{ prune: false });

// A maker's kind, and the prefix of the labels `name` and `namespace` that its operator sets on what it makes.
const MAKER_LABELS = #{
    HelmRelease: "helm.toolkit.fluxcd.io/",
    Kustomization: "kustomize.toolkit.fluxcd.io/",
    ResourceSet: "resourceset.fluxcd.controlplane.io/",
    FluxInstance: "fluxcd.controlplane.io/",
    ControlPlane: "c5c3.io/controlplane-",
};

export const HYPERVISOR_OPERATOR = "HelmRelease openstack/openstack-hypervisor-operator";

// What operators make without saying so on the object.
const UNMARKED = #{
    "Lease kube-system/cert-manager-controller": "HelmRelease cert-manager/cert-manager",
    "Lease kube-system/cert-manager-cainjector-leader-election": "HelmRelease cert-manager/cert-manager",
    "Service kube-system/kube-prometheus-stack-kubelet": "HelmRelease monitoring/kube-prometheus-stack",
    "Endpoints kube-system/kube-prometheus-stack-kubelet": "HelmRelease monitoring/kube-prometheus-stack",
};

// What is known of ownership: `origins` by UID, the `makers` and `namespaces` that are labrig's, the inventory's
// `entries`, and `since`, before which no operator can have made anything for labrig. `()` there means no inventory.
fn read() {
    let stored = inventory() ?? #{ since: (), entries: [] };
    let known = #{ since: stored.since, entries: stored.entries, origins: #{}, makers: #{}, namespaces: #{} };
    let parents = [];
    for entry in stored.entries.filter(|entry| entry.origin != "found") {
        known.origins[entry.uid] = entry.origin;
        if is_maker(entry.kind) {
            // One that has gone still explains what it left behind.
            known.makers[title(entry.kind, entry.namespace, entry.name)] = true;
        }
        if is_maker(entry.kind) || entry.kind == "Namespace" {
            parents.push(select(entry));
        }
    }
    for live in parents.outlines() {
        if live.metadata.uid !in known.origins {
            known.makers.remove(describe(live));
        } else if live.kind == "Namespace" {
            known.namespaces[live.metadata.name] = true;
        }
    }
    known
}

// Those of `candidates` that are labrig's.
fn among(known, candidates) {
    let ours = [];
    for found in candidates {
        let owners = found.metadata.at("ownerReferences", []);
        let is_ours = found.metadata.uid in known.origins || found.metadata.at("namespace", "") in known.namespaces;
        if !is_ours && !owners.is_empty() {
            is_ours = true;
            for owner in owners {
                is_ours = is_ours && owner.uid in known.origins;
            }
        }
        // Helm labels an object that it takes over as it does one that it makes.
        if !is_ours && known.since != () && found.metadata.creationTimestamp >= known.since {
            for maker in makers_of(found.apiVersion, found.kind, found.metadata) {
                is_ours = is_ours || maker in known.makers;
            }
        }
        if is_ours {
            ours.push(found);
        }
    }
    ours
}

// The others.
fn not_among(known, candidates) {
    let ours = among(known, candidates).map(|found| found.metadata.uid);
    candidates.filter(|found| found.metadata.uid !in ours)
}

// `known`, with these objects as labrig's too.
fn including(known, more, origin) {
    for found in more {
        let uid = found.metadata.uid;
        let group = if "/" in found.apiVersion { found.apiVersion.split("/")[0] } else { "" };
        let namespace = found.metadata.at("namespace", "");
        known.entries.push(#{
            group: group,
            kind: found.kind,
            namespace: namespace,
            name: found.metadata.name,
            uid: uid,
            origin: origin,
        });
        known.origins[uid] = origin;
        if is_maker(found.kind) {
            known.makers[describe(found)] = true;
        } else if found.kind == "Namespace" {
            known.namespaces[found.metadata.name] = true;
        }
    }
    known
}

// Whether the stack is there, and was deployed by something else than a labrig with an inventory.
fn is_unadopted(known) {
    !not_among(known, object("Namespace", "c5c3-system").outlines()).is_empty()
}

// Whether an object says that an operator made it.
fn names_a_maker(found) {
    let labels = found.metadata.at("labels", #{});
    found.has("metadata.ownerReferences") || global::MAKER_LABELS.values().some(|prefix| `${prefix}name` in labels)
}

// The selection of an inventory's entry.
fn select(entry) {
    object(`${entry.kind}.${entry.group}`, `${entry.namespace}/${entry.name}`).if_served()
}

// Where the unmarked objects would be.
fn unmarked() {
    let named = global::UNMARKED.keys().map(|key| object(key.split(" ")[0], key.split(" ")[1]));
    for node in objects("Node").outlines() {
        named += ["Deployment", "PodDisruptionBudget"].map(|kind| {
            object(kind, `kube-system/maint-${node.metadata.name}`)
        });
    }
    named
}

fn describe(found) {
    title(found.kind, found.metadata.at("namespace", ""), found.metadata.name)
}

private fn title(kind, namespace, name) {
    if namespace == "" { `${kind} ${name}` } else { `${kind} ${namespace}/${name}` }
}

private fn is_maker(kind) {
    kind in global::MAKER_LABELS || kind == "Certificate"
}

private fn makers_of(api_version, kind, metadata) {
    let labels = metadata.at("labels", #{});
    let namespace = metadata.at("namespace", "");
    let own = title(kind, namespace, metadata.name);
    let makers = [global::UNMARKED.get(own) ?? ""];
    for maker in global::MAKER_LABELS.keys() {
        let prefix = global::MAKER_LABELS[maker];
        if `${prefix}name` in labels {
            makers.push(title(maker, labels.get(`${prefix}namespace`) ?? namespace, labels[`${prefix}name`]));
        }
    }
    if kind == "Secret" {
        makers.push(title("Certificate", namespace, metadata.at("annotations.cert-manager.io/certificate-name", "")));
    }
    if api_version.starts_with("kvm.cloud.sap/")
        || (namespace == "kube-system" && metadata.name.starts_with("maint-")) {
        makers.push(global::HYPERVISOR_OPERATOR);
    }
    makers
}
