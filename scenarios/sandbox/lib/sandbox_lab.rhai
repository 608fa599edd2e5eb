// The sandbox lab: OVN, the metadata agent and a guest on each node, with or without OpenStack.

import "sandbox_form" as form;
import "sandbox_openstack" as openstack;
import "sandbox_secrets" as secrets;

// Declares the lab's tasks. They follow the task `cluster`, and the last of them is `lab`.
// Without nodes the manifests are only applied, since no pod could run.
fn declare(has_nodes) {
    let recipe = overlay_path("lab/sandbox/images/ovn");

    task("image", #{ when: has_nodes, about: "Build the image with OVN and the agent" }, || {
        sandbox_build(recipe);
    });

    task("base", #{ needs: ["cluster"], about: "The namespace, addresses, keys and shared secret" }, || {
        form::refuse_another();
        overlay("lab/sandbox/base").edit("ConfigMap", "openstack/lab-endpoints", #{ data: form::endpoints() }).apply();
        secrets::create_for_ovn(setting("REPLICATED"));
    });

    task("nodes", #{ needs: ["base", "image"], when: has_nodes, about: "Make each node a chassis" }, || {
        sandbox_load(recipe);
        objects("Node", #{ labels: "labrig.dev/sandbox=true" }).label(#{ "openstack.c5c3.io/chassis": "true" });
    });

    let central = ["central"] + if setting("REPLICATED") { ["replicated"] } else { [] };
    phase(central, ["base", "nodes"], has_nodes, "The Northbound and Southbound databases, and northd");
    phase(["chassis"], ["central"], has_nodes, "Open vSwitch and ovn-controller");
    if form::has_openstack() {
        openstack::declare_services(has_nodes);
    } else {
        phase(["metadata"], ["chassis"], has_nodes, "The metadata agent, and the stand-in for Nova behind it");
        phase(["guests"], ["chassis"], has_nodes, "A guest on each node");
    }
    task("lab", #{ needs: ["metadata", "guests"], about: "The whole lab" });
}

// It has the name of its first overlay.
private fn phase(overlays, needs, has_nodes, about) {
    task(overlays[0], #{ needs: needs, about: about }, || {
        let applied = overlays.reduce(|all, name| all + form::render(name), []).apply();
        if has_nodes {
            applied.wait_ready();
        }
    });
}
