// The leave to apply the hypervisor manifests.

setting("ALLOW_UNTESTED_HYPERVISORS", false, "Allow the hypervisor manifests, which run as root on the nodes");

fn demand_leave() {
    if !setting("ALLOW_UNTESTED_HYPERVISORS") {
        refuse("the hypervisor manifests run as root on the nodes, and the bundled ones have never been run: "
            + "read them, then set ALLOW_UNTESTED_HYPERVISORS=true");
    }
}
