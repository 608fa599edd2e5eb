// The kind cluster, and the registry caches that outlive it.

import "../lib/deployment/kind_engine" as engine;

fn delete_cluster() {
    log(`Deleting the kind cluster ${setting("CLUSTER_NAME")}...`);
    kind_delete();
}

fn purge_registry_cache() {
    let program = engine::name();
    // A volume is in use until its container has gone.
    purge(program, "container", ["--all"], ["--force"]);
    purge(program, "volume", [], []);
}

private fn purge(program, noun, list_flags, remove_flags) {
    let labelled = ["--quiet", "--filter", "label=cobaltcore.registry-cache=true"];
    let found = command([program, noun, "ls"] + list_flags + labelled, #{ quiet: true }).stdout.lines();
    if !found.is_empty() {
        log(`Deleting ${found.len()} registry cache ${noun}s...`);
        command([program, noun, "rm"] + remove_flags + found);
    }
}
