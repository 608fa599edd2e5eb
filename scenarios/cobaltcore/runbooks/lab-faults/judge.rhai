// Judges histories by the runbook's defect rules. It reads nothing else, so a stored history can be judged again.
// Times are milliseconds since the fault. A check is `#{ name, holds, detail }`.

import "probes" as probes;
import "rules" as rules;

// Returns the fault's `verdict`, `detail`, `checks`, `findings`, `outage_ms`, `recovery_ms` and `moves`,
// and `net` and `disk`, the probes' summaries.
fn fault(history) {
    let seen = #{
        net: probes::of_fault(history, "net"),
        disk: probes::of_fault(history, "disk"),
        moves: moves(history),
    };
    let checks = checks(history);
    let defects = checks.filter(|check| !check.holds).map(|check| check.detail);
    let held = history.gates.find(|look| rules::obstacles(look).is_empty());
    seen + #{
        verdict: if defects.is_empty() { "pass" } else { "fail" },
        detail: if defects.is_empty() { `no defect; the gate held at ${held.ms / 1000} s` } else { defects.join("; ") },
        checks: checks,
        findings: findings(history, seen, held != ()),
        outage_ms: max(seen.net.outage_ms, seen.disk.outage_ms),
        recovery_ms: held?.ms,
    }
}

// Whether the next fault may run: the gates held, at the latest after the hard reboot.
fn may_go_on(history) {
    history.reboot == () || reboot_obstacles(history.reboot).is_empty()
}

// `ended` has the probe's `last_ok` line, and the `marker` and `counter` that the volume's file holds.
fn ending(ended) {
    let last = if ended.last_ok != "" { probes::parsed(ended.last_ok).counter };
    // Stopping the probe can cut a write short of its line.
    let allowed = if last == () { [] } else { [`probe-${last}`, `probe-${last + 1}`] };
    [
        rule(
            "the volume has the disk probe's last counter",
            ended.counter in allowed,
            `it has "${ended.counter}" after "${ended.last_ok}"`,
        ),
        rule(
            "the volume still has its marker",
            ended.marker == "nfs-volume-marker",
            `it begins with "${ended.marker}"`,
        ),
    ]
}

private fn checks(history) {
    let pod = history.pod.waits.at("0", "the pod was not awaited");
    let first = if history.gates.is_empty() { ["the gate was not tried"] } else { rules::obstacles(history.gates[0]) };
    let failures = history.gates.filter(|look| !rules::obstacles(look).is_empty()).len();
    let qemu = [history.pids.before.qemu, history.pids.after.qemu];
    let moved = keys(history.baseline).filter(|field| rules::has_moved(field, history.state[field], history.baseline));
    let checks = [
        rule("the pod is back in time", pod == "", if pod == "" { `after ${history.pod.ms / 1000} s` } else { pod }),
        rule(
            "the gate holds",
            first.is_empty(),
            if first.is_empty() { "" } else { `the gate failed ${if failures > 1 { "twice" } else { "once" }}: `
                + `${first.join(", ")}` },
        ),
        rule(
            "QEMU keeps its PID",
            qemu[0].matches(#"^\d+$"#) && qemu[0] == qemu[1],
            `QEMU's PID was ${qemu[0]} and is ${qemu[1]}`,
        ),
        rule("the state is the baseline's", moved.is_empty(), moved.map(|field| {
            `${field}=${history.state[field]} afterwards`
        }).join(", ")),
    ];
    if "stays" in history.pod {
        checks.push(rule("the pod goes in time", history.pod.stays == "", history.pod.stays));
    }
    if "console_silence" in history {
        checks.push(rule("the console answers", history.console_silence == "", history.console_silence));
    }
    if history.reboot != () {
        let remaining = reboot_obstacles(history.reboot);
        let detail = if remaining.is_empty() { "" } else { `after the hard reboot: ${remaining.join(", ")}` };
        checks.push(rule("the gate holds after a hard reboot", remaining.is_empty(), detail));
    }
    checks
}

private fn reboot_obstacles(reboot) {
    if reboot.failure != "" { [reboot.failure] } else { rules::obstacles(reboot.gate) }
}

// Each reading that left the baseline, and each by which its field came back.
private fn moves(history) {
    let away = [];
    let found = [];
    for reading in history.timeline {
        let is_away = rules::has_moved(reading.field, reading.value, history.baseline);
        if is_away || reading.field in away {
            found.push(reading + #{ is_away: is_away });
        }
        away = away.filter(|field| field != reading.field) + if is_away { [reading.field] } else { [] };
    }
    found
}

private fn findings(history, seen, has_recovered) {
    let found = [];
    let hit = [["net", "network"], ["disk", "disk"]].filter(|probe| seen[probe[0]].outage_ms > 0);
    if has_recovered {
        found += hit.map(|probe| {
            `the guest's ${probe[1]} stalled for ${seen[probe[0]].outage_ms / 1000} s and came back by itself`
        });
    }
    // The NFS server's own pod is the fault, not a report of what it did to the guest.
    let has_shown = seen.moves.some(|reading| reading.field != "nfs-server");
    let was_watched = keys(history.baseline).all(|field| history.timeline.some(|reading| reading.field == field));
    if was_watched && !has_shown {
        found.push(if !hit.is_empty() {
            `the guest's ${hit.map(|probe| probe[1]).join(" and ")} `
                + `${if has_recovered { "stalled" } else { "failed" }}, and no API showed it`
        } else if seen.moves.is_empty() {
            "no status moved during the fault"
        } else {
            "no status moved but that of the NFS server's pod"
        });
    }
    if history.evidence.shares_before != history.evidence.shares_after {
        found.push("the node's NFS mounts changed");
    }
    found
}

private fn rule(name, holds, detail) {
    #{ name: name, holds: holds, detail: detail }
}
