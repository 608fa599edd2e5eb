// An opt-in block on the live ControlPlane, at `spec.sizing.COMPONENT.api.FIELD`.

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

// Takes the lab's lock, which removes what a killed run has left.
fn refuse_foreign() {
    remove();
    let live = control_plane().get();
    for block in [vertical(), horizontal()] {
        let path = `spec.sizing.${block.component}.api.${block.field}`;
        if live.has(path) {
            refuse(`the ControlPlane sets ${path}, which this run would replace and remove`);
        }
    }
}

// Returns why the API server did not take it, or "". Parents that are absent come and go with it.
fn put(block, value) {
    let live = control_plane().get();
    let path = ["spec", "sizing", block.component, "api", block.field];
    while !live.has(path.extract(0, path.len() - 1).join(".")) {
        let parent = #{};
        parent[path.pop()] = value;
        value = parent;
    }
    tolerate(|| {
        control_plane().temporary_field("/" + path.join("/"), value);
        ""
    }, |error| error.message)
}

fn remove() {
    control_plane().revert();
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
