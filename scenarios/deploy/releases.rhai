// Applying Flux's objects, and waiting for what they install.

import "settings" as settings;
import "converge" as converge;

// Applies, and gives what had failed before this run one more try: Flux would not retry a Stalled
// release at all, and a failed fetch only after its interval.
fn apply_and_retry(rendered) {
    let active = rendered.filter(|item| ".toolkit.fluxcd.io/" in item.apiVersion && !item.at("spec.suspend", false));
    let stuck = active.list().filter(|live| is_stuck(live));
    rendered.apply(settings::within("WEBHOOK_TIMEOUT"));
    if !stuck.is_empty() {
        let request = force(stuck);
        // Until Flux has taken the request, any wait would end on the old failure.
        stuck.wait_until("Flux has taken the retry", |live| {
            readiness(live).state != "failed" || live.status.lastHandledReconcileAt == request
        }, timeout());
    }
}

// Asks Flux to reconcile now, changed or not, with the failure counts reset. Returns the request's token.
fn force(selection) {
    let request = now();
    selection.annotate(#{
        "reconcile.fluxcd.io/requestedAt": request,
        "reconcile.fluxcd.io/forceAt": request,
        "reconcile.fluxcd.io/resetAt": request,
    });
    request
}

// Waits for the releases among these objects, apart from suspended ones.
fn wait_for(rendered) {
    let running = (rendered.only("HelmRelease") + rendered.only("Kustomization")).filter(|item| !item.at("spec.suspend", false));
    if !running.is_empty() {
        running.wait_ready(timeout());
    }
}

// Waits for a release of the base, if it has one of that name.
fn wait_in_base(name) {
    wait_for(result("render").base.filter(|item| item.metadata.name == name));
}

// Applies an opt-in overlay. A Namespace that the base has too gets a second field manager, since
// under one the two manifests would undo each other on every run.
fn apply_opt_in(name) {
    let render = result("render");
    let rendered = converge::without_idle_namespaces(render[name]);
    for namespace in rendered.only("Namespace") {
        if !render.base.only("Namespace", namespace.metadata.name).is_empty() {
            namespace.apply(#{ field_manager: `labrig-${name}` });
            rendered = rendered.without("Namespace", namespace.metadata.name);
        }
    }
    apply_and_retry(rendered);
}

// Waits for an opt-in's own workloads, and then for its releases.
fn wait_for_opt_in(name) {
    let rendered = result("render")[name];
    let workloads = rendered.only("Deployment") + rendered.only("DaemonSet") + rendered.only("StatefulSet");
    if !workloads.is_empty() {
        workloads.wait_rollout(settings::within("POD_TIMEOUT"));
    }
    wait_for(rendered);
}

private fn is_stuck(live) {
    let fetch_failed = live.kind.ends_with("Repository")
        && live.at("status.conditions", []).some(|condition| condition.type == "Ready" && condition.status == "False");
    fetch_failed || readiness(live).state == "failed"
}

// Prometheus's images slow every other pull down.
private fn timeout() {
    let given = setting("HELMRELEASE_TIMEOUT");
    #{ timeout: if setting("WITH_PROMETHEUS") && given < minutes(20) { minutes(20) } else { given } }
}
