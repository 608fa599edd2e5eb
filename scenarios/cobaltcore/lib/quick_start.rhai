// What the three parts of the metal-stack quick start share: consent, the order of steps, and the lab's overlays.

import "control_plane" as control_plane;
import "consent" as consent;
import "gateway" as gateway;
import "lab" as lab;
import "ownership";
import "public_names" as public_names;

exclusive();

setting("EXTERNAL_OVERLAY", "deploy/lab/metal-stack", "The lab's overlay root, relative to the checkout");

guard("consent", #{ about: "Ask before changing a cluster that is not a sandbox" }, || {
    if !lab::is_sandbox() {
        consent::ask("Run steps of the quick start, which replace what is named lab-* in OpenStack,");
    }
});

// Declares a step. It follows those before it in `order` and pulls none of them in, so a run can resume at any step.
fn step(order, name, about, body) {
    task(name, #{ after: order.extract(0, order.index_of(|each| each == name)), about: about }, body);
}

fn lab_overlay(name) {
    let directory = checkout_path(`${setting("EXTERNAL_OVERLAY")}/${name}`);
    if !file_exists(`${directory}/kustomization.yaml`) {
        refuse(`there is no ${directory}/kustomization.yaml: check EXTERNAL_OVERLAY`);
    }
    overlay(directory)
}

fn control_plane() {
    object("ControlPlane", control_plane::id())
}

// The overlay `controlplane` or `controlplane-nfs`, with this lab's host names, and its networks in each Ceph entry.
fn for_this_shoot(name) {
    let rendered = lab_overlay(name);
    let plane = rendered.only("ControlPlane", control_plane::id());
    if plane.is_empty() {
        refuse(`the overlay ${name} has no ControlPlane ${control_plane::id()}`);
    }
    let shoot = object("ConfigMap", "kube-system/shoot-info").list();
    let networks = ["podNetwork", "serviceNetwork"].map(|key| shoot.at(`0.data.${key}`, ""));
    if "" in networks {
        refuse("the ConfigMap kube-system/shoot-info does not name a podNetwork and a serviceNetwork");
    }
    let cinder = plane[0].at("spec.services.cinder", #{});
    if !cinder.has("backends") {
        refuse(`the ControlPlane of the overlay ${name} has no Cinder backend`);
    }
    let own = #{ rbd: #{ networks: networks } };
    cinder.backends = cinder.backends.map(|backend| if backend.has("rbd") { backend.merged(own) } else { backend });
    if cinder.has("backupBackend.rbd") {
        cinder.backupBackend = cinder.backupBackend.merged(own);
    }
    let edited = rendered.edit("ControlPlane", control_plane::id(), #{ spec: #{ services: #{ cinder: cinder } } });
    public_names::moved(gateway::locate(), edited)
}
