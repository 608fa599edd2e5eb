// Proves Chaos Mesh on a lab that has it and a ControlPlane: kills a Keystone pod, delays Keystone, and checks the
// scope.
// `teardown-check`, on request, removes the whole stack with a fault left active.

import "lib/chaos_mesh" as mesh;
import "runbooks/chaos-proving/keystone" as keystone;
import "runbooks/chaos-proving/scope" as scope;
import "runbooks/chaos-proving/teardown_check" as teardown_check;
import "runbooks/chaos-proving/steps" as steps;

guard("consent", #{ about: "The user agrees" }, || mesh::ask("Inject faults through Chaos Mesh"));
guard("table", #{ about: "Print the steps when the run ends" }, || {
    defer(|| steps::print_table(), #{ local: true })
});

task("state", #{ about: "Step 1: the chart's version, the daemon and the modules on every node" }, || {
    steps::record(1, mesh::inspect())
});
task("baseline", #{ after: ["state"], about: "Step 2: time five requests to Keystone" }, || {
    steps::record(2, #{ requests: keystone::time_requests() })
});
task("pod-kill", #{
    needs: ["state"],
    after: ["baseline"],
    about: "Step 3: a Keystone API pod is killed and replaced",
}, || {
    keystone::kill()
});
task("delay", #{
    needs: ["state", "baseline"],
    after: ["pod-kill"],
    about: "Step 4: delay Keystone, then release it",
}, || {
    keystone::delay(result("baseline").history.requests)
});
task("scope", #{
    needs: ["state"],
    after: ["delay"],
    about: "Step 5: a pod outside the annotated namespaces is spared",
}, || {
    steps::conduct_step("scope-probe", 5, [], || scope::probe())
});
task("teardown-check", #{ on_request: true, after: ["scope"], about: "Step 6: tear the stack down under a fault" }, || {
    steps::record(6, teardown_check::run())
});
