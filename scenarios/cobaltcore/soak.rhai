// What `labrig soak` runs by default: the faults of the metadata agent and its chassis, drawn by a seed and judged
// from the guests. Needs the sandbox lab, or a lab with hypervisors.

import "lib/lab_soak" as soak;
import "faults" as faults;

task("preflight", #{ needs: ["lab"], about: "The nodes can take the faults that were drawn" }, || {
    if soak_plan().steps.some(|step| step.faults.some(|fault| fault.name == "southbound-partition")) {
        check_fault(faults::preflight::partition(), result("lab").helper_image);
    }
});

soak::declare_soak(#{ needs: ["preflight"] }, || {
    let it = result("lab");
    it.guests + faults::signals::of_lab(it)
});
