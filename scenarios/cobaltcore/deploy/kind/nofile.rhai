// Step 1: caps the open files of the nodes' containers. uWSGI sizes a table by that limit, and is
// OOM-killed under the huge one that a node may inherit.

import "../../lib/deployment/settings" as settings;
import "../../lib/deployment/kind_engine" as engine;

let limit = setting("NODE_NOFILE_LIMIT", "1048576", "containerd's LimitNOFILE on the kind nodes; empty: leave it", #{
    keep_empty: true,
    pattern: "[1-9][0-9]*",
});

task("nofile", #{
    needs: ["kind-cluster"],
    when: settings::ON_KIND && limit != "",
    about: "Cap containerd's open files on each node",
}, || {
    engine::softly("cap the nodes' open files", || {
        let program = engine::name();
        let restarted = parallel_map(kind_nodes(), |node| cap(program, node, limit));
        if true in restarted {
            objects("Node").wait_ready(settings::within("POD_TIMEOUT"));
        }
    });
});

// Returns whether containerd was restarted.
private fn cap(program, node, limit) {
    let directory = "/etc/systemd/system/containerd.service.d";
    let unit = ["[Service]", `LimitNOFILE=${limit}`, ""].join("\n");
    let written = engine::ask_node(program, node, ["cat", `${directory}/nofile.conf`]) ?? "";
    let loaded = engine::ask_node(program, node, [
        "systemctl", "show", "containerd", "--property", "LimitNOFILE", "--value",
    ]) ?? "";
    if `LimitNOFILE=${limit}` in written.lines() && loaded.trimmed() == limit {
        return false;
    }
    tolerate(|| {
        engine::write_to_node(program, node, directory, "nofile.conf", unit);
        // One command: after a reload alone the unit shows the limit, though containerd lacks it.
        command([program, "exec", node, "sh", "-c", "systemctl daemon-reload && systemctl restart containerd"]);
    }, |error| warn(`could not cap the open files of ${node}: ${error.message}`));
    true
}
