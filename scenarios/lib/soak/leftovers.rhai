// What faults have left behind in the cluster, and what all audits at the end of a soak share.

setting("SOAK_MAX_TERMINATING", seconds(300), "For how long a pod may be terminating at the end of a soak");

// The check `stuck-objects`. Nothing of these API groups may still be being deleted.
fn stuck_objects(groups) {
    audited("stuck-objects", "", || {
        let pods = objects("Pod", #{ namespace: "*" }).list();
        let stuck = left_over_chaos() + long_terminating(pods) + deleting_in(groups);
        if pods.is_empty() && stuck.is_empty() {
            return undecided("stuck-objects", "the cluster has no pod");
        }
        expect_none(
            "stuck-objects",
            stuck,
            `no chaos object, no service being deleted, and none of ${pods.len()} pods stuck terminating`,
        );
    });
}

// One audit's trouble leaves the others to be made, and counts against the lab only where the lab caused it.
fn audited(name, preface, work) {
    let judged = || attempt(work, |error| expect(name, false, preface + error.message));
    tolerate(judged, |error| undecided(name, preface + error.message));
}

// Not all of the group: Chaos Mesh keeps an empty PodNetworkChaos for each pod that it has ever hit.
private fn left_over_chaos() {
    let found = [];
    for kind in ["podchaos", "networkchaos", "workflownodes"] {
        found += objects(`${kind}.chaos-mesh.org`, #{ namespace: "*" }).if_served().list().map(|item| {
            `${object_id(item)} is left over`
        });
    }
    found
}

private fn long_terminating(pods) {
    let latest = epoch(now()) - setting("SOAK_MAX_TERMINATING").millis / 1000;
    pods.filter(|pod| pod.has("metadata.deletionTimestamp") && epoch(pod.metadata.deletionTimestamp) <= latest)
        .map(|pod| `${object_id(pod)} has been terminating since ${pod.metadata.deletionTimestamp}`)
}

private fn deleting_in(groups) {
    if groups.is_empty() {
        return [];
    }
    let found = sweep(groups, "*");
    let deleting = found.objects.filter(|item| item.has("metadata.deletionTimestamp"));
    deleting.map(|item| `${object_id(item)} has been deleting since ${item.metadata.deletionTimestamp}`)
        + found.unreadable.map(|what| `cannot list ${what}`)
}

fn expect_none(check, findings, otherwise) {
    let more = if findings.len() > 20 { "\n" + `and ${findings.len() - 20} more` } else { "" };
    expect(
        check,
        findings.is_empty(),
        if findings.is_empty() { otherwise } else { findings.extract(0, 20).join("\n") + more },
    );
}

private fn object_id(item) {
    `${item.kind} ${item.at("metadata.namespace", "")}/${item.metadata.name}`
}

// The last lines of an output, on lines of their own.
fn log_end(output) {
    let all = output.lines();
    "\n" + all.extract(max(0, all.len() - 10)).join("\n")
}
