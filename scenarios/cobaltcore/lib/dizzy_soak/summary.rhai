// The soak's report.md and its two derived tables. The checks are in the run's own verdict and reports.

import "../dizzy_tool" as tool;

const TOP = 15;

// Texts by file name. `judged` is what `judge` returns.
fn summary_files(files, judged) {
    let restarts = judged.containers.filter(|one| one.restarts > 0 || one.was_oom_killed).map(|one| {
        [one.name, one.restarts, one.was_oom_killed]
    });
    let usage = judged.usage.map(|one| usage_row(one));
    usage.sort(|a, b| b[2] - a[2]);
    let memory = judged.memory.map(|one| [one.name, whole_mib(one.before), whole_mib(one.after)]);
    let errors = (files.get("platform/errors.log") ?? "").lines().len();

    let restart_columns = ["Container", "Restarts", "OOM-killed"];
    let usage_columns = ["Container", "Samples", "Mean mCPU", "Peak mCPU", "Peak MiB"];
    let sections = [
        ["Parameters", verbatim(to_yaml(judged.meta))],
        ["dizzy", verbatim(
            (files.get("dizzy-report.txt") ?? "no report") + "\n" + tool::leak_line(files.get("dizzy.log") ?? "")
        )],
        ["Restarts", markdown_table(restart_columns, restarts)],
        ["New pods, without those of Jobs", markdown_table(["Pod"], new_pods(judged.containers))],
        [
            "Memory growth",
            markdown_table(["Container", "MiB in the middle", "MiB at the end"], memory.extract(0, global::TOP)),
        ],
        ["CPU", markdown_table(usage_columns, usage.extract(0, global::TOP))],
        ["Operators", markdown_table(["Pod", "Finding"], judged.operators.map(|one| [one.name, one.finding]))],
        ["Ready at the start", condition_lines(judged.at_start)],
        ["Ready at the end", condition_lines(judged.at_end)],
        ["Sampling errors", `${errors} lines in platform/errors.log.`],
    ];
    let body = sections.map(|section| `## ${section[0]}` + "\n\n" + section[1] + "\n").join("\n");
    #{
        "report.md": `# dizzy soak ${judged.meta.run}` + "\n\nThe checks are in [the run's "
            + "report](../../report.md).\n\n" + body,
        "platform/restarts.tsv": tab_separated([restart_columns] + restarts),
        "platform/usage-summary.tsv": tab_separated([usage_columns] + usage),
    }
}

private fn usage_row(series) {
    let mean = series.cores.reduce(|sum, cores| sum + cores, 0.0) / series.cores.len();
    let peaks = [series.cores, series.bytes].map(|values| values.reduce(|peak, value| max(peak, value), 0.0));
    [
        series.name, series.cores.len(), (mean * 1000).round().to_int(), (peaks[0] * 1000).round().to_int(),
        whole_mib(peaks[1]),
    ]
}

private fn new_pods(containers) {
    let names = containers.filter(|one| one.is_new && one.owner != "Job").map(|one| one.pod);
    names.sort();
    names.dedup();
    names.map(|name| [name])
}

private fn condition_lines(conditions) {
    let lines = conditions.map(|one| `${one.kind} ${one.name}: ${one.status} ${one.reason}`);
    if lines.is_empty() { "None could be read." } else { verbatim(lines.join("\n")) }
}

private fn whole_mib(bytes) {
    (bytes / 1048576.0).round().to_int()
}

// An indented block, in which a message's markup stays text.
private fn verbatim(text) {
    text.replaced("\r", "\n").lines().map(|line| `    ${line}`).join("\n")
}

// For numbers and Kubernetes names, which hold no markup.
private fn markdown_table(columns, rows) {
    if rows.is_empty() {
        return "None.";
    }
    ([columns, columns.map(|column| "---")] + rows).map(|row| `| ${row.join(" | ")} |`).join("\n")
}

private fn tab_separated(rows) {
    rows.map(|row| row.join("\t") + "\n").join("")
}
