// Step 1: creates the kind cluster, unless it exists.

import "../../lib/deployment/settings" as settings;
import "../../lib/deployment/kind_engine" as engine;
import "registry_cache" as registry_cache;

setting("KIND_CONFIG", "hack/kind-config.yaml", "kind's config file, read only when the cluster is created");
setting("SKIP_KIND_CREATE", false, "Never create the kind cluster");

// Returns the config to create the cluster from, or `()` if it exists.
guard("kind-config", #{ when: settings::ON_KIND, about: "The kind cluster exists, or its config can be read" }, || {
    if result("kind-tools") {
        if setting("KIND_CONFIG") != "hack/kind-config.yaml" {
            warn(`KIND_CONFIG is ignored: the cluster ${setting("CLUSTER_NAME")} exists`);
        }
        return;
    }
    if setting("SKIP_KIND_CREATE") {
        refuse(`SKIP_KIND_CREATE=true, but kind has no cluster ${setting("CLUSTER_NAME")}`);
    }
    let config = with_host_port(parse_yaml(read_file(config_file())), setting("KIND_HOST_PORT"));
    if setting("WITH_REGISTRY_CACHE") {
        config.containerdConfigPatches = config.at("containerdConfigPatches", [])
            + [registry_cache::containerd_patch()];
    }
    config
});

task("kind-cluster", #{
    needs: ["render"],
    when: settings::ON_KIND,
    about: "Create the kind cluster, unless it exists",
}, || {
    let config = result("kind-config");
    if config != () {
        kind_create(config);
    }
});

task("dizzy-port", #{
    needs: ["kind-cluster"],
    when: settings::ON_KIND && setting("WITH_DIZZY"),
    about: "Warn if the node does not publish dizzy's metrics port",
}, || {
    engine::softly("find the host port of dizzy's metrics", || {
        let published = kind_nodes().some(|node| {
            command([engine::name(), "port", node, "30428/tcp"], #{ check: false, quiet: true }).code == 0
        });
        if !published {
            warn("no node publishes the port 30428, so dizzy cannot send its metrics from this machine: "
                + "recreate the cluster");
        }
    });
});

private fn config_file() {
    let given = setting("KIND_CONFIG");
    let places = [checkout_path(given)];
    if !is_set("KIND_CONFIG") {
        places.push(overlay_path("kind/kind-config.yaml"));
    } else if !given.starts_with("/") {
        places.push(`${machine().dir}/${given}`);
    }
    places.find(|path| file_exists(path)) ?? refuse(`KIND_CONFIG: there is no file ${places.join(" or ")}`)
}

private fn with_host_port(config, port) {
    let index = config.at("nodes.0.extraPortMappings", []).index_of(|mapping| mapping.at("hostPort", 0) == 443);
    if index >= 0 {
        config.nodes[0].extraPortMappings[index].hostPort = port;
    } else if port != 443 {
        warn("KIND_HOST_PORT moves nothing: the config's first node has no host port 443");
    }
    config
}
