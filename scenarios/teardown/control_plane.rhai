// The ControlPlanes: first what needs their Keystone, then they, then what they leave behind.

import "identities" as identities;
import "inventory" as inventory;
import "removal" as removal;

fn remove() {
    let standalone = inventory::find_standalone(["c5c3.io"]);
    removal::remove("the orders", standalone.filter(|found| is_order(found)));
    identities::remove("the remaining K-ORC objects", "", []);
    let_instances_finalize();
    removal::remove("the ControlPlanes", objects("ControlPlane.c5c3.io", #{ namespace: "*" }));
    remove_orphans();
    // No ControlPlane owns one, and its pods would hold their claims.
    removal::remove("the OVNCentrals", standalone.only("OVNCentral"));
}

// Children outlive their owner, and need operators that later steps remove.
fn remove_orphans() {
    while !is_plan() {
        let all = inventory::find_all(inventory::GROUPS);
        let living = all.map(|found| found.metadata.uid);
        let orphans = all.filter(|found| is_orphan(found, living));
        if orphans.is_empty() {
            return;
        }
        removal::remove("the objects whose owner has gone", orphans);
    }
}

private fn is_orphan(found, living) {
    let owners = inventory::stack_owners(found);
    if owners.is_empty() { inventory::is_child(found) } else { owners.all(|owner| owner.uid !in living) }
}

private fn is_order(found) {
    found.apiVersion.starts_with("c5c3.io/") && found.has("spec.controlPlaneRef")
}

// Under the policy Retain the openbao-operator never clears its finalizer.
private fn let_instances_finalize() {
    for instance in objects("OpenBaoCluster.openbao.org", #{ namespace: "*" }).list() {
        instance.patch(#{ spec: #{ deletionPolicy: "DeletePVCs" } });
    }
}
