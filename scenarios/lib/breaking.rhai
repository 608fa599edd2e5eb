// For a scenario that injects faults: it takes the lab's lock, and asks first unless the lab is a sandbox.

import "consent" as consent;
import "lab" as lab;

exclusive();

setting("FAULT_HELPER_IMAGE", "", "An image with chroot and sleep; by default the sandbox's, or Debian's");

const DEBIAN = "docker.io/library/debian:bookworm-slim@sha256:3783cc01769c7b2b1b83a5c5ad96c815348e28ed7da68e2e3687004faa906251";

guard("consent", #{ about: "Ask before breaking a cluster that is not a sandbox" }, || {
    if !lab::is_sandbox() {
        consent::ask("Inject faults");
    }
});

fn helper_image() {
    if is_set("FAULT_HELPER_IMAGE") {
        setting("FAULT_HELPER_IMAGE")
    } else if lab::is_sandbox() {
        "localhost/labrig/tools:1"
    } else {
        global::DEBIAN
    }
}
