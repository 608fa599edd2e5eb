// The plane's Galera cluster, and how it loses members.

setting("FAILOVER_DATABASE", "openstack-db", "The MariaDB of that plane");

// The password stays out of every command line.
const STATUS = #"MYSQL_PWD=$MARIADB_ROOT_PASSWORD exec mariadb -uroot -NBe "SHOW GLOBAL STATUS LIKE 'wsrep%'""#;

fn members_of(plane) {
    let labels = `app.kubernetes.io/name=mariadb,app.kubernetes.io/instance=${setting("FAILOVER_DATABASE")}`;
    objects("Pod", #{ namespace: plane.namespace, labels: labels + ",statefulset.kubernetes.io/pod-name" })
}

fn galera_health(plane) {
    let members = members_of(plane).list();
    let views = members.map(|pod| view_of(pod));
    let whole = `Synced in a Primary of ${members.len()}`;
    if views.all(|view| view == whole) { ready("") } else { pending(views.join(", ")) }
}

fn lose_member(plane, plan) {
    let members = primary_first(plane);
    let held = inject(hold_down(members[-1]));
    expect_view(plan, members[0], "the others stay a Primary component", `a Primary of ${members.len() - 1}`);
    hold(plan.hold);
    held.lift();
    expect_whole(plane, plan);
}

// A member that is asked to end says goodbye, and the quorum shrinks with it. One that stands still does not.
fn lose_quorum(plane, plan) {
    let members = primary_first(plane);
    let frozen = inject(freeze_process(members.extract(0, members.len() - 1), "mariadb", "mariadbd"));
    expect_view(plan, members[-1], "one member alone is no Primary component", "a non-Primary");
    hold(plan.hold);
    frozen.lift();
    expect_whole(plane, plan);
}

private fn expect_view(plan, member, what, part) {
    check(`${plan.name}: ${what}`, || eventually(what, || part in view_of(member), #{ timeout: minutes(1) }));
}

private fn expect_whole(plane, plan) {
    check(`${plan.name}: the cluster is whole within ${plan.recovery}`, || {
        eventually("all members to be Synced", || galera_health(plane), #{ timeout: plan.recovery })
    });
}

private fn primary_first(plane) {
    let resource = object("MariaDB.k8s.mariadb.com", `${plane.namespace}/${setting("FAILOVER_DATABASE")}`).if_served();
    let primary = resource.list().at("0.status.currentPrimary", "");
    let members = members_of(plane).list();
    members.filter(|pod| pod.metadata.name == primary) + members.filter(|pod| pod.metadata.name != primary)
}

private fn view_of(pod) {
    let status = tolerate(|| pod.exec(["sh", "-c", global::STATUS], #{ container: "mariadb", timeout: "5s" }).stdout);
    let value = |name| (status ?? "").captures(`(?m)^wsrep_${name}\t(.*)$`)?[0];
    if value.call("cluster_size") == () {
        return "away";
    }
    `${value.call("local_state_comment")} in a ${value.call("cluster_status")} of ${value.call("cluster_size")}`
}
