// A judged fault as a row of the runbook's table. All of it is pure.

import "probes" as probes;

fn header() {
    [
        "Fault", "Pod back Ready after", "lab-chaos-0 and its QEMU", "Guest network", "Guest disk", "Console",
        "What the APIs and operators reported", "Issue",
    ]
}

fn cells(history, judged) {
    [
        history.title,
        of_pod(history.pod),
        of_server(history),
        probes::described(judged.net, "net"),
        probes::described(judged.disk, "disk"),
        of_console(history),
        of_apis(history, judged),
        if judged.verdict == "pass" { "none" } else { judged.detail },
    ]
}

fn unjudged(title, why) {
    [title, "", "", "", "", "", "", why]
}

private fn of_pod(pod) {
    if pod.waits[-1] != "" {
        return "not back";
    }
    let place = if pod.from == pod.to { "" } else { `, moved from ${pod.from} to ${pod.to}` };
    if !pod.has("scaled_up_ms") {
        return `${pod.ms / 1000} s${place}`;
    }
    let gone = if pod.stays == "" { `gone after ${pod.gone_ms / 1000} s` } else { "not gone in time" };
    `${gone}; Ready ${(pod.ms - pod.scaled_up_ms) / 1000} s after the scale-up at ${pod.scaled_up_ms / 1000} s${place}`
}

private fn of_server(history) {
    let pids = history.pids;
    let fates = [["qemu", "QEMU"], ["libvirtd", "libvirtd"]].map(|program| {
        let before = pids.before[program[0]];
        let after = pids.after[program[0]];
        `${program[1]} PID ${before} ${if before == after { "kept" } else { `replaced by ${after}` }}`
    });
    let reboot = if history.reboot == () { "" } else { `; hard reboot at ${history.reboot.ms / 1000} s` };
    `${history.state.server}, domain ${history.state.domain}; ${fates.join(", ")}${reboot}`
}

private fn of_console(history) {
    let look = history.gates[-1];
    let grows = look.unread == "" && (look.net.later != look.net.earlier || look.disk.later != look.disk.earlier);
    let log = if grows { "the log kept growing" } else { "the log stood still" };
    switch history.get("console_silence") ?? "not tried" {
        "not tried" => log,
        "" => `${log}; the console answered through the new pod`,
        _ => `${log}; the console did not answer`,
    }
}

private fn of_apis(history, judged) {
    let parts = judged.moves.map(|reading| {
        `${reading.field}${if reading.is_away { `=${reading.value}` } else { " back" }} at ${reading.ms / 1000} s`
    });
    parts += judged.findings;
    if "errors" in history.evidence {
        parts.push(`the new pod logged ${history.evidence.errors.len()} lines with ERROR or Traceback`);
    }
    if judged.recovery_ms != () {
        parts.push(`the gate held at ${judged.recovery_ms / 1000} s`);
    }
    parts.join("; ")
}
