// Step 1: pull-through caches for the registries that the stack pulls from. They outlive the cluster.

import "../../lib/deployment/settings" as settings;
import "../../lib/deployment/kind_engine" as engine;

setting("KIND_DOCKER_NETWORK", "kind", "The network of the registry caches", #{
    pattern: "[A-Za-z0-9][A-Za-z0-9_.-]*",
});

const IMAGE = "registry:2.8.3@sha256:a3d8aaa63ed8681a604f1dea0aa03f100d5895b6a58ace528858a7b332415373";
const LABEL = "cobaltcore.registry-cache=true";
const HOSTS_DIRECTORY = "/etc/containerd/certs.d";
const CACHES = [
    #{ name: "registry-cache-dockerio", host: "docker.io", upstream: "https://registry-1.docker.io" },
    #{ name: "registry-cache-ghcr", host: "ghcr.io", upstream: "https://ghcr.io" },
    #{ name: "registry-cache-k8s", host: "registry.k8s.io", upstream: "https://registry.k8s.io" },
    #{ name: "registry-cache-quay", host: "quay.io", upstream: "https://quay.io" },
    #{ name: "registry-cache-eso", host: "oci.external-secrets.io", upstream: "https://oci.external-secrets.io" },
];

task("registry-cache", #{
    needs: ["kind-cluster"],
    when: settings::ON_KIND && setting("WITH_REGISTRY_CACHE"),
    about: "Start the registry caches, and make them the nodes' mirrors",
}, || {
    if is_plan() {
        return log("would set up the registry caches, where needed");
    }
    set_up(engine::name(), kind_nodes());
});

// Makes containerd read the hosts.toml files. kind takes it only when it creates a cluster.
fn containerd_patch() {
    [#"[plugins."io.containerd.grpc.v1.cri".registry]"#, `  config_path = "${global::HOSTS_DIRECTORY}"`].join("\n")
}

private fn set_up(program, nodes) {
    for cache in global::CACHES {
        tolerate(|| {
            start(program, cache);
            for node in nodes {
                engine::write_to_node(
                    program,
                    node,
                    `${global::HOSTS_DIRECTORY}/${cache.host}`,
                    "hosts.toml",
                    hosts_file(cache),
                );
            }
        }, |error| warn(`${cache.host} is not cached: ${error.message}`));
    }
    for node in nodes {
        if engine::ask_node(
            program,
            node,
            ["grep", "-qF", global::HOSTS_DIRECTORY, "/etc/containerd/config.toml"],
        ) == () {
            warn(`${node} was created without WITH_REGISTRY_CACHE and may ignore the caches: recreate the cluster`);
        }
    }
}

private fn start(program, cache) {
    let network = setting("KIND_DOCKER_NETWORK");
    let found = command([program, "container", "inspect", cache.name], #{ check: false, quiet: true });
    if found.code == 0 {
        let container = parse_json(found.stdout)[0];
        if container.State.Running {
            if network !in container.NetworkSettings.Networks {
                command([program, "network", "connect", network, cache.name]);
            }
            return;
        }
        command([program, "rm", "--force", cache.name]);
    }
    let volume = `${cache.name}-data`;
    if command([program, "volume", "inspect", volume], #{ check: false, quiet: true }).code != 0 {
        command([program, "volume", "create", "--label", global::LABEL, volume]);
    }
    command([
        program, "run", "--detach", "--name", cache.name, "--label", global::LABEL, "--restart", "unless-stopped",
        "--network", network, "--volume", `${volume}:/var/lib/registry`,
        "--env", `REGISTRY_PROXY_REMOTEURL=${cache.upstream}`,
        // Podman resolves no short name without asking.
        if program == "podman" { `docker.io/library/${global::IMAGE}` } else { global::IMAGE },
    ]);
}

private fn hosts_file(cache) {
    [
        `server = "${cache.upstream}"`, "", `[host."http://${cache.name}:5000"]`,
        `  capabilities = ["pull", "resolve"]`, "",
    ].join("\n")
}
