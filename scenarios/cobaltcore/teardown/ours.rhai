// The one way in which a step finds objects: it sees only those that are labrig's.

import "../lib/ownership" as ownership;
import "../lib/survey" as survey;

fn among(candidates) {
    ownership::among(result("inventory"), candidates)
}

fn live(selection) {
    among(selection.list())
}

fn in_groups(groups) {
    among(survey::find_all(groups))
}

// Whether a release or another maker is labrig's, or was before an earlier step removed it.
fn made(maker) {
    maker in result("inventory").makers
}

fn namespaces() {
    result("inventory").namespaces.keys()
}

// The objects that nothing else would make again or take along.
fn standalone(groups) {
    in_groups(groups).filter(|found| {
        !is_child(found) && !found.has("metadata.labels.helm.toolkit.fluxcd.io/name")
            && !found.has("metadata.labels.kustomize.toolkit.fluxcd.io/name")
    })
}

// A ControlPlane marks its children in other namespaces with a label, since it cannot own them.
fn is_child(found) {
    !stack_owners(found).is_empty() || found.has("metadata.labels.c5c3.io/controlplane-name")
}

fn stack_owners(found) {
    let groups = survey::GROUPS;
    found.at("metadata.ownerReferences", []).filter(|owner| {
        let group = owner.apiVersion.split("/")[0];
        groups.some(|each| group == each || group.ends_with(`.${each}`))
    })
}
