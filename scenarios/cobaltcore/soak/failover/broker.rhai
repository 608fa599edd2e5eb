// The plane's RabbitMQ cluster, and how it loses a node.

fn nodes_of(plane) {
    objects("Pod", #{ namespace: plane.namespace, labels: "app.kubernetes.io/component=rabbitmq" })
}

// Each node sees all others, no partition and no alarm, and each quorum queue has all its members.
fn broker_health(plane) {
    let nodes = nodes_of(plane).list();
    for node in nodes {
        let status = ask(node, ["cluster_status"]);
        if status?.running_nodes?.len() != nodes.len() || !status.partitions.is_empty() || !status.alarms.is_empty() {
            return pending(`${node.metadata.name} is away, misses a node, or has a partition or an alarm`);
        }
    }
    let queues = ask(nodes[0], ["list_queues", "name", "type", "members", "online"]);
    let lacking = queues?.filter(|queue| queue.type == "quorum" && queue.online.len() != queue.members.len());
    if lacking == [] { ready("") } else { pending("a quorum queue lacks a member") }
}

fn lose_node(plane, plan) {
    let nodes = nodes_of(plane).list();
    carry_on_without(plane, plan, nodes, hold_down(nodes[0]));
}

fn cut(plane, plan) {
    let nodes = nodes_of(plane).list();
    let partition = #{ action: "partition", direction: "both" };
    carry_on_without(plane, plan, nodes, chaos_mesh(nodes[0], "NetworkChaos", partition, nodes.extract(1)));
}

private fn carry_on_without(plane, plan, nodes, fault) {
    let held = inject(fault);
    // Erlang takes up to 75 s to give a silent node up, and cluster_status would wait for that node.
    let peers = ["rabbitmqctl", "eval", "length(nodes())."];
    check(`${plan.name}: the others go on without it`, || eventually("one node fewer", || {
        nodes[1].exec(peers, #{ container: "rabbitmq" }).stdout.trimmed() == `${nodes.len() - 2}`
    }, #{ timeout: minutes(2), pause: seconds(3) }));
    hold(plan.hold);
    held.lift();
    check(`${plan.name}: the cluster is whole within ${plan.recovery}`, || {
        eventually("all nodes to run", || broker_health(plane), #{ timeout: plan.recovery })
    });
}

// `()` where the node gives no answer.
private fn ask(node, command) {
    let words = ["rabbitmqctl", "--quiet", "--formatter", "json"] + command;
    tolerate(|| node.exec(words, #{ container: "rabbitmq", timeout: "30s" }).stdout.parse_json())
}
