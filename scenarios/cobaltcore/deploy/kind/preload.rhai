// Puts Keystone's image on the nodes while the operators start, so that a ControlPlane need not wait for it.

import "../../lib/deployment/settings" as settings;
import "../../lib/deployment/kind_engine" as engine;

let image = setting(
    "PRELOAD_IMAGE",
    "ghcr.io/c5c3/keystone:2026.1",
    "The image that kind's nodes pull early for a ControlPlane; empty: none",
    #{ keep_empty: true, pattern: "[a-z0-9][A-Za-z0-9._:/@-]*" },
);

task("preload-image", #{
    needs: ["cluster"],
    when: settings::ON_KIND && settings::RUNS_OPERATORS && image != "",
    about: "Pull Keystone's image on each node",
}, || {
    // In the nodes, because `kind load` fails for a multi-platform image from Docker's containerd store.
    engine::softly(`preload ${image}`, || {
        let program = engine::name();
        let slow = settings::within("HELMRELEASE_TIMEOUT");
        parallel_map(kind_nodes(), |node| command([program, "exec", node, "crictl", "pull", image], slow));
    });
});
