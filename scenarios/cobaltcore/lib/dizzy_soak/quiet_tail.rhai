// Whether dizzy's operations have stopped failing, by what it exported to VictoriaMetrics.

import "../dizzy_tool" as tool;

// VictoriaMetrics can take 15 seconds to find a new series, whatever `nocache` says, and a first error makes one.
const INDEX_LAG_SECONDS = 20;

fn judge_tail(from, to) {
    if epoch(from) >= epoch(to) {
        return expect(
            "quiet-tail",
            false,
            `there is no quiet interval: it would begin at ${from}, and the churn ended at ${to}`,
        );
    }
    let age = max(0, (epoch(now()) - epoch(to)).to_int());
    sleep(seconds(max(0, global::INDEX_LAG_SECONDS - age)));
    let errors = 0;
    let operations = 0;
    let silence = tolerate(|| {
        let address = tool::victoria_metrics().tunnel(tool::METRICS_PORT).address;
        errors = counted_between(address, "dizzy_operation_errors_total", from, to);
        operations = counted_between(address, "dizzy_operation_duration_seconds_count", from, to);
        ""
    }, |error| `VictoriaMetrics did not answer: ${error}`);
    if silence != "" {
        return expect("quiet-tail", false, silence);
    }
    // The error counter exists only after an error, so it is also flat when nothing was exported.
    if errors == 0 && operations == 0 {
        undecided("quiet-tail", `dizzy exported no operation between ${from} and ${to}`);
        return false;
    }
    expect("quiet-tail", errors == 0, `${errors} of ${operations} operations failed between ${from} and ${to}`)
}

// By series, so that one of an earlier run, which ends or starts again from 0, hides nothing.
private fn counted_between(address, counter, from, to) {
    let window = ((epoch(to) - epoch(from)) * 1000).ceiling().to_int();
    let query = url_encode(`sum(increase_pure(${counter}[${window}ms]))`);
    // By default the last 30 seconds are left out.
    let answer = http(`http://${address}/api/v1/query?query=${query}&time=${epoch(to)}&latency_offset=1ms&nocache=1`);
    if answer.status != 200 {
        throw `HTTP ${answer.status}: ${answer.body}`;
    }
    let series = parse_json(answer.body).data.result;
    parse_float(series.at("0.value.1", "0")).round().to_int()
}
