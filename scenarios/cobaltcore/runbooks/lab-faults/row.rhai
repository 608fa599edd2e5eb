// A judged fault as a row of the runbook's table.

fn header() {
    [
        "Fault", "Pod back Ready after", "lab-chaos-0 and its QEMU", "Guest network", "Guest disk", "Console",
        "What the APIs and operators reported", "Issue",
    ]
}

// `seen` is what `observe` has returned.
fn cells(title, seen, before, after) {
    let fates = ["QEMU", "libvirtd"].map(|program| {
        let now = after.pids[program];
        `${program} PID ${before.pids[program]} ${if now == before.pids[program] { "kept" } else { `is now ${now}` }}`
    });
    let moves = seen.signals.filter(|signal| signal.readings.len() > 1).map(|signal| {
        signal.readings.map(|reading| reading.detail).join(" > ")
    });
    [
        title,
        after.pod,
        fates.join(", ") + if after.rebooted { "; hard reboot" } else { "" },
        of_probe(seen, "net"),
        of_probe(seen, "disk"),
        switch after.get("console") { true => "it answered", false => "it did not answer", _ => "not tried" },
        ((if moves.is_empty() { ["no status moved"] } else { moves }) + seen.findings + after.notes).join("; "),
        if seen.verdict == "pass" && after.get("console") != false { "none" } else { seen.detail },
    ]
}

fn unjudged(title, why) {
    [title, "", "", "", "", "", "", why]
}

private fn of_probe(seen, name) {
    let probe = seen.observers.find(|observer| observer.name.ends_with(name));
    let outage = if probe.outage_ms == () { "no end was seen" } else { `out for ${millis(probe.outage_ms)}` };
    `${probe.failed} of ${probe.requests} failed` + if probe.outage_ms == 0 { "" } else { `, ${outage}` }
}
