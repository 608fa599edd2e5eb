// The NovaCompute pool, and when its pods can be trusted with a request.

import "lib/bounds" as bounds;

setting("POOL_CONFIG_TIMEOUT", minutes(5), "Each wait for the operator to render the pool's spec");
setting("POOL_ROLLOUT_TIMEOUT", minutes(15), "Each wait for the pool's pods");
setting("COMPUTE_REPORT_TIMEOUT", minutes(5), "Each wait for a new nova-compute to report to Nova");

fn resource() {
    object("NovaCompute", "openstack/lab")
}

fn daemon_set() {
    object("DaemonSet", "openstack/lab-nova-compute")
}

fn compute_pods(node) {
    objects("Pod", #{
        namespace: "openstack",
        labels: "app.kubernetes.io/instance=lab,app.kubernetes.io/component=nova-compute",
        node: node,
    })
}

fn file(node) {
    compute_pods(node).exec(
        ["cat", "/etc/nova/compute-pool.conf.d/compute-pool.conf"],
        #{ container: "nova-compute", timeout: "1m" },
    ).stdout
}

fn wait_seen(when) {
    bounds::holds(`${when}: the operator renders the spec`, "POOL_CONFIG_TIMEOUT", |within| {
        resource().wait_condition("ConfigReady", within)
    });
}

fn wait_pool(when) {
    wait_seen(when);
    bounds::holds(`${when}: the pool rolls out`, "POOL_ROLLOUT_TIMEOUT", |within| {
        resource().wait_condition("DaemonSetReady", within);
        daemon_set().wait_rollout(within)
    });
}

// Until a pod with the current spec has reported, a hard reboot keeps the old CPU or is lost. The first change of the
// service's time may be a late report of the old process, so it takes two while one container runs.
fn wait_compute(when, cloud, node) {
    bounds::holds(`${when}: nova-compute on ${node} takes requests`, "COMPUTE_REPORT_TIMEOUT", |within| {
        let seen = #{ container: (), times: [] };
        eventually(`two reports of nova-compute on ${node}`, || {
            seen = followed(seen, current_container(node), reported_at(cloud, node));
            if seen.container == () {
                return pending("no pod runs with the current ConfigMap");
            }
            if seen.times.len() < 3 { pending(`it reported at ${seen.times}`) } else { true }
        }, within + #{ pause: seconds(2) });
    });
}

// The distinct report times since the container last changed.
fn followed(seen, container, time) {
    if container == () || time == () {
        #{ container: (), times: [] }
    } else if container != seen.container {
        #{ container: container, times: [time] }
    } else {
        #{ container: container, times: if time in seen.times { seen.times } else { seen.times + [time] } }
    }
}

// The running container, if its pod mounts the ConfigMap of the current spec. The condition's last word names that.
private fn current_container(node) {
    let pool = resource().get();
    let generation = pool.metadata.generation;
    let rendered = pool.at("status.conditions", []).filter(|each| {
        each.type == "ConfigReady" && each.status == "True" && each.at("observedGeneration", 0) == generation
    });
    let running = compute_pods(node).list();
    if rendered.is_empty() || running.len() != 1 || running[0].has("metadata.deletionTimestamp") {
        return;
    }
    let pod = running[0];
    let mounted = pod.at("spec.volumes", []).filter(|each| each.name == "pool-config").at("0.configMap.name", "");
    let started = pod.at("status.containerStatuses", []).filter(|each| each.name == "nova-compute")
        .at("0.state.running.startedAt", "");
    if started != "" && mounted != "" && mounted == rendered[0].message.split()
        .get(-1) { `${pod.metadata.uid} ${started}` }
}

private fn reported_at(cloud, node) {
    cloud.resources("compute_service", #{ binary: "nova-compute", host: node }).at("0.updated_at", ())
}
