// Deploys OVN, the metadata agent and guests onto the running sandbox, and leaves them up.
// Needs `labrig sandbox up` with at least one node.

import "lib/sandbox_lab" as sandbox_lab;

target("sandbox");

task("cluster", #{ about: "Check that the sandbox has nodes" }, || {
    if !objects("Node", #{ labels: "labrig.dev/sandbox=true" }).exists() {
        refuse("this sandbox has no nodes: start one with `labrig sandbox up --nodes 2`");
    }
});

sandbox_lab::declare(true);
