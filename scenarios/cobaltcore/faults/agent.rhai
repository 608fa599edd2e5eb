// Faults against the metadata agent itself.

import "../lib/injector" as injector;
import "../lib/lab" as lab;
import "trial" as trial;

setting("SOAK_DEAD_HOLD", seconds(150), "In a soak agent-down lasts from this to a fifth more: twice agent_down_time");

trial::entry("agent-kill", #{
    scope: "node",
    promise: "A new agent provisions its node again",
    bound: "Its guests lose at most 60 s",
    recovery: seconds(60),
    group: "agent",
}, |it| kill_agent(it));

let dead = setting("SOAK_DEAD_HOLD");
trial::entry("agent-down", #{
    scope: "node",
    promise: "Neutron lists an absent agent as dead, and as alive on its return",
    bound: "Its guests recover within 90 s of the hold",
    recovery: seconds(90),
    hold: [dead, dead + millis(dead.millis / 5)],
    group: "agent",
}, |it| {
    let seen = trial::judge(it, #{ disrupts: true, max_recovery: seconds(90) }, || {
        trial::keep_down(it, lab::agent_on(it.node));
    });
    expect_listed_dead(it, seen);
});

trial::entry("agent-freeze", #{
    scope: "node",
    promise: "A stalled agent goes on where it was",
    bound: "Its guests recover within 15 s of the hold",
    recovery: seconds(15),
    is_held: true,
    group: "agent",
}, |it| {
    let seen = trial::judge(it, #{ disrupts: true, max_recovery: seconds(15) }, || {
        // Either of the two agents.
        inject(freeze_process(lab::agent_on(it.node), "metadata-agent", "neutron-ovn-"));
        hold(it.hold);
    });
    expect_listed_dead(it, seen);
});

trial::entry("haproxy-kill", #{
    scope: "node",
    promise: "The agent respawns haproxy, at its look every 60 s",
    bound: "Its guests lose at most 90 s",
    recovery: seconds(90),
    group: "agent",
}, |it| kill_haproxy(it));

// The agents roll one node at a time, and the first never gets ready.
trial::entry("memory-limit", #{
    scope: "lab",
    promise: "At its memory limit the agent is killed at each start, until the limit is raised",
    bound: "OOMKilled twice; all guests recover within 90 s a node",
    requires: ["memory-limits"],
}, |it| {
    let memory = #{ memory: "96Mi" };
    let expected = #{ disrupts: true, max_recovery: seconds(90) * it.nodes.len(), recovery_timeout: minutes(10) };
    trial::judge(it + #{ spares_pods: false }, expected, || {
        inject(patch_field(lab::agent_resource(), "/spec/resources", #{ requests: memory, limits: memory }));
        trial::expect_within(it, "an agent is OOMKilled more than once", minutes(5), || {
            lab::agent_on(()).list().map(|pod| pod.at("status.containerStatuses.0", #{})).some(|status| {
                status.at("restartCount", 0) > 1 && status.at("lastState.terminated.reason", "") == "OOMKilled"
            })
        });
    });
});

fn kill_agent(it) {
    trial::judge(it, #{ disrupts: true, max_outage: seconds(60) }, || {
        inject(injector::kill(lab::agent_on(it.node))).wait_replaced();
    });
}

fn kill_haproxy(it) {
    trial::judge(it, #{ disrupts: true, max_outage: seconds(90) }, || {
        inject(kill_process(lab::agent_on(it.node), "metadata-agent", "haproxy"));
    });
}

// That it is alive again is part of every verdict.
private fn expect_listed_dead(it, seen) {
    let name = `${it.name}: Neutron lists the agent as dead`;
    if it.cloud == () {
        log(`"${name}" is left out: this lab has no Neutron`);
    } else if it.hold < it.down_time * 2 {
        warn(`"${name}" is left out: that takes a hold of ${it.down_time * 2}`);
    } else if seen.verdict == "pass" {
        let readings = seen.signals.find(|signal| signal.name == "Neutron agents").readings;
        let texts = ["Metadata", "Neutron"].map(|kind| `OVN ${kind} agent on ${it.node} is dead`);
        expect(name, readings.some(|reading| texts.some(|text| reading.detail.contains(text))));
    }
}
