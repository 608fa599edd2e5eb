// The Placement API as the VPA cases see it: its pods, its VPA and one line of vpa.log.

import "../../lib/control_plane" as control_plane;
import "block" as block;

fn pods() {
    let labels = `app.kubernetes.io/name=placement,pod-template-hash,`
        + `app.kubernetes.io/instance=${control_plane::name()}-placement`;
    objects("Pod", #{ namespace: "openstack", labels: labels })
}

fn deployment() {
    object("Deployment", control_plane::id("placement"))
}

fn rendered_vpa() {
    object("VerticalPodAutoscaler.autoscaling.k8s.io", control_plane::id("placement")).if_served()
}

fn hand_vpa() {
    object("VerticalPodAutoscaler.autoscaling.k8s.io", "openstack/lab-placement-inplace").if_served()
}

// Every CPU value is in millicores, and 0 where there is none.
fn state(vpa) {
    let resource = object("Placement.placement.openstack.c5c3.io", control_plane::id("placement")).if_served();
    let found = vpa.list();
    let advice = found.at("0.status.recommendation.containerRecommendations", []).filter(|one| {
        one.containerName == "placement-api"
    });
    let state = #{
        pods: pods().list().filter(|pod| !pod.has("metadata.deletionTimestamp")).map(|pod| summary(pod)),
        ready: deployment().list().at("0.status.readyReplicas", 0),
        has_vpa: !found.is_empty(),
        floor: millicores(found, "0.spec.resourcePolicy.containerPolicies.0.minAllowed.cpu"),
        target: millicores(advice, "0.target.cpu"),
        lower: millicores(advice, "0.lowerBound.cpu"),
        upper: millicores(advice, "0.upperBound.cpu"),
        vpa_ready: resource.list().at("0.status.conditions", []).filter(|one| one.type == "VPAReady")
            .at("0.reason", ""),
        unready: block::unready([resource, block::control_plane()]),
    };
    let shown = state.pods.map(|pod| `${pod.name} ${pod.uid} ${pod.restarts} ${pod.cpu}m ${pod.running}m ${pod.memory}`)
        .join(", ");
    let line = `pod=[${shown}] ready=${state.ready} target=${if state.target > 0 { `${state.target}m` }} `
        + `vpaready=${state.vpa_ready}`;
    state + #{ line: ([line] + state.unready).join("; ") }
}

// Keeps the VPA, the pods and their events in the run directory.
fn save_evidence(name, vpa) {
    write_file(`${name}.vpa.yaml`, vpa.list().to_yaml());
    write_file(`${name}.pod.yaml`, pods().list().to_yaml());
    let events = objects("Event", #{ namespace: "openstack" }).list().map(|event| {
        let time = event.at("lastTimestamp", event.metadata.creationTimestamp);
        `${time} ${event.at("reason", "")} ${event.at("involvedObject.name", "")}: ${event.at("message", "")}` + "\n"
    });
    events.retain(|line| line.matches("(?i)vpa|evict|resiz|placement"));
    events.sort();
    write_file(`${name}.events`, events.extract(-40).join(""));
}

// Replaces the pods whose requests a VPA has changed.
fn restore_requests() {
    let rendered = deployment().get().at("spec.template.spec.containers.0.resources.requests", #{});
    for pod in pods().list().filter(|pod| pod.at("spec.containers.0.resources.requests", #{}) != rendered) {
        object("Pod", `openstack/${pod.metadata.name}`).delete();
    }
}

private fn summary(pod) {
    #{
        name: pod.metadata.name,
        uid: pod.metadata.uid,
        is_ready: readiness(pod).state == "ready",
        restarts: pod.at("status.containerStatuses.0.restartCount", 0),
        cpu: millicores(pod, "spec.containers.0.resources.requests.cpu"),
        running: millicores(pod, "status.containerStatuses.0.resources.requests.cpu"),
        memory: pod.at("spec.containers.0.resources.requests.memory", "-"),
    }
}

private fn millicores(value, path) {
    (quantity(`${value.at(path, 0)}`) * 1000).round().to_int()
}
