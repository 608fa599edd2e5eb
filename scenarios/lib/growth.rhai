// Judges whether memory and the operators' goroutines grow over a long run. It reads no cluster.

export const MIN_SAMPLES = 20;
const MIB = 1048576.0;

// Declares the limits as settings whose names begin with `prefix`.
fn declare_limits(prefix) {
    let whole = #{ min: 0 };
    for row in [
        ["MAX_MEMORY_GROWTH_PERCENT", 10, "A container fails if its memory grows by more than this and the MiB", whole],
        ["MAX_MEMORY_GROWTH_MIB", 16, "A container fails if its memory grows by more than this and the percent", whole],
        [
            "MEMORY_GROWTH_SKIP_NAMESPACES",
            "flux-system",
            "Namespaces whose memory is not judged",
            #{ keep_empty: true },
        ],
        ["MAX_OPERATOR_GOROUTINE_GROWTH", 10, "The goroutines that an operator may gain", whole],
        [
            "MAX_OPERATOR_HEAP_GROWTH_PERCENT",
            10,
            "An operator fails if its heap grows by more than this and the MiB",
            whole,
        ],
        [
            "MAX_OPERATOR_HEAP_GROWTH_MIB",
            16,
            "An operator fails if its heap grows by more than this and the percent",
            whole,
        ],
    ] {
        setting(prefix + row[0], row[1], row[2], row[3]);
    }
}

// Those settings, by their names after the prefix.
fn current_limits(prefix) {
    let names = [
        "MAX_MEMORY_GROWTH_PERCENT", "MAX_MEMORY_GROWTH_MIB", "MEMORY_GROWTH_SKIP_NAMESPACES",
        "MAX_OPERATOR_GOROUTINE_GROWTH", "MAX_OPERATOR_HEAP_GROWTH_PERCENT", "MAX_OPERATOR_HEAP_GROWTH_MIB",
    ];
    let limits = #{};
    for name in names {
        limits[name] = setting(prefix + name);
    }
    limits
}

// `goroutines`, `heap` and `leader` from an operator's metrics page, or `()` if it lacks one of the first two.
fn parse_operator_metrics(text) {
    let page = parse_metrics(text);
    let gauge = |name| page.find(|sample| sample.name == name)?.value;
    let goroutines = gauge.call("go_goroutines");
    let heap = gauge.call("go_memstats_heap_inuse_bytes");
    if goroutines != () && heap != () {
        #{ goroutines: goroutines, heap: heap, leader: gauge.call("leader_election_master_status") ?? 0.0 }
    }
}

// The check `memory-growth`. Each of `series` is `#{ name: "namespace/pod/container", bytes: [..] }`, and
// lived through the whole run. Returns those judged, as `name`, `before` and `after`, the fastest growing first.
fn expect_memory_flat(series, limits) {
    let skipped = limits.MEMORY_GROWTH_SKIP_NAMESPACES.replaced(",", " ").split();
    let wanted = series.filter(|one| one.name.split("/")[0] !in skipped);
    let judged = [];
    let most = 0;
    for one in wanted {
        most = max(most, one.bytes.len());
        if one.bytes.len() >= global::MIN_SAMPLES {
            // From the middle, because caches and pools fill during the first half.
            judged.push(#{ name: one.name, before: mean_of(one.bytes, 45, 55), after: mean_of(one.bytes, 90, 100) });
        }
    }
    judged.sort(|a, b| ((b.after - b.before) - (a.after - a.before)).sign());
    let grown = judged.filter(|one| {
        exceeds(one.before, one.after, limits.MAX_MEMORY_GROWTH_PERCENT, limits.MAX_MEMORY_GROWTH_MIB)
    });

    if wanted.is_empty() {
        expect("memory-growth", false, "no container was sampled through the whole run");
    } else if judged.is_empty() {
        undecided("memory-growth", `no container has ${global::MIN_SAMPLES} samples: the most is ${most}`);
    } else if grown.is_empty() {
        expect("memory-growth", true, `${judged.len()} of ${series.len()} containers judged`);
    } else {
        expect("memory-growth", false, grown.map(|one| `${one.name} grew ${in_mib(one.before, one.after)}`).join("; "));
    }
    judged
}

// The check `operator-leak`. Each of `series` is `#{ name, goroutines: [..], heap: [..], leader: [..] }`: the scrapes
// that succeeded, out of `rounds`, of a pod that lived through the whole run. Returns `name` and `finding` for each.
fn expect_operators_flat(series, rounds, limits) {
    let judged = series.map(|one| judge_operator(one, rounds, limits) + #{ name: one.name });
    let failed = judged.filter(|one| one.holds == false);
    let passed = judged.filter(|one| one.holds == true);
    let left_out = judged.filter(|one| one.holds == ());

    if series.is_empty() {
        expect("operator-leak", false, "no operator pod was found through the whole run");
    } else if !failed.is_empty() {
        expect("operator-leak", false, findings(failed));
    } else if passed.is_empty() {
        undecided("operator-leak", `no operator could be judged: ${findings(left_out)}`);
    } else {
        let rest = if left_out.is_empty() { "" } else { `; ${findings(left_out)}` };
        expect("operator-leak", true, `${passed.len()} of ${series.len()} pods judged${rest}`);
    }
    judged
}

// `holds` is `()` for a pod that is not judged.
private fn judge_operator(pod, rounds, limits) {
    let scrapes = pod.goroutines.len();
    if scrapes == 0 {
        return #{ holds: false, finding: "was never scraped" };
    }
    if rounds > global::MIN_SAMPLES && (rounds - scrapes) * 10 > rounds {
        return #{ holds: false, finding: `missed ${rounds - scrapes} of ${rounds} scrapes` };
    }
    if scrapes < global::MIN_SAMPLES {
        return #{ holds: (), finding: `has ${scrapes} of the ${global::MIN_SAMPLES} samples needed` };
    }
    // A new leader starts its controllers, which is no leak.
    let led_at_first = pod.leader[0];
    if pod.leader.some(|leads| leads != led_at_first) {
        return #{ holds: (), finding: "changed leadership" };
    }
    let goroutines = [mean_of(pod.goroutines, 0, 10), mean_of(pod.goroutines, 90, 100)];
    let heap = [mean_of(pod.heap, 0, 10), mean_of(pod.heap, 90, 100)];
    let leaks = goroutines[1] - goroutines[0] > limits.MAX_OPERATOR_GOROUTINE_GROWTH
        || exceeds(heap[0], heap[1], limits.MAX_OPERATOR_HEAP_GROWTH_PERCENT, limits.MAX_OPERATOR_HEAP_GROWTH_MIB);
    let counts = goroutines.map(|count| count.round().to_int()).join(" to ");
    #{ holds: !leaks, finding: `went from ${counts} goroutines, and its heap ${in_mib(heap[0], heap[1])}` }
}

private fn findings(pods) {
    pods.map(|one| `${one.name} ${one.finding}`).join("; ")
}

private fn exceeds(before, after, percent, mib) {
    let growth = after - before;
    growth * 100 > before * percent && growth > mib * global::MIB
}

// Of the samples between two percentages of the run.
private fn mean_of(values, from, to) {
    let first = values.len() * from / 100;
    mean(values.extract(first, values.len() * to / 100 - first))
}

private fn in_mib(before, after) {
    `from ${(before / global::MIB).round().to_int()} to ${(after / global::MIB).round().to_int()} MiB`
}
