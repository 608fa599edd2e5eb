// An opt-in block on the live ControlPlane, at `spec.sizing.COMPONENT.api.FIELD`.
// An annotation comes and goes with it, by which a later run tells a killed run's block from the user's own.

import "../../lib/control_plane" as control_plane;

fn vertical() {
    #{ component: "placement", field: "verticalAutoscaling" }
}

fn horizontal() {
    #{ component: "keystone", field: "autoscaling" }
}

fn control_plane() {
    object("ControlPlane.c5c3.io", control_plane::id()).if_served()
}

// Returns the ControlPlane.
fn refuse_if_foreign(block) {
    let live = control_plane().get();
    if live.has(path(block)) && !is_ours(block, live) {
        refuse(`the ControlPlane sets ${path(block)}, which this run would replace and remove`);
    }
    live
}

// Takes the lab's lock, and removes what a killed run left.
fn claim(block) {
    control_plane().patch(removal(block, refuse_if_foreign(block)));
}

// Returns why the API server did not take it, or "".
fn put(block, value) {
    tolerate(|| {
        control_plane().patch(change(block, keyed(block.component, #{ api: keyed(block.field, value) }), "set"));
        ""
    }, |error| error.message)
}

fn remove(block) {
    let live = control_plane().get();
    if is_ours(block, live) {
        control_plane().patch(removal(block, live));
    }
}

// Why each of these objects is not ready.
fn unready(selections) {
    let reasons = selections.map(|selection| {
        let found = selection.list();
        let status = if found.is_empty() {
            #{ state: "pending", reason: "it is not there" }
        } else {
            readiness(found[0])
        };
        if status.state == "ready" { "" } else { `${selection}: ${status.reason}` }
    });
    reasons.filter(|reason| reason != "")
}

// The parents that held nothing else go too.
private fn removal(block, live) {
    if !live.has(path(block)) {
        return #{ metadata: #{ annotations: keyed(mark(block), ()) } };
    }
    let component = live.spec.sizing[block.component];
    let api = if component.api.len() > 1 { keyed(block.field, ()) };
    change(block, keyed(block.component, if api != () || component.len() > 1 { #{ api: api } }), ())
}

private fn change(block, sizing, marked) {
    #{ metadata: #{ annotations: keyed(mark(block), marked) }, spec: #{ sizing: sizing } }
}

private fn is_ours(block, live) {
    live.has(`metadata.annotations.${mark(block)}`)
}

private fn mark(block) {
    `labrig.dev/${block.component}-autoscaling`
}

private fn path(block) {
    `spec.sizing.${block.component}.api.${block.field}`
}

private fn keyed(key, value) {
    let map = #{};
    map[key] = value;
    map
}
