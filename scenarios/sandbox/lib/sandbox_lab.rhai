// The sandbox lab: OVN, the metadata agent and a guest on each node, with or without OpenStack.

import "sandbox_openstack" as openstack;
import "sandbox_secrets" as secrets;

// Declares the lab's settings and tasks. The tasks follow the task `cluster`, and the last of them is `lab`.
// Without nodes the manifests are only applied, since no pod could run.
fn declare(has_nodes) {
    let with_openstack = setting("OPENSTACK", false, "Run Keystone, Neutron, Placement, Glance and Nova in the lab");
    let down_time = setting("AGENT_DOWN_TIME", seconds(20), "With OPENSTACK, Neutron's agent_down_time");
    if down_time < seconds(10) {
        refuse("AGENT_DOWN_TIME must be at least 10s, or Neutron would list healthy agents as dead");
    }
    let recipe = overlay_path("lab/sandbox/images/ovn");

    task("image", #{ when: has_nodes, about: "Build the image with OVN and the agent" }, || {
        sandbox_build(recipe);
    });

    task("base", #{ needs: ["cluster"], about: "The namespace, addresses and shared secret" }, || {
        let form = if with_openstack { "openstack" } else { "plain" };
        refuse_other_form(form);
        overlay("lab/sandbox/base").edit("ConfigMap", "openstack/lab-endpoints", #{ data: #{ LAB_FORM: form } })
            .apply();
        secrets::create_once("controlplane-nova-metadata-secret", #{ shared_secret: random_secret(32) });
    });

    task("nodes", #{ needs: ["base", "image"], when: has_nodes, about: "Make each node a chassis" }, || {
        sandbox_load(recipe);
        objects("Node", #{ labels: "labrig.dev/sandbox=true" }).label(#{ "openstack.c5c3.io/chassis": "true" });
    });

    phase("central", ["base", "nodes"], has_nodes, "The Northbound and Southbound databases, and northd");
    phase("chassis", ["central"], has_nodes, "Open vSwitch and ovn-controller");
    if with_openstack {
        openstack::declare_services(has_nodes);
    } else {
        phase("metadata", ["chassis"], has_nodes, "The metadata agent, and the stand-in for Nova behind it");
        phase("guests", ["chassis"], has_nodes, "A guest on each node");
    }
    task("lab", #{ needs: ["metadata", "guests"], about: "The whole lab" });
}

private fn phase(name, needs, has_nodes, about) {
    task(name, #{ needs: needs, about: about }, || {
        let applied = overlay(`lab/sandbox/${name}`).apply();
        if has_nodes {
            applied.wait_ready();
        }
    });
}

// Neutron must be the only writer of its OVN databases, and the guests of one form mean nothing to the other.
private fn refuse_other_form(form) {
    for endpoints in object("ConfigMap", "openstack/lab-endpoints").list() {
        let deployed = endpoints.at("data.LAB_FORM", "plain");
        if deployed != form {
            let flag = `OPENSTACK=${deployed == "openstack"}`;
            refuse(`this lab was deployed with ${flag} and cannot be switched: pass --set ${flag}, `
                + "or start again with `labrig sandbox down` and `labrig sandbox up`");
        }
    }
}
