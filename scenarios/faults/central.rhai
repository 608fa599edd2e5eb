// Faults against OVN's central services. Agents and chassis work on from their own copies of the database.

import "../lib/lab" as lab;
import "trial" as trial;

trial::entry("southbound-down", "lab", "Every member and relay is away; guests lose at most 5 s", |it| {
    trial::judge(it, #{ max_outage: seconds(5) }, || {
        trial::keep_down(it, lab::central("sb,sb-relay"));
    });
});

// A rule on the servers' side needs no certificate, and leaves the nodes' own networks and Raft alone.
trial::entry("southbound-partition", "lab", "No client reaches a member or relay; guests lose at most 5 s", |it| {
    trial::judge(it, #{ max_outage: seconds(5) }, || {
        inject(drop_ports(lab::central("sb,sb-relay"), [6642]));
        hold(it.hold);
    });
});

trial::entry("northd-kill", "lab", "No guest loses a request", |it| {
    trial::judge(it, #{ max_outage: seconds(0) }, || {
        inject(trial::kill(lab::central("northd"))).wait_replaced();
    });
});
