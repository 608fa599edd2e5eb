// The refusals that read the cluster, and the question before the first deploy on an external one.

import "../lib/consent" as consent;
import "../lib/ownership";
import "../lib/deployment/settings" as settings;
import "../lib/deployment/kind_engine" as engine;
import "nfs_checks" as nfs;

setting(
    "ALLOW_PRE_RELOCATION",
    false,
    "Only warn about an OpenBao or a Garage from before their move to shared-services",
);

// Returns whether the cluster exists.
guard("kind-tools", #{ when: settings::ON_KIND, about: "kind is installed, and its container engine answers" }, || {
    engine::check_tools();
    kind_exists()
});

guard("platform", #{
    when: settings::EXTERNAL,
    about: "The cluster has a default StorageClass, a Ready node and no node-local-dns",
}, || {
    if !objects("StorageClass").list().some(|class| is_default_class(class)) {
        problem("the cluster has no default StorageClass, and the stack's claims name none");
    }
    if object("DaemonSet", "kube-system/node-local-dns").exists() {
        problem("the cluster runs node-local-dns, "
            + "which the NetworkPolicy of the OpenBao proving instance would not let it reach");
    }
    if !objects("Node").list().some(|node| readiness(node).state == "ready") {
        problem("the cluster has no Ready node");
    }
});

// Returns the network that the NFS client policy admits.
guard("nfs-platform", #{
    when: settings::EXTERNAL,
    about: "The cluster's NFS driver and node network fit the flags",
}, || {
    nfs::check(result("lab-controlplane"))
});

guard("relocation", #{ about: "No OpenBao or Garage is left where they used to run" }, || {
    if result("kind-tools") == false {
        return;
    }
    let steps = [];
    if object("Namespace", "openbao-system").exists() {
        steps.push("back up the Secret openbao-system/openbao-init-keys, then: "
            + "kubectl delete namespace openbao-system");
    }
    if object("GarageCluster.garage.rajsingh.info", "openstack/garage").if_served().exists() {
        steps.push("kubectl delete garagecluster garage -n openstack, then Garage's claims there and no others");
    }
    if steps.is_empty() {
        return;
    }
    let finding = "this cluster predates the relocation to shared-services, "
        + "and the old stores would run on beside empty new ones:";
    finding += "\n  " + steps.join("\n  ");
    if !setting("ALLOW_PRE_RELOCATION") {
        return problem(finding + "\n  or set ALLOW_PRE_RELOCATION=true to run both for a migration");
    }
    warn(finding);
});

// Returns whether there is one.
guard("inventory", #{ about: "The lab's inventory, if it has one, can be read" }, || {
    result("kind-tools") != false && inventory() != ()
});

guard("consent", #{ when: settings::EXTERNAL, about: "Ask before the first deploy on an external cluster" }, || {
    // Flux alone proves nothing: any cluster may run it.
    let holds_stack = object("Namespace", "c5c3-system").exists()
        && object("FluxInstance.fluxcd.controlplane.io", "flux-system/flux").if_served().exists();
    if !result("inventory") && !holds_stack {
        consent::ask("Deploy the CobaltCore stack");
    }
});

private fn is_default_class(class) {
    let annotations = class.at("metadata.annotations", #{});
    annotations.get("storageclass.kubernetes.io/is-default-class") == "true"
        || annotations.get("storageclass.beta.kubernetes.io/is-default-class") == "true"
}
