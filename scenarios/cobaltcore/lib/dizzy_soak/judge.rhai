// The soak's checks, from the files of one run. It reads no cluster.

import "../dizzy_tool" as tool;
import "lib/growth" as growth;
import "limits" as limits;
import "samples" as samples;

// `files` are texts by name. `spared` pods, as `namespace/name`, were hit on purpose. Returns what `summary` shows.
fn judge_run(files, spared) {
    let meta = parse_json(files["meta.json"]);
    if meta.at("version", 0) != 1 || !meta.has("limits") {
        refuse("labrig did not start this run, and cannot judge its files");
    }
    let limits = limits::laid_over(meta.limits, !spared.is_empty());
    let log = files.get("dizzy.log") ?? "";
    tool::expect_clean_exit("dizzy-exit", meta.at("exitCode", ()), files.keys(), log);
    tool::expect_no_leak("leak-check", log);

    let conditions = files.get("platform/conditions.tsv") ?? "";
    let at_end = samples::ready_conditions(conditions, "end");
    expect_control_planes_ready(at_end);

    let containers = samples::containers(files.get("platform/containers.tsv") ?? "", meta.startedAt);
    let rounds = samples::whole_rows(files.get("platform/rounds.tsv") ?? "").len();
    expect_no_restarts(containers, rounds, spared);

    let usage = samples::usage(files.get("platform/usage.tsv") ?? "");
    let steady = containers.all.filter(|one| one.is_steady && one.pod !in spared).map(|one| one.name);
    let operators = judge_operator_pods(
        samples::operator_scrapes(files.get("platform/operators.tsv") ?? ""),
        spared,
        limits,
    );
    let memory = growth::expect_memory_flat(usage.filter(|one| one.name in steady), limits);
    expect_within_limits(files.get("dizzy-report.json") ?? "", limits);
    #{
        meta: meta + #{ limits: limits },
        containers: containers.all,
        usage: usage,
        memory: memory,
        operators: operators,
        at_start: samples::ready_conditions(conditions, "start"),
        at_end: at_end,
    }
}

private fn expect_control_planes_ready(conditions) {
    let planes = conditions.filter(|one| one.kind == "ControlPlane");
    let shown = planes.map(|one| `${one.name} has Ready=${one.status} ${one.reason}`.trimmed()).join("; ");
    let holds = !planes.is_empty() && planes.all(|one| one.status == "True");
    expect(
        "controlplane-ready",
        holds,
        if planes.is_empty() { "no ControlPlane could be read at the end" } else { shown },
    );
}

private fn expect_no_restarts(containers, rounds, spared) {
    let hurt = containers.all.filter(|one| (one.restarts > 0 || one.was_oom_killed) && one.pod !in spared);
    if containers.all.is_empty() {
        expect("no-restarts", false, "no pod was sampled");
    } else if !hurt.is_empty() {
        let shown = hurt.map(|one| `${one.name} (restarts: `
            + `${one.restarts}${if one.was_oom_killed { ", OOM-killed" } else { "" }})`);
        expect("no-restarts", false, shown.join("; "));
    } else if containers.first != 0 || containers.last != rounds - 1 || rounds < 2 {
        // The counts add up, so only the two ends must be there.
        undecided(
            "no-restarts",
            `the pods were sampled only from round ${containers.first + 1} to ${containers.last + 1} of ${rounds}`,
        );
    } else {
        expect("no-restarts", true, `${containers.all.len()} containers in ${rounds} rounds`);
    }
}

private fn judge_operator_pods(scrapes, spared, limits) {
    let kept = scrapes.all.filter(|pod| pod.is_steady && pod.name !in spared);
    if kept.is_empty() && !scrapes.all.is_empty() {
        undecided(
            "operator-leak",
            `each of the ${scrapes.all.len()} operator pods is new, gone or the target of a fault`,
        );
        return [];
    }
    growth::expect_operators_flat(kept, scrapes.rounds, limits)
}

private fn expect_within_limits(report, limits) {
    // Without a report nothing was attempted, which fails either check.
    let overall = tolerate(|| parse_json(report)).at("metrics.overall", #{});
    let attempted = overall.at("attempted", 0);
    let lacking = "dizzy's report shows no operation";
    if attempted == 0 {
        expect("error-rate", false, lacking);
    } else {
        let holds = overall.failed * 100.0 / attempted <= parse_float(limits.MAX_ERROR_RATE);
        expect(
            "error-rate",
            holds,
            `${overall.failed} of ${attempted} operations failed; the limit is ${limits.MAX_ERROR_RATE} %`,
        );
    }
    if limits.MAX_P95_SECONDS != "" && attempted == 0 {
        expect("p95", false, lacking);
    } else if limits.MAX_P95_SECONDS != "" {
        let p95 = overall.latency.p95 / 1e9;
        expect("p95", p95 <= parse_float(limits.MAX_P95_SECONDS), `${p95} s; the limit is ${limits.MAX_P95_SECONDS} s`);
    }
}
