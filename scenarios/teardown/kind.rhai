// The kind cluster, and the registry caches that outlive it.

fn delete_cluster() {
    log(`Deleting the kind cluster ${setting("CLUSTER_NAME")}...`);
    kind_delete();
}

fn purge_registry_cache() {
    // A volume is in use until its container has gone.
    purge("container", ["--all"], ["--force"]);
    purge("volume", [], []);
}

private fn purge(noun, list_flags, remove_flags) {
    let labelled = ["--quiet", "--filter", "label=cobaltcore.registry-cache=true"];
    let found = command([engine(), noun, "ls"] + list_flags + labelled).stdout.lines();
    if !found.is_empty() {
        log(`Deleting ${found.len()} registry cache ${noun}s...`);
        command([engine(), noun, "rm"] + remove_flags + found);
    }
}

private fn engine() {
    if is_set("KIND_EXPERIMENTAL_PROVIDER") {
        return setting("KIND_EXPERIMENTAL_PROVIDER");
    }
    if has_program("docker") { "docker" } else { "podman" }
}
