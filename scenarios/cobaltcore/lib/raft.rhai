// The Raft clusters of OVN's databases, and the three ways in which one loses members.
// A `database` is a map of its `namespace` and its `kind`, which is `nb` or `sb`.

export const NAMES = #{ nb: "northbound", sb: "southbound" };
const SCHEMAS = #{ nb: "OVN_Northbound", sb: "OVN_Southbound" };

fn pods(database) {
    let labels = `app.kubernetes.io/name=ovncentral,app.kubernetes.io/component=${database.kind}`;
    objects("Pod", #{ namespace: database.namespace, labels: labels })
}

// Ready while all are members, and one of them leads.
fn wholeness(database) {
    let roles = roles(database);
    let text = keys(roles).map(|name| `${name} is ${roles[name]}`).join(", ");
    let count = |role| roles.values().filter(|each| each == role).len();
    let is_whole = roles.len() >= 3 && count.call("leader") == 1 && count.call("follower") == roles.len() - 1;
    if is_whole { ready(text) } else { pending(text) }
}

// Each of these is for the body of `observe`.
fn lose_member(database, name, length) {
    let held = inject(hold_down(leader_first(database).extract(1, 1)));
    check(`${name}: the two others carry a change to the Southbound database`, || await_sync(database));
    hold(length);
    bring_back(database, name, held, minutes(2));
}

fn kill_leader(database, name) {
    let old = leader_first(database)[0];
    let killed = inject(kill_pods(old));
    check(`${name}: another member leads within 30 s`, || eventually("a new leader", || {
        let roles = roles(database);
        keys(roles).some(|each| each != old.metadata.name && roles[each] == "leader")
    }, #{ timeout: seconds(30) }));
    bring_back(database, name, killed, minutes(2));
}

fn lose_quorum(database, name, length) {
    let held = inject(hold_down(leader_first(database).extract(0, 2)));
    expect(`${name}: one member alone takes no change`, !syncs(database));
    hold(length);
    bring_back(database, name, held, minutes(5));
}

private fn bring_back(database, name, injection, bound) {
    injection.lift();
    injection.wait_replaced();
    check(`${name}: the cluster is whole within ${bound}`, || {
        eventually("three members and one leader", || wholeness(database), #{ timeout: bound })
    });
    check(`${name}: northd carries a change again`, || await_sync(database));
}

private fn await_sync(database) {
    eventually("a change to reach the Southbound database", || syncs(database), #{ timeout: minutes(1) })
}

private fn syncs(database) {
    let northbound = database + #{ kind: "nb" };
    let roles = roles(northbound);
    let command = ["ovn-nbctl", "--db=unix:/var/run/ovn/ovnnb_db.sock", "--timeout=10", "--wait=sb", "sync"];
    pods(northbound).list().filter(|pod| roles.get(pod.metadata.name) == "leader").some(|leader| {
        tolerate(|| leader.exec(command, #{ container: "ovsdb" }).code) == 0
    })
}

private fn leader_first(database) {
    let roles = roles(database);
    let all = pods(database).list();
    let leaders = all.filter(|pod| roles.get(pod.metadata.name) == "leader");
    if leaders.len() != 1 {
        inconclusive(`the ${global::NAMES[database.kind]} database has ${leaders.len()} leaders`);
    }
    leaders + all.filter(|pod| pod.metadata.name != leaders[0].metadata.name)
}

// By the name of each pod: `leader`, `follower`, `candidate`, or `away`.
private fn roles(database) {
    let socket = `/var/run/ovn/ovn${database.kind}_db.ctl`;
    let command = ["ovs-appctl", "--timeout=5", "-t", socket, "cluster/status", global::SCHEMAS[database.kind]];
    let roles = #{};
    for pod in pods(database).list() {
        let is_running = pod.has("status.containerStatuses.0.state.running");
        let status = if is_running { tolerate(|| pod.exec(command, #{ container: "ovsdb", timeout: "10s" }).stdout) };
        roles[pod.metadata.name] = (status ?? "").captures(#"Status: cluster member\nRole: (\w+)"#)?[0] ?? "away";
    }
    roles
}
