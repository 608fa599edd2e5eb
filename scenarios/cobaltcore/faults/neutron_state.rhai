// What only Neutron's own pods can tell.

import "../lib/lab" as lab;

// `live_ring_rows`, `revisions_behind`, and the `workers`, each with its `pod` and its `pid` there.
fn read() {
    let state = #{ workers: [] };
    for pod in lab::neutron("api").list() {
        let own = pod.exec(["python", "-"], #{ stdin: read_beside("neutron_state.py"), timeout: "1m" }).stdout;
        let own = own.parse_json();
        state += own + #{ workers: state.workers + own.workers.map(|pid| #{ pod: pod, pid: pid }) };
    }
    state
}

// For `eventually`: the hash ring has a live row for each worker, but for so many.
fn ring_lacks(count) {
    let state = read();
    let text = `${state.live_ring_rows} live rows for ${state.workers.len()} workers`;
    if state.live_ring_rows == state.workers.len() - count { ready(text) } else { pending(text) }
}

// Whether a pod of this part has logged a line that matches, since that time of the run.
fn has_logged(part, pattern, since) {
    let running = lab::neutron(part).list().filter(|pod| pod.has("status.containerStatuses.0.state.running"));
    running.some(|pod| pod.logs(#{ since: run_time() - since + seconds(1) }).matches(pattern))
}
