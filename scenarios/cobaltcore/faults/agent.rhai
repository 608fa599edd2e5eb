// Faults against the metadata agent itself.

import "../lib/lab" as lab;
import "trial" as trial;

trial::entry("agent-kill", #{ scope: "node", recovery: seconds(60), group: "agent" },
    "Its guests get nothing until a new agent serves, for at most 60 s", |it| {
    trial::judge(it, #{ disrupts: true, max_outage: seconds(60) }, || {
        inject(trial::kill(lab::agent_on(it.node))).wait_replaced();
    });
});

trial::entry("agent-down", #{ scope: "node", recovery: seconds(90), is_held: true, group: "agent" },
    "Its guests get nothing, and Neutron lists it dead; both end within 90 s of the hold", |it| {
    let seen = trial::judge(it, #{ disrupts: true, max_recovery: seconds(90) }, || {
        trial::keep_down(it, lab::agent_on(it.node));
    });
    expect_listed_dead(it, seen);
});

trial::entry("agent-freeze", #{ scope: "node", recovery: seconds(15), is_held: true, group: "agent" },
    "Its guests time out while its pod stays Ready; they recover within 15 s of the hold", |it| {
    let seen = trial::judge(it, #{ disrupts: true, max_recovery: seconds(15) }, || {
        inject(freeze_process(lab::agent_on(it.node), "metadata-agent", "neutron-ovn-metadata-agent"));
        hold(it.hold);
    });
    expect_listed_dead(it, seen);
});

// The agent looks after its children every 60 s.
trial::entry("haproxy-kill", #{ scope: "node", recovery: seconds(90), group: "agent" },
    "Its guests get nothing until the agent respawns haproxy, for at most 90 s", |it| {
    trial::judge(it, #{ disrupts: true, max_outage: seconds(90) }, || {
        inject(kill_process(lab::agent_on(it.node), "metadata-agent", "haproxy"));
    });
});

// That it is alive again is part of every verdict. A shorter hold may end before Neutron can know.
private fn expect_listed_dead(it, seen) {
    if it.cloud != () && it.hold >= it.down_time * 2 && seen.verdict == "pass" {
        let readings = seen.signals.find(|signal| signal.name == "Neutron agents").readings;
        let was_dead = readings.some(|reading| reading.detail.contains(`OVN Metadata agent on ${it.node} is dead`));
        expect(`${it.name}: Neutron lists the agent as dead`, was_dead);
    }
}
