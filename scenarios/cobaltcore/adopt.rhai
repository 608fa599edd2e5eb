// Makes a lab labrig's that the shell scripts, kubectl or an earlier labrig deployed: lists what is there
// and in no inventory, asks, and records it. It changes none of the objects. `labrig down` then removes them.

import "lib/consent" as consent;
import "lib/ownership" as ownership;
import "lib/stack" as stack;
import "lib/survey" as survey;
import "adopt/candidates" as candidates;

setting("ADOPT_EXCEPT", "", "A regular expression; an object whose `Kind namespace/name` it matches is not adopted");

task("adopt", #{ about: "List what the stack has here outside the inventory, ask, and record it" }, || {
    let known = ownership::read();
    let offered = candidates::find(known);
    if offered.is_empty() {
        return print("There is nothing to adopt.");
    }
    let what = survey::announce(ownership::including(known, offered, "adopted"), offered);
    log("A teardown will delete all of this. ADOPT_EXCEPT leaves out what is not the lab's.");
    consent::ask_in_person(`Record ${what} as labrig's`);
    own(offered, "adopted");
    print(`${if is_plan() { "Would adopt" } else { "Adopted" }} ${what}.`);
});
