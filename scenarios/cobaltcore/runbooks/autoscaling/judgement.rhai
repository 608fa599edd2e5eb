// What the samples of a VPA case amount to. A defect fails a check. What merely differs from upstream's
// documentation is a finding, since the platform's updater has flags of its own.

import "lib/table" as table;

// `seen` has the state before the case (`first`), the samples of its hold (`held`) and of all of it (`samples`), the
// `successor` of a deleted pod, the VPAReady `reason` that is due, and the rendered `request`. Returns the case's row.
fn judge(trial, seen) {
    let before = seen.first.at("pods.0", ());
    let after = seen.held[-1].at("pods.0", ());
    expect_steady(trial, seen);

    let findings = [];
    if before == () || after == () {
        undecided(
            `${trial.name}: the pod is compared over the hold`,
            "there was no pod before the case, or none at the end of the hold",
        );
    } else {
        findings = fate_findings(trial, before, after, seen.held[-1]);
        if trial.documented == "evicted" && fate(before, after) == "evicted" {
            expect_floor(trial, "the successor", after.cpu);
        }
        if trial.documented == "resized" && fate(before, after) == "resized" {
            expect_floor(trial, "the resized pod", min(after.cpu, after.running));
        }
    }
    if seen.successor != () {
        findings += judge_successor(trial, seen.successor, before, seen.request);
    }
    for finding in findings {
        warn(`finding in ${trial.name}: ${finding}`);
    }

    let held = [seen.held[0].at("pods.0", ()), after].map(|pod| shown(pod));
    heading(trial) + [
        if held[0] == held[1] { `${held[0]}, before and after` } else { `before ${held[0]}; after ${held[1]}` },
        if seen.successor != () { `${short(seen.successor)}, `
            + `${seen.successor.cpu}m` } else if trial.deletes_pod { "none" } else { "no delete" },
        `${seconds_unready(seen.samples)}`,
        if findings.is_empty() { "none" } else { findings.join("; ") },
    ]
}

fn row_not_run(trial, reason) {
    heading(trial) + ["-", "-", "-", `not run: ${reason}`]
}

fn publish(rows) {
    let head = [
        "Case",
        "Mode and minReplicas",
        "Pod over the hold (UID, restarts, CPU request in the spec and running)",
        "Successor after a delete",
        "Seconds with ready=0",
        "Finding",
    ];
    table::publish("vpa", head, rows);
}

private fn expect_steady(trial, seen) {
    let uids = [];
    for sample in seen.held {
        uids += sample.pods.map(|pod| pod.uid).filter(|uid| uid !in uids);
    }
    let new_ones = uids.len() - seen.held[0].pods.len();
    expect(`${trial.name}: at most one new pod within the hold`, !uids.is_empty()
        && new_ones <= 1, `pods: [${uids.join(", ")}]`);

    let reason = seen.reason;
    let others = seen.samples.filter(|sample| sample.vpa_ready != reason);
    let detail = `${others.len()} of ${seen.samples.len()} samples differ ${others.at("0.line", "")}`.trimmed();
    expect(`${trial.name}: vpaready stays ${reason}`, others.is_empty(), detail);
}

private fn expect_floor(trial, which, request) {
    expect(
        `${trial.name}: ${which} requests at least ${trial.floor}m`,
        request >= trial.floor,
        `it requests ${request}m`,
    );
}

private fn fate(before, after) {
    if after.uid != before.uid {
        "evicted"
    } else if after.cpu != before.cpu {
        "resized"
    } else {
        "kept"
    }
}

private fn fate_findings(trial, before, after, last) {
    let findings = [];
    let fate = fate(before, after);
    if fate != trial.documented {
        findings.push(`the pod was ${fate} (${before.cpu}m to ${after.cpu}m), `
            + `where upstream documents that it is ${trial.documented}`);
    }
    if fate != "evicted" && after.restarts != before.restarts {
        findings.push("its container restarted");
    }
    if fate == "kept" && trial.mode !in ["Off", "Initial"] && last.lower <= after.cpu && after.cpu <= last.upper {
        findings.push(`${after.cpu}m lay inside the VPA's range of ${last.lower}m to ${last.upper}m, `
            + `so the case shows nothing about a replica floor`);
    }
    findings
}

private fn judge_successor(trial, successor, before, request) {
    if trial.mode == "Off" {
        return if successor.cpu == request { [] } else { [
            `the successor requests ${successor.cpu}m in place of ${request}m`,
        ] };
    }
    expect_floor(trial, "the successor", successor.cpu);
    if before == () || successor.memory == before.memory {
        return [];
    }
    [`the successor's memory request is ${successor.memory} in place of ${before.memory}`]
}

// From each first sample with no ready replica to the next one that has one.
private fn seconds_unready(samples) {
    let total = seconds(0);
    for index in 1..samples.len() {
        if samples[index - 1].ready == 0 {
            total += samples[index].time - samples[index - 1].time;
        }
    }
    (total.millis + 500) / 1000
}

private fn heading(trial) {
    [trial.name, `${trial.mode}, ${trial.min_replicas ?? "unset"}`]
}

private fn shown(pod) {
    if pod == () { "no pod" } else { `${short(pod)}, ${pod.restarts}, ${pod.cpu}m and ${pod.running}m` }
}

private fn short(pod) {
    pod.uid.sub_string(0, 8)
}
