// Replacing the Prometheus pod: the metrics stay, and the new pod fits its memory.

import "../../lib/metrics_stack" as metrics_stack;
import "api" as api;

fn expect_survival() {
    let name = "prometheus-kube-prometheus-stack-prometheus";
    let prometheus = api::open();
    let noted = api::time(prometheus);
    // The old pod takes its history along.
    expect_not_oom_killed("old", object("Pod", `monitoring/${name}-0`).get());
    let pod = metrics_stack::replace_pod("monitoring", name, setting("PROMETHEUS_ROLLOUT_TIMEOUT"));
    if pod == () {
        return;
    }
    let up = api::series(prometheus, "up", noted);
    expect(
        "the new pod has `up` at the noted time",
        up.count > 0,
        `${up.count} series at ${noted} ${up.error}`.trimmed(),
    );

    let used = memory_of(pod);
    judge_pod(object("Pod", `monitoring/${name}-0`).get(), used);
}

// `used` is the bytes that the container `prometheus` uses, or `()`.
fn judge_pod(pod, used) {
    let statuses = pod.at("status.containerStatuses", []);
    let restarts = statuses.map(|status| `${status.name} ${status.restartCount}`).join(", ");
    expect("no container of the new pod has restarted", !statuses.is_empty() && statuses.all(|status| {
        status.restartCount == 0
    }), restarts);
    expect_not_oom_killed("new", pod);

    let name = "Prometheus's memory is within its request";
    if used == () {
        return undecided(
            name,
            `the metrics API has no reading of the pod within ${setting("PROMETHEUS_SAMPLE_TIMEOUT")}`,
        );
    }
    let request = server_among(pod.spec.containers).at("resources.requests.memory", "0");
    let fits = used <= quantity(request);
    let advice = if fits { "" } else { `; raise it to ${(used / quantity("256Mi")).ceiling().to_int() * 256}Mi in `
        + `the overlay` };
    expect(name, fits, `it uses ${mebibytes(used)}Mi, and the request is ${request}${advice}`);
}

private fn expect_not_oom_killed(which, pod) {
    let status = server_among(pod.at("status.containerStatuses", []));
    let was_killed = ["state", "lastState"].some(|state| status.at(`${state}.terminated.reason`, "") == "OOMKilled");
    let limit = server_among(pod.spec.containers).at("resources.limits.memory", "0");
    let advice = if was_killed { `double its memory limit from ${limit} to ${mebibytes(2 * quantity(limit))}Mi in `
        + `the overlay` };
    expect(`Prometheus was not OOMKilled in the ${which} pod`, !was_killed, advice);
}

// The successor has its predecessor's name, so a reading counts only if it is younger than the pod.
private fn memory_of(pod) {
    let readings = object("PodMetrics.metrics.k8s.io", `monitoring/${pod.metadata.name}`).if_served();
    tolerate(|| {
        eventually("a memory reading of the new pod", || {
            let reading = readings.list().find(|reading| {
                epoch(reading.timestamp) > epoch(pod.metadata.creationTimestamp)
            });
            let memory = server_among(reading.at("containers", [])).at("usage.memory", "");
            if memory != "" { quantity(memory) }
        }, #{ timeout: setting("PROMETHEUS_SAMPLE_TIMEOUT") })
    }, |error| warn(error))
}

private fn server_among(containers) {
    containers.find(|container| container.name == "prometheus") ?? #{}
}

private fn mebibytes(bytes) {
    (bytes / quantity("1Mi")).ceiling().to_int()
}
