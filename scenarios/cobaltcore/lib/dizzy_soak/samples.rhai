// Reads the tables that runner.sh leaves in platform/. It reads no cluster.

import "lib/growth" as growth;

// Each container of each pod that was seen: `name`, `pod`, `owner`, `is_new`, the `restarts` during the run,
// `was_oom_killed`, and `is_steady` if it lived through the run. With the numbers of the `first` and `last` round.
fn containers(text, started_at) {
    let seen = #{};
    let first = ();
    let last = ();
    for cells in whole_rows(text) {
        // round, namespace, pod, container, pod's UID, owner's kind, restarts, time of an OOM kill
        last = parse_int(cells[0]);
        first = first ?? last;
        let key = cells[4] + cells[3];
        if key !in seen {
            let pod = `${cells[1]}/${cells[2]}`;
            let before = if last == first { parse_int(cells[6]) } else { 0 };
            seen[key] = #{
                name: `${pod}/${cells[3]}`,
                pod: pod,
                owner: cells[5],
                is_new: last != first,
                before: before,
                was_oom_killed: false,
            };
        }
        seen[key].latest = [last, cells[6]];
        if cells[7] >= started_at {
            seen[key].was_oom_killed = true;
        }
    }
    let all = [];
    for one in seen.values() {
        let restarts = parse_int(one.latest[1]) - one.before;
        all.push(one + #{ restarts: restarts, is_steady: !one.is_new && one.latest[0] == last && restarts == 0 });
    }
    #{ all: all, first: first, last: last }
}

// Each container's `name`, and its `bytes` and `cores` over time.
fn usage(text) {
    let series = #{};
    for cells in whole_rows(text) {
        // round, namespace, pod, container, CPU, memory
        let name = `${cells[1]}/${cells[2]}/${cells[3]}`;
        if name !in series {
            series[name] = #{ name: name, bytes: [], cores: [] };
        }
        series[name].cores.push(quantity(cells[4]));
        series[name].bytes.push(quantity(cells[5]));
    }
    series.values()
}

// The operators' pods as `growth` takes them, each with `is_steady`, and the number of `rounds`.
fn operator_scrapes(text) {
    let pods = #{};
    let rounds = [];
    for cells in whole_rows(text) {
        // round, namespace, pod, then the lines of its gauges
        if rounds.get(-1) != cells[0] {
            rounds.push(cells[0]);
        }
        let name = `${cells[1]}/${cells[2]}`;
        if name !in pods {
            pods[name] = #{ name: name, first: cells[0], goroutines: [], heap: [], leader: [] };
        }
        pods[name].last = cells[0];
        let gauges = growth::parse_operator_metrics(cells.extract(3).join("\n")) ?? #{};
        for gauge in gauges.keys() {
            pods[name][gauge].push(gauges[gauge]);
        }
    }
    let all = pods.values().map(|pod| pod + #{ is_steady: pod.first == rounds[0] && pod.last == rounds[-1] });
    #{ all: all, rounds: rounds.len() }
}

// The Ready condition of each object at the `start` or the `end`: `kind`, `name`, `status` and `reason`.
fn ready_conditions(text, moment) {
    let found = #{};
    for cells in whole_rows(text) {
        // moment, kind, namespace, name, type, status, reason, message
        let one = #{ kind: cells[1], name: `${cells[2]}/${cells[3]}` };
        let key = `${one.kind} ${one.name}`;
        if cells[0] == moment && cells[4] == "Ready" {
            found[key] = one + #{ status: cells[5], reason: `${cells[6]} ${cells[7]}`.trimmed() };
        } else if cells[0] == moment && key !in found {
            found[key] = one + #{ status: "Unknown", reason: "it has no such condition" };
        }
    }
    found.values()
}

// A runner that was killed may have left half a line.
fn whole_rows(text) {
    let rows = parse_tsv(text);
    if !text.ends_with("\n") {
        rows.pop();
    }
    rows
}
