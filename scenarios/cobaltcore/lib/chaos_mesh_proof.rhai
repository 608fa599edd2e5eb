// Judges the history of each step of the proving run. It reads nothing else, so a stored history can be judged again.
// Times are in milliseconds. A check is `#{ name, holds, detail }`.

const REQUESTS = 5;

fn checks(step, history) {
    switch step {
        1 => of_state(history),
        2 => [check("five requests are answered", are_answered(history.requests), shown(history.requests))],
        3 => of_kill(history),
        4 => of_delay(history),
        5 => of_scope(history),
        6 => of_teardown(history),
    }
}

private fn of_state(seen) {
    let with_daemon = seen.nodes.filter(|node| node.has_daemon).map(|node| node.name);
    let lacking = seen.nodes.filter(|node| !node.has_daemon && !node.is_tainted).map(|node| node.name);
    let unloaded = seen.nodes.filter(|node| node.loader.filter(|line| line.ends_with(" are loaded")).len() != 1);
    [
        check("the release is Ready with a chart version", seen.is_ready && seen.chart != "", `chart ${seen.chart}`),
        check(
            "chaos-daemon is rolled out on every worker",
            seen.is_rolled_out && lacking.is_empty() && !with_daemon.is_empty(),
            if lacking.is_empty() {
                `daemon on ${with_daemon.join(", ")}`
            } else {
                `no daemon on ${lacking.join(", ")}`
            },
        ),
        check(
            "the modules are loaded on every node",
            unloaded.is_empty() && !seen.nodes.is_empty(),
            if unloaded.is_empty() {
                `modules on ${seen.nodes.len()} nodes`
            } else {
                unloaded.map(|node| `${node.name}: ${node.loader.get(-1) ?? "no loader line"}`).join("; ")
            },
        ),
    ]
}

private fn of_kill(seen) {
    [
        check(
            "a Keystone API pod with a new UID becomes Ready",
            seen.replacement.obstacle == "",
            seen.replacement.detail,
        ),
        deletion("PodChaos", seen.deletion),
    ]
}

// Both limits count from the slowest request of the baseline, which holds the round trip to the lab.
private fn of_delay(seen) {
    let has_baseline = are_answered(seen.baseline);
    let slowest = seen.baseline.reduce(|most, request| max(most, request.ms), 0);
    let floor = slowest + seen.min_slowdown_ms;
    let ceiling = slowest + seen.max_residue_ms;
    [
        check(
            "the delay slows every request",
            has_baseline && are_answered(seen.delayed) && seen.delayed.all(|request| request.ms >= floor),
            `delayed: ${shown(seen.delayed)}, each must be at least ${floor} ms`,
        ),
        deletion("NetworkChaos", seen.deletion),
        check(
            "no request is slow after the release",
            has_baseline && are_answered(seen.released) && seen.released.all(|request| request.ms < ceiling),
            `released: ${shown(seen.released)}, each must be below ${ceiling} ms`,
        ),
    ]
}

private fn of_scope(seen) {
    let is_kept = seen.uid_after == seen.uid_before;
    [
        check(
            "the pod keeps its UID and does not restart",
            is_kept && seen.restarts == 0,
            if is_kept { `same UID, ${seen.restarts} restarts` } else { "the pod was killed" },
        ),
        check(
            "the PodChaos reports that no pod is selected",
            seen.selected.is_empty() && seen.events.some(|event| event.contains("no pod is selected")),
            if seen.selected.is_empty() {
                seen.events.get(0) ?? "it has no event"
            } else {
                `it selected ${seen.selected.join(", ")}`
            },
        ),
        deletion("PodChaos", seen.deletion),
    ]
}

private fn of_teardown(seen) {
    let recount = "Stack CRDs left: 0; stack namespaces left: 0; cluster-scoped chart objects left: 0";
    [
        check("the teardown exits 0", seen.code == 0, `exit ${seen.code}`),
        check("it deletes the experiments", seen.output.contains("Deleting the Chaos Mesh experiments..."), ""),
        check(
            "it counts nothing left",
            seen.output.contains(recount),
            seen.output.captures("(Stack CRDs left.*)")?.get(0) ?? "no count",
        ),
        check("nothing of Chaos Mesh is left", seen.left.is_empty(), seen.left.join(", ")),
    ]
}

private fn deletion(kind, seen) {
    check(
        `the ${kind} is deleted in time`,
        seen.ms <= seen.bound_ms,
        `deleted in ${millis(seen.ms)} of ${millis(seen.bound_ms)}`,
    )
}

private fn are_answered(requests) {
    requests.len() == global::REQUESTS && requests.all(|request| request.answer == "200")
}

private fn shown(requests) {
    requests.map(|request| if request.answer == "200" { `${request.ms} ms` } else { request.answer }).join(", ")
}

private fn check(name, holds, detail) {
    #{ name: name, holds: holds, detail: detail }
}
