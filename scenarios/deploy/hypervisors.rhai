// On request: the overlays that make the lab's nodes hypervisors. They run as root there.

import "../lib/root_on_nodes" as root_on_nodes;
import "../lib/stack" as stack;
import "settings" as settings;

// A task of its own, so that it refuses before any other task that was named has changed anything.
task("hypervisors-allowed", #{ on_request: true, about: "Refuse unless ALLOW_UNTESTED_HYPERVISORS is set, and render the overlays" }, || {
    root_on_nodes::demand_leave();
    if !stack::has_overlay("hypervisor") {
        refuse(`the overlay root has no hypervisor/kustomization.yaml: ${stack::ROOT}`);
    }
    ["hypervisor-fixtures", "hypervisor"].filter(|name| stack::has_overlay(name)).map(|name| overlay(`${stack::ROOT}/${name}`))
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
