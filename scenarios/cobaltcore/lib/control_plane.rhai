// The ControlPlane's name. The names of its parts, and the defaults of all settings that hold it, follow from here.

setting("CONTROLPLANE_NAME", "controlplane", "The name of the ControlPlane", #{
    pattern: "[a-z0-9]([a-z0-9.-]*[a-z0-9])?",
});

fn name() {
    setting("CONTROLPLANE_NAME")
}

// As `object` takes it.
fn id() {
    `openstack/${setting("CONTROLPLANE_NAME")}`
}

// Likewise, for an object that its operator makes, such as `keystone`.
fn id(suffix) {
    `openstack/${setting("CONTROLPLANE_NAME")}-${suffix}`
}

// The pods of each have the label `app.kubernetes.io/name=<name>` and a container port named `metrics`.
fn operators() {
    let services = [
        "c5c3", "keystone", "horizon", "glance", "placement", "barbican", "ovn", "neutron", "cinder", "nova",
    ];
    services.map(|service| #{ name: `${service}-operator`, namespace: `${service}-system` })
}
