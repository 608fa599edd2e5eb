// The lines that the guest's two probes write to its console, and what they say. All of it is pure.
//
//     lab-probe net 23:59:58 ok|lost
//     lab-probe disk 23:59:58 ok|error COUNTER

const DAY = 86400;

// `known` with the probe lines that follow its last one in `log`. Nova returns only the end of a long log, and a
// hard reboot may empty it: where that line has gone, all of the log is newer.
fn merged_with(known, log) {
    let text = log.replaced("\r", "");
    let unread = if known.is_empty() { text } else { text.split_rev(known[-1] + "\n", 2)[0] };
    let pieces = unread.split("\n");
    // The guest may be in the middle of the last line.
    pieces.pop();
    for piece in pieces {
        let start = piece.index_of("lab-probe ");
        if start >= 0 && parsed(piece.sub_string(start)) != () {
            known.push(piece.sub_string(start));
        }
    }
    known
}

// The newest line of the probe `net` or `disk`, or "".
fn newest(console, probe) {
    for index in range(console.len() - 1, -1, -1) {
        if console[index].starts_with(`lab-probe ${probe} `) {
            return console[index];
        }
    }
    ""
}

// A line's `result`, its `counter`, and `clock`, the second of the guest's day.
// What the kernel has cut into gives `()`.
// There are thousands of lines, and `captures` would compile its pattern for each.
fn parsed(line) {
    let words = line.split(" ");
    if words.get(3) !in ["ok", "lost", "error"] {
        return;
    }
    let time = words[2].captures("^([0-9]{1,2}):([0-9]{1,2}):([0-9]{1,2})$");
    let is_disk = words[1] == "disk";
    if time == () || (is_disk && !words.at("4", "").matches("^[0-9]{1,18}$")) {
        return;
    }
    let clock = parse_int(time[0]) * 3600 + parse_int(time[1]) * 60 + parse_int(time[2]);
    #{ clock: clock, result: words[3], counter: if is_disk { parse_int(words[4]) } }
}

// One probe's lines as `result` and `ms`, counted from the fault, which came when the guest's clock was at `origin`.
// A line has no date, so each step is taken as the shorter way round the clock.
fn samples(console, probe, origin) {
    let half = global::DAY / 2;
    let previous = origin;
    let elapsed = 0;
    let found = [];
    for line in console.filter(|line| line.starts_with(`lab-probe ${probe} `)) {
        let sample = parsed(line);
        elapsed += (sample.clock - previous + global::DAY + half) % global::DAY - half;
        previous = sample.clock;
        found.push(#{ ms: elapsed * 1000, result: sample.result });
    }
    found
}

// What samples show up to `end_ms`. A gap is a silence of more than two of the probe's pauses and a second each.
fn summary(samples, pause_ms, end_ms) {
    let bad = samples.filter(|sample| sample.result != "ok");
    let last_ms = samples.get(0)?.ms ?? 0;
    let last_ok_ms = last_ms;
    let gap_ms = 0;
    let outage_ms = 0;
    let is_out = false;
    for sample in samples + [#{ ms: end_ms, result: "end" }] {
        let is_gap = sample.ms - last_ms > 2 * (pause_ms + 1000);
        if is_gap {
            gap_ms = max(gap_ms, sample.ms - last_ms);
        }
        is_out = is_out || is_gap || sample.result !in ["ok", "end"];
        if is_out {
            outage_ms = max(outage_ms, sample.ms - last_ok_ms);
        }
        if sample.result == "ok" {
            is_out = false;
            last_ok_ms = sample.ms;
        }
        last_ms = sample.ms;
    }
    #{
        bad: bad.len(),
        first_bad_ms: bad.get(0)?.ms,
        gap_ms: gap_ms,
        outage_ms: outage_ms,
        last_ok_ms: last_ok_ms,
        has_ended: !is_out,
    }
}

// One probe's summary for a fault's history, with `next_ok_ms`, its first `ok` after a hard reboot.
fn of_fault(history, probe) {
    let seen = summary(samples(history.console, probe, history.guest_clock), history.pause_ms, history.ended_ms);
    let after_reboot = samples(history.reboot?.console ?? [], probe, history.guest_clock);
    seen.next_ok_ms = after_reboot.find(|sample| sample.result == "ok")?.ms;
    if !seen.has_ended && seen.next_ok_ms != () {
        seen.outage_ms = max(seen.outage_ms, seen.next_ok_ms - seen.last_ok_ms);
    }
    seen
}

fn described(seen, probe) {
    let word = if probe == "net" { "lost" } else { "error" };
    let parts = [
        if seen.gap_ms == 0 { "no gap" } else { `no line for ${seen.gap_ms / 1000} s` },
        if seen.bad == 0 { `no ${word} line` } else { `${seen.bad} ${word} lines from `
            + `${seen.first_bad_ms / 1000} s on` },
    ];
    if !seen.has_ended {
        parts.push(`last ok at ${seen.last_ok_ms / 1000} s`);
    }
    if seen.next_ok_ms != () && seen.has_ended {
        parts.push(`the reboot cut it for ${(seen.next_ok_ms - seen.last_ok_ms) / 1000} s`);
    } else if seen.next_ok_ms != () {
        parts.push(`next ok at ${seen.next_ok_ms / 1000} s, after the reboot`);
    }
    parts.join(", ")
}
