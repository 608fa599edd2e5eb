// The sandbox lab: OVN, the metadata agent and a guest on each node.

// Declares the lab's tasks. They follow the task `cluster`, and the last of them is `lab`.
// Without nodes the manifests are only applied, since no pod could run.
fn declare(has_nodes) {
    let recipe = overlay_path("lab/sandbox/images/ovn");

    task("image", #{ when: has_nodes, about: "Build the image with OVN and the agent" }, || {
        sandbox_build(recipe);
    });

    task("nodes", #{ needs: ["cluster", "image"], when: has_nodes, about: "Make each node a chassis" }, || {
        sandbox_load(recipe);
        objects("Node", #{ labels: "labrig.dev/sandbox=true" }).label(#{ "openstack.c5c3.io/chassis": "true" });
    });

    task("base", #{ needs: ["cluster"], about: "The namespace, scripts and shared secret" }, || {
        overlay("lab/sandbox/base").apply();
        create_shared_secret();
    });

    phase("central", ["base", "nodes"], has_nodes, "The Northbound and Southbound databases, and northd");
    phase("chassis", ["central"], has_nodes, "Open vSwitch and ovn-controller");
    phase("metadata", ["chassis"], has_nodes, "The metadata agent, and the stand-in for Nova behind it");
    phase("guests", ["chassis"], has_nodes, "A guest on each node");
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

// Pods read the secret once, at their start, so a second run must keep it.
private fn create_shared_secret() {
    let name = "controlplane-nova-metadata-secret";
    if !object("Secret", `openstack/${name}`).exists() {
        apply(#{
            apiVersion: "v1",
            kind: "Secret",
            metadata: #{ namespace: "openstack", name: name },
            stringData: #{ shared_secret: random_secret(32) },
        });
    }
}
