// Samples the pods while a plan is played: restarts, memory, and the operators' goroutines.

import "../growth" as growth;
import "../breaking" as breaking;
import "../restarts" as endings;
import "workloads" as workloads;

setting(
    "SOAK_SAMPLE_INTERVAL",
    seconds(0),
    "Between samples of memory; by default a fortieth of the soak, from 1 s to a minute",
);

// `lab` is as in `soak::declare`, and `checks` are those to make.
fn watch(lab, checks, were_asked) {
    // A load judges the growth itself.
    let growing = checks.filter(|name| lab.load == () && name in ["memory-growth", "operator-leak"]);
    let judges_growth = !growing.is_empty();
    let plan = soak_plan();
    let fortieth = millis(max(plan.duration, plan.tail) * 25);
    let interval = if is_set("SOAK_SAMPLE_INTERVAL") {
        setting("SOAK_SAMPLE_INTERVAL")
    } else {
        min(minutes(1), max(seconds(1), fortieth))
    };
    let may_be_short = !were_asked && seconds(plan.duration) < interval * growth::MIN_SAMPLES;
    if may_be_short && "memory-growth" in growing {
        warn(`growth is left out unless the soak lasts for ${growth::MIN_SAMPLES} samples, one in ${interval}`);
    }
    let restarts = #{ counts: #{}, looks: 0, found: 0 };
    let survivors = ();
    let rounds = 0;
    let next_sample = run_time();
    loop {
        let is_last = soak_progress().is_over;
        let pods = workloads::watched(lab, "Pod");
        // After the list, so that a pod which a fault has just hit is known as a target.
        let progress = soak_progress();
        let untargeted = endings::containers_of(pods.filter(|pod| pod.metadata.uid !in progress.targeted));
        if "restarts" in checks {
            restarts = note_restarts(restarts, untargeted, progress.when);
        }
        if judges_growth && run_time() >= next_sample {
            next_sample = run_time() + interval;
            survivors = sample(survivors ?? cohort(untargeted, lab.operators), untargeted);
            rounds += 1;
        }
        if is_last {
            break;
        }
        sleep(min(seconds(3), max(millis(200), if judges_growth { next_sample - run_time() } else { seconds(3) })));
    }
    if "restarts" in checks {
        judge_restarts(restarts);
    }
    if may_be_short && rounds < growth::MIN_SAMPLES {
        return;
    }
    if "memory-growth" in growing {
        judge_memory(survivors, growth::current_limits(lab.limits));
    }
    if "operator-leak" in growing {
        judge_operators(lab, survivors, rounds, were_asked);
    }
}

private fn judge_restarts(restarts) {
    if restarts.counts.is_empty() || restarts.looks < 2 {
        undecided(endings::CHECK, `too few samples: ${restarts.looks} of ${restarts.counts.len()} containers`);
    } else if restarts.found == 0 {
        expect(endings::CHECK, true, `${restarts.looks} looks at ${restarts.counts.len()} containers`);
    }
}

// What a container had at the first look is not the soak's.
private fn note_restarts(before, containers, when) {
    let counts = endings::counts(containers);
    let found = if before.looks > 0 { endings::since(before.counts, containers) } else { [] };
    // A crash loop would fill the verdict.
    if !found.is_empty() && before.found < 20 {
        expect(endings::CHECK, false, `${when}: ${found.join("; ")}`);
    }
    #{ counts: counts, looks: before.looks + 1, found: before.found + found.len() }
}

private fn cohort(containers, operators) {
    containers.filter(|container| container.status.has("state.running")).map(|container| {
        let own_name = container.status.name;
        let spec = container.pod.spec.containers.find(|each| each.name == own_name) ?? #{};
        let port = spec.at("ports", []).find(|port| port.at("name", "") == "metrics");
        let is_operator = port != () && container.pod.at("metadata.labels.app.kubernetes.io/name", "") in operators;
        #{
            id: container.id,
            name: container.name,
            restarts: container.status.restartCount,
            metrics: if is_operator { `http://${container.pod.tunnel(port.containerPort).address}/metrics` },
            bytes: [],
            goroutines: [],
            heap: [],
            leader: [],
        }
    })
}

// Only a container that lives through the whole run, and that no fault hits, can show growth.
private fn sample(survivors, containers) {
    let by_id = #{};
    for container in containers {
        by_id[container.id] = container;
    }
    survivors.retain(|one| one.id in by_id && by_id[one.id].status.restartCount == one.restarts);
    let usage = memory_by_name(containers);
    for index in 0..survivors.len() {
        let name = survivors[index].name;
        if name in usage {
            survivors[index].bytes.push(usage[name]);
        }
        let scraped = scrape(survivors[index].metrics);
        for field in if scraped == () { [] } else { ["goroutines", "heap", "leader"] } {
            survivors[index][field].push(scraped[field]);
        }
    }
    survivors
}

// A read that fails costs a sample, and the check counts those.
private fn memory_by_name(containers) {
    let usage = #{};
    tolerate(|| {
        if serves("pods.metrics.k8s.io") {
            for pod in api_get("/apis/metrics.k8s.io/v1beta1/pods").items {
                for container in pod.containers {
                    usage[`${pod.metadata.namespace}/${pod.metadata.name}/${container.name}`] = quantity(
                        container.usage.memory
                    );
                }
            }
        } else if breaking::is_on_sandbox() {
            let by_id = #{};
            let ids = containers.map(|one| one.id).join(" ");
            let options = #{ stdin: read_beside("container-memory.sh"), env: #{ CONTAINERS: ids }, quiet: true };
            for line in command(["sh"], options).stdout.lines() {
                let fields = line.split(" ");
                by_id[fields[0]] = by_id.at(fields[0], 0) + parse_int(fields[1]) * 1024;
            }
            for container in containers.filter(|container| container.id in by_id) {
                usage[container.name] = by_id[container.id];
            }
        }
    }, |error| log(`no sample of memory: ${error.message}`));
    usage
}

private fn scrape(url) {
    if url != () {
        tolerate(|| growth::parse_operator_metrics(http(url, #{ timeout: seconds(10) }).body))
    }
}

private fn judge_memory(survivors, limits) {
    if survivors.all(|one| one.bytes.is_empty()) {
        let source = if survivors.is_empty() {
            "no container lived through the run"
        } else {
            "the cluster serves no metrics API"
        };
        undecided("memory-growth", `too few samples: ${source}`);
    } else {
        growth::expect_memory_flat(survivors, limits);
    }
}

private fn judge_operators(lab, survivors, rounds, was_asked) {
    let operators = survivors.filter(|one| one.metrics != ());
    if !operators.is_empty() {
        growth::expect_operators_flat(operators, rounds, growth::current_limits(lab.limits));
    } else if was_asked || (lab.kinds.some(|kind| serves(kind)) && !lab.operators.is_empty()) {
        undecided("operator-leak", "too few samples: no operator lived through the run");
    }
}
