// Puts Keystone's image on the nodes while the operators start, so that a ControlPlane need not wait for it.

import "../settings" as settings;
import "engine" as engine;

let image = setting("PRELOAD_IMAGE", "ghcr.io/c5c3/keystone:2026.1", "The image to load into kind for a ControlPlane; empty: none", #{ keep_empty: true, pattern: "[a-z0-9][A-Za-z0-9._:/@-]*" });

task("preload-image", #{
    needs: ["cluster"],
    when: settings::ON_KIND && settings::RUNS_OPERATORS && image != "",
    about: "Pull Keystone's image, and load it into the nodes",
}, || {
    engine::softly(`preload ${image}`, || preload(engine::name(), image));
});

private fn preload(program, image) {
    let slow = settings::within("HELMRELEASE_TIMEOUT");
    let cluster = ["--name", setting("CLUSTER_NAME")];
    command([program, "pull", image], slow);
    if program == "docker" {
        return command(["kind", "load", "docker-image", image] + cluster, slow);
    }
    // `kind load docker-image` asks Docker, whatever the provider.
    let archive = command(["mktemp"]).stdout.trimmed();
    defer(|| command(["rm", "-f", archive]));
    command([program, "save", "--output", archive, image], slow);
    command(["kind", "load", "image-archive", archive] + cluster, slow);
}
