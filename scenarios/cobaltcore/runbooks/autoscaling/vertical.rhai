// The steps of the VPA part. A case returns its `row` of the result table, and `stop`, a reason to skip the later ones.

import "../../lib/control_plane" as control_plane;
import "block" as block;
import "placement" as placement;
import "timeline" as timeline;
import "judgement" as judgement;

fn baseline() {
    if placement::hand_vpa().exists() {
        refuse(`${placement::hand_vpa()} exists already, and this run would replace and remove it`);
    }
    defer(|| restore(), #{ timeout: setting("VPA_READY_TIMEOUT") + minutes(5) });
    restore();
    let log = timeline::start("vpa.log", setting("VPA_INTERVAL"));
    let request = (quantity(setting("PLACEMENT_CPU")) * 1000).round().to_int();
    let name = `baseline: one ready Placement pod requests ${request}m`;
    let seen = gate(log, placement::rendered_vpa(), name, "CONTROLPLANE_READY_TIMEOUT", |state| {
        is_settled(state) && state.pods.len() == 1 && state.pods[0].cpu == request
    });
    #{ log: log, request: request, stop: if seen.passed { "" } else { "the baseline did not hold" } }
}

fn run(trial, earlier) {
    let baseline = result("baseline");
    let log = baseline.log;
    for outcome in [baseline] + earlier.map(|name| result(name)) {
        if outcome != () && outcome.stop != "" {
            return not_run(trial, outcome.stop, "");
        }
    }
    let is_by_hand = trial.mode == "InPlaceOrRecreate";
    let vpa = if is_by_hand { placement::hand_vpa() } else { placement::rendered_vpa() };
    let reason = if is_by_hand { "VPANotRequired" } else { "VPAReady" };
    let first = placement::state(vpa);

    timeline::note(log, `${trial.name} applied`);
    if is_by_hand {
        block::remove();
    } else {
        let refusal = block::put(
            block::vertical(),
            #{ updateMode: trial.mode, minReplicas: trial.min_replicas } + limits(trial),
        );
        if refusal != "" {
            return not_run(trial, `the patch was refused: ${refusal}`, "");
        }
    }
    let followed = operator_follows(log, trial.name, !is_by_hand);
    if is_by_hand {
        if followed.samples[-1].has_vpa {
            return not_run(trial, "the operator's VPA is still there", "");
        }
        let refusal = apply_by_hand(trial);
        if refusal != "" {
            return not_run(trial, `the VPA was refused: ${refusal}`, "");
        }
    }

    let targeted = gate(log, vpa, `${trial.name}: the target reaches ${trial.floor}m`, "VPA_TARGET_TIMEOUT", |state| {
        state.floor == trial.floor && state.target >= trial.floor
    });
    if !targeted.passed {
        placement::save_evidence(trial.name, vpa);
        return not_run(trial, `no target of ${trial.floor}m`, if trial.name == "V1" { "V1 got no target" } else { "" });
    }
    let held = timeline::watch(log, `the end of ${trial.name}'s hold`, setting("VPA_HOLD"), || placement::state(vpa));
    placement::save_evidence(trial.name, vpa);
    let replaced = if trial.deletes_pod { recreate(log, vpa, trial.name) } else { #{ samples: [], successor: () } };
    let settled = settle(log, vpa, trial.name);

    let row = judgement::judge(trial, #{
        first: first,
        held: held,
        successor: replaced.successor,
        samples: [followed.samples[-1]] + targeted.samples + held + replaced.samples + settled.samples,
        reason: reason,
        request: baseline.request,
    });
    #{ row: row, stop: if settled.passed { "" } else { `the ControlPlane was not Ready after ${trial.name}` } }
}

fn finish(names) {
    let baseline = result("baseline");
    judgement::publish(names.map(|name| result(name)).filter(|outcome| outcome != ()).map(|outcome| outcome.row));

    block::remove();
    placement::hand_vpa().delete(#{ timeout: minutes(1) });
    operator_follows(baseline.log, "end", false);
    let successor = recreate(baseline.log, placement::rendered_vpa(), "end").successor;
    let request = successor.at("cpu", ());
    let detail = if request == () { "there is no new pod" } else { `it requests ${request}m` };
    expect(`end: the next pod requests ${baseline.request}m again`, request == baseline.request, detail);
    settle(baseline.log, placement::rendered_vpa(), "end");
}

private fn restore() {
    block::remove();
    placement::hand_vpa().delete(#{ timeout: minutes(1) });
    placement::rendered_vpa().wait_gone(#{ timeout: setting("VPA_READY_TIMEOUT") });
    placement::restore_requests();
}

private fn limits(trial) {
    #{ minAllowed: #{ cpu: `${trial.floor}m` }, maxAllowed: #{ cpu: "200m" } }
}

// The VPA that the operator would render, without its labels, so that the operator's prune leaves it alone.
// Returns why the API server did not take it, or "".
private fn apply_by_hand(trial) {
    let policy = #{ containerName: "*", controlledValues: "RequestsOnly", controlledResources: ["cpu", "memory"] }
        + limits(trial);
    let spec = #{
        targetRef: #{ apiVersion: "apps/v1", kind: "Deployment", name: `${control_plane::name()}-placement` },
        updatePolicy: #{ updateMode: trial.mode }.merged(#{ minReplicas: trial.min_replicas }),
        resourcePolicy: #{ containerPolicies: [policy] },
    };
    let metadata = #{ namespace: "openstack", name: "lab-placement-inplace" };
    tolerate(|| {
        if placement::hand_vpa().exists() {
            placement::hand_vpa().patch(#{ spec: spec });
        } else {
            temporary(
                #{ apiVersion: "autoscaling.k8s.io/v1", kind: "VerticalPodAutoscaler", metadata: metadata, spec: spec }
            );
        }
        ""
    }, |error| error.message)
}

private fn operator_follows(log, name, is_set) {
    let reason = if is_set { "VPAReady" } else { "VPANotRequired" };
    let what = `${name}: Placement reports ${reason}, ${if is_set { "with" } else { "without" }} the operator's VPA`;
    gate(log, placement::rendered_vpa(), what, "VPA_READY_TIMEOUT", |state| {
        state.vpa_ready == reason && state.has_vpa == is_set
    })
}

private fn recreate(log, vpa, name) {
    let old = placement::pods().list().map(|pod| pod.metadata.uid);
    timeline::note(log, `${name}: the pod is deleted`);
    placement::pods().delete(#{ wait: false });
    let seen = gate(log, vpa, `${name}: the deleted pod has a ready successor`, "VPA_SUCCESSOR_TIMEOUT", |state| {
        state.pods.len() == 1 && state.pods[0].is_ready && state.pods[0].uid !in old
    });
    #{ samples: seen.samples, successor: if seen.passed { seen.samples[-1].pods[0] } }
}

private fn settle(log, vpa, name) {
    gate(log, vpa, `${name}: Placement and the ControlPlane are Ready`, "CONTROLPLANE_READY_TIMEOUT", |state| {
        is_settled(state)
    })
}

private fn is_settled(state) {
    state.unready.is_empty() && state.ready > 0
}

private fn gate(log, vpa, name, bound, holds) {
    timeline::gate(log, name, setting(bound), || placement::state(vpa), holds)
}

private fn not_run(trial, reason, stop) {
    undecided(`${trial.name} is run`, reason);
    #{ row: judgement::row_not_run(trial, reason), stop: stop }
}
