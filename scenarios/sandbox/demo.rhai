// Deploys a lab on a sandbox of its own, kills a metadata agent, judges what the guests saw and
// removes it all. Needs Linux and root.

import "lib/lab" as lab;
import "lib/sandbox_lab" as sandbox_lab;

target("own-sandbox");

let max_outage = setting("MAX_OUTAGE", seconds(60), "For how long the guest on the agent's node may get no metadata");

let obstacle = sandbox_obstacle();
let has_nodes = obstacle == "";

task("cluster", #{ about: "Start the sandbox, and remove it at the end" }, || {
    if !has_nodes {
        warn(`going on with a control plane alone: ${obstacle}`);
    }
    defer(|| sandbox_down(), #{ local: true });
    sandbox_up(if has_nodes { 2 } else { 0 });
});

sandbox_lab::declare(has_nodes);

task("agent-kill", #{ needs: ["lab"], about: "Kill the agent on one node while the guests keep asking" }, || {
    if !has_nodes {
        inconclusive(`the lab was applied, but no pod ran and no fault was injected: ${obstacle}`);
    }
    let node = "n1";
    observe("agent-kill", [lab::guests()], #{ node: node, disrupts: true, max_outage: max_outage }, || {
        inject(kill_pods(lab::agent_on(node))).wait_replaced();
    });
});
