// The sandbox lab's tasks under OPENSTACK=true: the services, then the agent and the guests on top of them.

import "sandbox_form" as form;
import "sandbox_secrets" as secrets;
import "sandbox_servers" as servers;

// The task that returns the rendered objects.
const BASE = "openstack-base";

// They follow `base`, `central` and `chassis`, and end in `metadata` and `guests`.
fn declare_services(has_nodes) {
    let with_libvirt = setting("LIBVIRT");
    let images = ["openstack"] + if with_libvirt { ["hypervisor"] } else { [] };
    let recipes = images.map(|name| overlay_path(`lab/sandbox/images/${name}`));

    task("openstack-image", #{ when: has_nodes, about: "Build the images with OpenStack and its databases" }, || {
        parallel_map(recipes, |recipe| sandbox_build(recipe));
    });

    task(global::BASE, #{ needs: ["base", "openstack-image"], about: "Passwords, configuration and Services" }, || {
        for recipe in recipes.filter(|recipe| has_nodes) {
            sandbox_load(recipe);
        }
        secrets::create_for_openstack();
        let rendered = form::render(if with_libvirt { "libvirt" } else { "openstack" });
        apply(rendered.filter(|each| !each.has("spec.template")));
        rendered
    });

    layer("database", [], has_nodes, "MariaDB", ["controlplane-mariadb"]);
    layer("messaging", [], has_nodes, "RabbitMQ", ["controlplane-rabbitmq"]);
    layer("keystone", ["database"], has_nodes, "Keystone", ["controlplane-keystone"]);
    layer("catalog", ["keystone"], has_nodes, "The endpoints, and the services' account", ["controlplane-catalog"]);
    layer("neutron", ["database", "central"], has_nodes, "Neutron, on the lab's OVN", ["controlplane-neutron"]);
    layer("neutron-workers", ["neutron"], has_nodes, "Neutron's maintenance and periodic workers",
        ["controlplane-neutron-ovn-maintenance-worker", "controlplane-neutron-periodic-workers"]);
    layer("placement", ["database"], has_nodes, "Placement", ["controlplane-placement"]);
    layer("glance", ["database"], has_nodes, "Glance", ["controlplane-glance"]);
    layer("nova", ["catalog", "placement", "messaging"], has_nodes, "Nova's API, conductor and scheduler",
        ["controlplane-nova", "controlplane-nova-conductor", "controlplane-nova-scheduler"]);
    layer("compute", ["nova", "chassis"], has_nodes, "nova-compute on each node",
        if with_libvirt { ["libvirt", "lab-nova-compute"] } else { ["controlplane-nova-compute"] });
    layer("fixtures", ["nova", "glance"], has_nodes, "An image and a flavor", ["controlplane-fixtures"]);
    layer("metadata", ["catalog", "messaging", "chassis"], has_nodes, "The metadata agent, and Nova's API behind it",
        ["lab-metadata-agent-metadata-agent", "controlplane-nova-metadata"]);
    let needs = ["compute", "fixtures", "neutron-workers"];
    if with_libvirt {
        let about = "A server on each node, both on one network";
        task("guests", #{ needs: needs + ["metadata"], when: has_nodes, about: about }, || servers::boot_all());
    } else {
        layer("guests", needs, has_nodes, "A server on each node", ["lab-guest"]);
    }
}

private fn layer(name, needs, has_nodes, about, workloads) {
    task(name, #{ needs: [global::BASE] + needs, about: about }, || {
        let chosen = result(global::BASE).filter(|each| each.has("spec.template") && each.metadata.name in workloads);
        // A Job's template cannot change.
        let applied = chosen.apply(#{ replace: true });
        if has_nodes {
            applied.wait_ready(#{ timeout: "10m" });
        }
    });
}
