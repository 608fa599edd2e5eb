// Faults against OVN's central services. Agents and chassis have their own copies of the database, and
// mostly serve on. An agent can also stop answering until it has reconnected, so only the recovery is bounded.

import "../lib/lab" as lab;
import "preflight" as preflight;
import "trial" as trial;

trial::entry("southbound-down", #{ scope: "lab", recovery: seconds(60), is_held: true, group: "central" },
    "Every member and relay is away; any outage ends within 60 s of the hold", |it| {
    trial::judge(it, #{ max_recovery: seconds(60) }, || {
        trial::keep_down(it, lab::central("sb,sb-relay"));
    });
});

trial::entry("southbound-partition",
    #{ scope: "lab", recovery: seconds(120), is_held: true, group: "central", needs: ["packet-filter"] },
    "No client reaches a member or relay; any outage ends within 2 minutes of the hold", |it| {
    trial::judge(it, #{ max_recovery: minutes(2) }, || {
        inject(preflight::partition());
        hold(it.hold);
    });
});

trial::entry("northd-kill", #{ scope: "lab", recovery: seconds(30), group: "central" },
    "No guest loses a request", |it| {
    trial::judge(it, #{ max_outage: seconds(0) }, || {
        inject(trial::kill(lab::central("northd"))).wait_replaced();
    });
});
