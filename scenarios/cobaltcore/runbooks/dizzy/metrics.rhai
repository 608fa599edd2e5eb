// The dizzy stack's checks: its objects, what VictoriaMetrics holds, and what Grafana reads from it.

import "../../lib/gateway" as gateway;
import "../../lib/metrics_stack" as metrics_stack;
import "../../lib/public_names" as public_names;
import "../../lib/dizzy_tool" as tool;

setting("DIZZY_METRICS_TIMEOUT", minutes(2), "For exported metrics to show in a query");
setting("DIZZY_ROLLOUT_TIMEOUT", minutes(5), "For the replaced VictoriaMetrics pod");

const FAMILIES = [
    "dizzy_operation_duration_seconds", "dizzy_resource_time_to_ready_seconds", "dizzy_iteration_duration_seconds",
    "dizzy_iteration_operations_total", "dizzy_iterations_total",
];
// One for each dashboard.
const PANEL_METRICS = [
    "dizzy_iterations_total",
    "dizzy_operation_duration_seconds_count",
    "dizzy_resource_time_to_ready_seconds_count",
];

fn expect_stack(is_external) {
    metrics_stack::expect_release("dizzy/dizzy-victoria-metrics");
    metrics_stack::expect_release("dizzy/dizzy-grafana");
    let spec = tool::victoria_metrics().list().at("0.spec", #{});
    let exposure = `${spec.at("type", "no Service")} with node port ${spec.at("ports.0.nodePort", "none")}`;
    let wanted = if is_external { "ClusterIP with node port none" } else { "NodePort with node port 30428" };
    expect(`VictoriaMetrics' Service is ${wanted}`, exposure == wanted, `it is ${exposure}`);
    if is_external {
        metrics_stack::expect_marked("dizzy", "labels", "apiserver-proxy.networking.gardener.cloud/inject", "disable");
        metrics_stack::expect_claim(
            object("PersistentVolumeClaim", `dizzy/server-volume-${tool::METRICS_SERVICE}-0`),
            "10Gi",
        );
    }
}

fn expect_healthy() {
    let answer = tolerate(|| ask_metrics("/health").trimmed(), |error| error.message);
    expect("VictoriaMetrics is healthy", answer == "OK", answer)
}

// `since` is when this run started dizzy, or `()`. Names alone could be an earlier run's.
fn expect_families(since) {
    if since != () {
        check("this run's metrics arrive", || {
            eventually("dizzy's last export", || newest_export() >= epoch(since), patience_for_metrics())
        });
    }
    let names = parse_json(ask_metrics("/api/v1/label/__name__/values")).data;
    let missing = global::FAMILIES.filter(|family| family !in names && `${family}_count` !in names);
    let detail = if missing.is_empty() { "" } else { `it lacks ${missing.join(", ")}` };
    expect("VictoriaMetrics has dizzy's five metric families", missing.is_empty(), detail);
}

// Returns the numbers that the panels read.
fn expect_grafana(opened) {
    let options = #{ via: opened.tunnel.address, ca: opened.ca };
    metrics_stack::expect_dashboards(
        public_names::url(opened, "dizzy", ""),
        options,
        ["dizzy-api-operations", "dizzy-overview", "dizzy-time-to-ready"],
    );

    // VictoriaMetrics hides the last 30 seconds from Grafana, and numbers that still move cannot be compared.
    let newest = newest_export();
    if newest > 0 {
        check("Grafana sees dizzy's last export", || {
            eventually(
                "Grafana to catch up",
                || (grafana_number(opened, newest_export_query()) ?? 0.0) >= newest,
                patience_for_metrics(),
            )
        });
    }
    let numbers = panel_numbers(opened);
    for metric in numbers.keys() {
        expect(
            `Grafana has a number for ${metric}`,
            numbers[metric] != (),
            `${numbers[metric] ?? "no series in the last hour"}`,
        );
    }
    numbers
}

fn expect_metrics_survive(opened, before) {
    if metrics_stack::replace_pod("dizzy", tool::METRICS_SERVICE, setting("DIZZY_ROLLOUT_TIMEOUT")) == () {
        return;
    }
    // Grafana reaches the new pod a little after it is ready.
    let after = eventually(
        "Grafana to reach the new pod",
        || tolerate(|| panel_numbers(opened)),
        patience_for_metrics(),
    );
    for metric in before.keys() {
        let holds = before[metric] != () && after[metric] == before[metric];
        expect(
            `${metric} survives the pod`,
            holds,
            `${before[metric] ?? "none"} before, ${after[metric] ?? "none"} after`,
        );
    }
}

private fn panel_numbers(opened) {
    let numbers = #{};
    for metric in global::PANEL_METRICS {
        numbers[metric] = grafana_number(opened, `sum(last_over_time(${metric}[1h]))`);
    }
    numbers
}

// `()` if there is no series.
private fn grafana_number(opened, expression) {
    let query = #{
        refId: "A",
        datasource: #{ type: "prometheus", uid: "victoriametrics" },
        expr: expression,
        instant: true,
    };
    let body = #{ queries: [query], from: "now-1h", to: "now" };
    let answer = gateway::fetch(opened, gateway::url("dizzy", "/api/ds/query"), #{ method: "post", json: body });
    if answer.status != 200 {
        throw `Grafana answered ${answer.status}: ${answer.body}`;
    }
    parse_json(answer.body).at("results.A.frames.0.data.values.1.0", ())
}

// In seconds since 1970; 0 if no run has ended in the last hour.
private fn newest_export() {
    let answer = ask_metrics(`/api/v1/query?query=${url_encode(newest_export_query())}&latency_offset=1ms&nocache=1`);
    parse_float(parse_json(answer).at("data.result.0.value.1", "0"))
}

// dizzy counts a run as one iteration, at its end.
private fn newest_export_query() {
    "max(tlast_over_time(dizzy_iterations_total[1h]))"
}

private fn ask_metrics(path) {
    let answer = http(`http://${tool::victoria_metrics().tunnel(tool::METRICS_PORT).address}${path}`);
    if answer.status != 200 {
        throw `VictoriaMetrics answered ${answer.status}: ${answer.body}`;
    }
    answer.body
}

private fn patience_for_metrics() {
    #{ timeout: setting("DIZZY_METRICS_TIMEOUT") }
}
