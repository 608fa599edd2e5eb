// What `labrig soak` runs by default: the faults of the metadata agent and its chassis, drawn by a seed and judged
// from the guests. Needs the sandbox lab, or a lab with hypervisors.

import "lib/soak" as soak;
import "faults";
import "faults/signals" as signals;

soak::declare(#{ needs: ["lab"] }, || {
    let it = result("lab");
    it.guests + signals::all(it)
});
