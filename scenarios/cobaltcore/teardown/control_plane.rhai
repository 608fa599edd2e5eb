// The ControlPlanes: first what needs their Keystone, then they, then what they leave behind.

import "../lib/survey" as survey;
import "identities" as identities;
import "ours" as ours;
import "removal" as removal;

fn remove() {
    let standalone = ours::standalone(["c5c3.io"]);
    removal::remove("the orders", standalone.filter(|found| is_order(found)));
    identities::remove("the remaining K-ORC objects", "");
    let_instances_finalize();
    removal::remove("the ControlPlanes", objects("ControlPlane.c5c3.io", #{ namespace: "*" }).if_served());
    remove_orphans();
    // No ControlPlane owns one, and its pods would hold their claims.
    removal::remove("the OVNCentrals", standalone.only("OVNCentral"));
}

// Children outlive their owner, and need operators that later steps remove.
fn remove_orphans() {
    while !is_plan() {
        let all = survey::find_all(survey::GROUPS);
        let living = all.map(|found| found.metadata.uid);
        let orphans = ours::among(all.filter(|found| is_orphan(found, living)));
        if orphans.is_empty() {
            return;
        }
        removal::remove("the objects whose owner has gone", orphans);
    }
}

private fn is_orphan(found, living) {
    let owners = ours::stack_owners(found);
    if owners.is_empty() { ours::is_child(found) } else { owners.all(|owner| owner.uid !in living) }
}

private fn is_order(found) {
    found.apiVersion.starts_with("c5c3.io/") && found.has("spec.controlPlaneRef")
}

// Under the policy Retain the openbao-operator never clears its finalizer.
private fn let_instances_finalize() {
    for instance in ours::live(objects("OpenBaoCluster.openbao.org", #{ namespace: "*" }).if_served()) {
        instance.patch(#{ spec: #{ deletionPolicy: "DeletePVCs" } });
    }
}
