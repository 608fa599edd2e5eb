// Faults against the members of OVN's Raft clusters.

import "../lib/injector" as injector;
import "../lib/lab" as lab;
import "../lib/raft" as raft;
import "trial" as trial;

for kind in ["nb", "sb"] {
    declare(#{ namespace: "openstack", kind: kind }, raft::NAMES[kind]);
}

trial::entry("gate-in-election", #{
    scope: "node",
    promise: "A leader election holds neither the agent nor its gate",
    bound: "Guests of a restarted agent lose at most 60 s, and the others nothing",
    requires: ["raft"],
}, |it| {
    trial::judge(it, #{ disrupts: true, max_outage: seconds(60) }, || {
        parallel([
            || raft::kill_leader(#{ namespace: "openstack", kind: "sb" }, it.name),
            || inject(injector::kill(lab::agent_on(it.node))).wait_replaced(),
        ]);
    });
});

private fn declare(database, prefix) {
    let add = |suffix, promise, act| {
        let traits = #{ scope: "lab", promise: promise, bound: "No guest loses a request", requires: ["raft"] };
        trial::entry(`${prefix}-${suffix}`, traits, |it| {
            trial::judge(it, #{ max_outage: seconds(0) }, || act.call(it));
        });
    };
    add.call("member-loss", "Two of three members carry on", |it| raft::lose_member(database, it.name, it.hold));
    add.call("leader-kill", "A leader election holds no agent", |it| raft::kill_leader(database, it.name));
    add.call("quorum-loss", "The agent serves on without this database, which comes back whole", |it| {
        raft::lose_quorum(database, it.name, it.hold)
    });
}
