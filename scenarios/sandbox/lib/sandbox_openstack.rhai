// The sandbox lab's tasks under OPENSTACK=true: the services, then the agent and the guests on top of them.

import "sandbox_secrets" as secrets;

// The task that returns the rendered objects.
const BASE = "openstack-base";

// They follow `base`, `central` and `chassis`, and end in `metadata` and `guests`.
fn declare_services(has_nodes) {
    let recipe = overlay_path("lab/sandbox/images/openstack");

    task("openstack-image", #{ when: has_nodes, about: "Build the image with OpenStack and its databases" }, || {
        sandbox_build(recipe);
    });

    task(global::BASE, #{ needs: ["base", "openstack-image"], about: "Passwords, configuration and Services" }, || {
        if has_nodes {
            sandbox_load(recipe);
        }
        secrets::create_for_openstack();
        let rendered = render();
        apply(rendered.only("ConfigMap") + rendered.only("Service"));
        rendered
    });

    layer("database", [], has_nodes, "MariaDB", ["controlplane-mariadb"]);
    layer("messaging", [], has_nodes, "RabbitMQ", ["controlplane-rabbitmq"]);
    layer("keystone", ["database"], has_nodes, "Keystone", ["controlplane-keystone"]);
    layer("catalog", ["keystone"], has_nodes, "The endpoints, and the services' account", ["controlplane-catalog"]);
    layer("neutron", ["database", "central"], has_nodes, "Neutron, on the lab's OVN", ["controlplane-neutron"]);
    layer("placement", ["database"], has_nodes, "Placement", ["controlplane-placement"]);
    layer("glance", ["database"], has_nodes, "Glance", ["controlplane-glance"]);
    layer("nova", ["catalog", "placement", "messaging"], has_nodes, "Nova's API, conductor and scheduler",
        ["controlplane-nova", "controlplane-nova-conductor", "controlplane-nova-scheduler"]);
    layer("compute", ["nova", "chassis"], has_nodes, "nova-compute on each node", ["controlplane-nova-compute"]);
    layer("fixtures", ["nova", "glance"], has_nodes, "An image and a flavor", ["controlplane-fixtures"]);
    layer("metadata", ["catalog", "messaging", "chassis"], has_nodes, "The metadata agent, and Nova's API behind it",
        ["lab-metadata-agent-metadata-agent", "controlplane-nova-metadata"]);
    layer("guests", ["compute", "fixtures", "neutron"], has_nodes, "A server on each node", ["lab-guest"]);
}

private fn layer(name, needs, has_nodes, about, workloads) {
    task(name, #{ needs: [global::BASE] + needs, about: about }, || {
        let chosen = result(global::BASE).filter(|each| each.kind != "Service" && each.metadata.name in workloads);
        // A Job's template cannot change.
        let applied = chosen.apply(#{ replace: true });
        if has_nodes {
            applied.wait_ready(#{ timeout: "10m" });
        }
    });
}

// The option goes in before kustomize runs, so that a new value gives a new ConfigMap and new pods.
private fn render() {
    let down_time = setting("AGENT_DOWN_TIME").millis / 1000;
    let stage = #{};
    let config = "lab/sandbox/openstack/config/neutron.conf";
    stage[config] = read_file(overlay_path(config)).replaced("agent_down_time = 20", `agent_down_time = ${down_time}`);
    let agent = "lab/sandbox/openstack/patches/agent.yaml";
    stage[agent] = read_file(overlay_path(agent)).replaced(`value: "20"`, `value: "${down_time}"`);
    overlay("lab/sandbox/openstack", #{ stage: stage })
}
