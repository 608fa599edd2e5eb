// For a scenario that injects faults: it takes the lab's lock, and has the question about them put before any task.

exclusive();

setting("FAULT_HELPER_IMAGE", "", "An image with chroot and sleep; by default the sandbox's, or Debian's");

guard("consent", #{ about: "Ask before breaking an external cluster" }, || ask_before_faults());

fn helper_image() {
    if is_set("FAULT_HELPER_IMAGE") {
        setting("FAULT_HELPER_IMAGE")
    } else if is_on_sandbox() {
        "localhost/labrig/tools:1"
    } else {
        probe_image()
    }
}

fn is_on_sandbox() {
    objects("Node", #{ labels: "labrig.dev/sandbox=true" }).exists()
}
