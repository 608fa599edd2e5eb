// On request: the overlays that make the lab's nodes hypervisors. They run as root there.

import "../lib/registry" as registry;
import "../lib/root_on_nodes" as root_on_nodes;
import "../lib/stack" as stack;
import "../lib/deployment/settings" as settings;

// A task of its own, so that it refuses before any other task that was named has changed anything.
task("hypervisors-allowed", #{
    on_request: true,
    about: "Refuse unless ALLOW_UNTESTED_HYPERVISORS is set, and render the overlays",
}, || {
    root_on_nodes::demand_leave();
    if !stack::has_overlay("hypervisor") {
        refuse(`the overlay root has no hypervisor/kustomization.yaml: ${stack::ROOT}`);
    }
    let names = ["hypervisor-fixtures", "hypervisor"].filter(|name| stack::has_overlay(name));
    let overlays = names.map(|name| overlay(`${stack::ROOT}/${name}`));
    let answers = registry::look_up(overlays.reduce(|all, part| all + part, []));
    registry::warn_of_unknown(answers);
    let missing = answers.filter(|answer| answer.state == "missing");
    registry::refuse_any(missing.map(|answer| registry::problem(answer, answer.problem, [registry::OTHER_TREE])));
    overlays
});

task("hypervisors", #{
    needs: ["hypervisors-allowed"],
    after: ["summary"],
    on_request: true,
    about: "Apply hypervisor-fixtures and hypervisor to a lab with a ControlPlane; labels no node and awaits nothing",
}, || {
    for rendered in result("hypervisors-allowed") {
        rendered.apply(settings::within("WEBHOOK_TIMEOUT"));
    }
});
