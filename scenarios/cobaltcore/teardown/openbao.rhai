// OpenBao is sealed after every restart, and the finalizers of External Secrets need it open.

import "../lib/openbao_api" as api;
import "../lib/stack" as stack;
import "ours" as ours;
import "removal" as removal;

fn unseal_if_needed() {
    let keys = stack::openbao_keys();
    let was_initialized = object("Secret", `${keys.namespace}/${keys.name}`).exists();
    if !was_initialized || ours::in_groups(["external-secrets.io"]).is_empty() {
        return;
    }
    let servers = objects("Pod", #{ namespace: keys.namespace, labels: "app.kubernetes.io/name=openbao" });
    let unready = servers.list().filter(|pod| readiness(pod).state != "ready");
    let unsealed = parallel_map(unready, |pod| unseal_pod(pod, keys));
    // A Raft member is ready only with a quorum, so all are unsealed before any is awaited.
    let awaited = unsealed.filter(|pod| pod != ());
    if !awaited.is_empty() {
        awaited.wait_ready(removal::patience());
    }
}

// Returns the pod if it was sealed.
private fn unseal_pod(pod, keys) {
    let running = tolerate(|| pod.wait_field("status.phase", "Running", #{ timeout: minutes(1) }), |error| {
        warn(`going on without OpenBao: ${error.message}`)
    });
    if type_of(running) == "()" {
        return;
    }
    let server = api::reach(keys.namespace, pod);
    let status = server.seal_status();
    if status.initialized && status.sealed {
        log(`Unsealing ${pod.metadata.name}...`);
        server.unseal(keys);
        return pod;
    }
}
