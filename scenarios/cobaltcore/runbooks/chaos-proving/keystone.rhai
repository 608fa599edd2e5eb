// Steps 2 to 4: the experiments on Keystone's API pods.

import "../../lib/gateway" as gateway;
import "../../lib/chaos_mesh" as mesh;
import "steps" as steps;

setting("PROVING_READY_TIMEOUT", seconds(300), "For Keystone's pods to be Ready after the kill");
setting("PROVING_DELAY", millis(300), "The delay on Keystone's pods");
setting(
    "PROVING_MIN_SLOWDOWN",
    millis(200),
    "A delayed request takes at least this much longer than the baseline's slowest",
);
setting("PROVING_MAX_RESIDUE", millis(100), "After the release a request takes less than this much longer");
setting("PROVING_RELEASE_TIMEOUT", seconds(120), "For the NetworkChaos to be deleted");

fn labels() {
    #{ "app.kubernetes.io/name": "keystone", "app.kubernetes.io/component": "api" }
}

fn delay_spec() {
    #{ action: "delay", delay: #{ latency: `${setting("PROVING_DELAY").millis}ms` } }
}

// Five requests through the Gateway, each on a new connection.
fn time_requests() {
    let entrance = gateway::open(0);
    let requests = [];
    for count in 0..5 {
        let began = run_time();
        let answer = tolerate(|| `${gateway::fetch(entrance, gateway::url("keystone", "/v3"), #{}).status}`, |error| {
            error.message
        });
        requests.push(#{ ms: (run_time() - began).millis, answer: answer });
    }
    requests
}

fn kill() {
    under_fault("keystone-kill", 3, || {
        let before = api_pods().list();
        if before.is_empty() {
            fail("no Keystone API pod runs in the namespace openstack");
        }
        let experiment = inject(chaos_mesh(before[0], "PodChaos", #{ action: "pod-kill" }));
        let replacement = mesh::await_replacement(api_pods(), before, setting("PROVING_READY_TIMEOUT"));
        #{
            replacement: replacement,
            deletion: mesh::time_deletion(setting("CHAOS_DELETE_TIMEOUT"), || experiment.lift()),
        }
    })
}

fn delay(baseline) {
    under_fault("keystone-delay", 4, || {
        await_service();
        let experiment = inject(chaos_mesh(api_pods(), "NetworkChaos", delay_spec()));
        let delayed = time_requests();
        let deletion = mesh::time_deletion(setting("PROVING_RELEASE_TIMEOUT"), || experiment.lift());
        #{
            baseline: baseline,
            delayed: delayed,
            deletion: deletion,
            released: time_requests(),
            min_slowdown_ms: setting("PROVING_MIN_SLOWDOWN").millis,
            max_residue_ms: setting("PROVING_MAX_RESIDUE").millis,
        }
    })
}

private fn api_pods() {
    objects("Pod", #{ namespace: "openstack", labels: labels() })
}

// The Gateway learns of the pod from step 3 a moment after it is Ready.
private fn await_service() {
    let entrance = gateway::open(0);
    retry(|| {
        let status = gateway::fetch(entrance, gateway::url("keystone", "/v3"), #{}).status;
        if status != 200 {
            throw `Keystone answers ${status} before the delay`;
        }
    }, #{ attempts: 30 });
}

private fn under_fault(name, step, act) {
    let pods = signal("Keystone API pods", || {
        let serving = api_pods().list().filter(|pod| readiness(pod).state == "ready").map(|pod| pod.metadata.name);
        if serving.is_empty() { pending("none is Ready") } else { ready(serving.join(", ")) }
    });
    steps::conduct_step(name, step, [pods], act)
}
