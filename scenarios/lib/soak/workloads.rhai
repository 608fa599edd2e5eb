// Which namespaces a soak looks at, and whether all in them is ready.

setting("SOAK_NAMESPACES", "", "The namespaces to watch; by default all but the platform's and labrig's");

// The objects of a kind in those namespaces. `lab` has more `kinds` of workload, and namespaces that are `ignored`.
fn watched(lab, kind) {
    let named = setting("SOAK_NAMESPACES").replaced(",", " ").split().filter(|name| name != "");
    let ignored = ["kube-system", "kube-public", "kube-node-lease", "default", "labrig-system"] + lab.ignored;
    objects(kind, #{ namespace: "*" }).if_served().list().filter(|item| {
        if named.is_empty() { item.metadata.namespace !in ignored } else { item.metadata.namespace in named }
    })
}

fn as_signal(lab) {
    signal("workloads", || {
        let found = health(lab);
        if found.is_ready { ready(found.reason) } else { pending(found.reason) }
    }, seconds(2))
}

fn every(lab) {
    let kinds = ["Deployment", "StatefulSet", "helmreleases.helm.toolkit.fluxcd.io"] + lab.kinds;
    kinds.reduce(|found, kind| found + watched(lab, kind), [])
        // One that selects no node is waiting for none.
        + watched(lab, "DaemonSet").filter(|item| item.at("status.desiredNumberScheduled", 1) > 0)
}

private fn health(lab) {
    let all = every(lab);
    let unready = all.filter(|item| readiness(item).state !in ["ready", "suspended"]);
    let reasons = unready.map(|item| `${item.kind} ${item.metadata.namespace}/${item.metadata.name}: `
        + `${readiness(item).reason}`);
    if all.is_empty() {
        reasons.push("the watched namespaces have no workload");
    }
    #{
        is_ready: reasons.is_empty(),
        reason: if reasons.is_empty() { `${all.len()} ready` } else { reasons.join("; ") },
    }
}

fn await_baseline(lab) {
    let status = await_health(lab);
    if !status.is_ready {
        inconclusive(`no healthy baseline: ${status.reason}`);
    }
}

fn expect_ready(lab) {
    let status = await_health(lab);
    expect("everything is ready at the end", status.is_ready, status.reason);
}

fn await_health(lab) {
    settled("every workload to be ready", || health(lab), |status| status.is_ready, #{
        timeout: setting("SOAK_PATIENCE"),
    })
}
