// What must not be left at the end of a soak. Each check runs where the lab has what it looks at.

import "../cloud";
import "../lab" as lab;
import "audits" as audits;

// Returns what `audit` compares with.
fn prepare(control_plane) {
    audits::prepare_ovn_sync(control_plane.name, control_plane.namespace);
    let secret = admin_secret(control_plane);
    let cloud = if object("Secret", secret).exists() { openstack(#{ secret: secret }) };
    #{ cloud: cloud, resources: if cloud != () { resources_in(cloud) }, namespaces: metadata_namespaces() }
}

fn audit(control_plane, before) {
    let cloud = before.cloud;
    if cloud != () {
        expect_no_new("no leaked OpenStack resource", before.resources, || resources_in(cloud));
        audits::stuck_resources(cloud);
        audits::placement_audit(control_plane.name, control_plane.namespace);
    } else if has_openstack(control_plane) {
        for name in ["no leaked OpenStack resource", "stuck-resources", "placement-audit"] {
            undecided(
                name,
                `there was no Secret ${admin_secret(control_plane)}: name the ControlPlane, or set CLOUD_SECRET`,
            );
        }
    }
    if before.namespaces != () {
        expect_no_new("no leaked ovnmeta namespace", before.namespaces, || metadata_namespaces());
    }
    if object("Neutron.neutron.openstack.c5c3.io", `${control_plane.namespace}/${control_plane.name}-neutron`)
        .if_served().exists() {
        audits::ovn_db_sync(control_plane.name, control_plane.namespace);
    }
}

private fn admin_secret(control_plane) {
    if is_set("CLOUD_SECRET") {
        setting("CLOUD_SECRET")
    } else {
        `${control_plane.namespace}/${control_plane.name}-admin-password-cloud`
    }
}

// The user has said so, or the cluster does.
private fn has_openstack(control_plane) {
    is_set("CLOUD_SECRET") || control_plane.name != "controlplane"
        || objects("ControlPlane.c5c3.io", #{ namespace: "*" }).if_served().exists()
}

// What was deleted last may take a moment to go.
private fn expect_no_new(check, before, inventory) {
    let new_items = || {
        let now = inventory.call();
        if now != () { now.filter(|item| item !in before) }
    };
    let leaked = settled(check, new_items, |items| items == [], #{
        timeout: setting("SOAK_PATIENCE"),
        pause: seconds(2),
    });
    if leaked == () {
        return undecided(check, "nothing is ready to be asked");
    }
    expect(
        check,
        leaked.is_empty(),
        if leaked.is_empty() { `${before.len()} at the start, and none new` } else { leaked.join("; ") },
    );
}

private fn resources_in(cloud) {
    let found = [];
    let volumes = if cloud.has_service("block-storage") { ["volume"] } else { [] };
    for kind in ["server", "network", "subnet", "port"] + volumes {
        let filter = if kind in ["server", "volume"] { #{ all_tenants: 1 } } else { #{} };
        found += cloud.resources(kind, filter).map(|item| `the ${kind} ${item.id}`);
    }
    found
}

// `()` on a lab without metadata agents.
private fn metadata_namespaces() {
    let agents = lab::agent_on(()).list().filter(|pod| readiness(pod).state == "ready");
    let found = [];
    for agent in agents {
        found += lab::metadata_networks(agent).map(|name| `${name} on ${agent.spec.nodeName}`);
    }
    if !agents.is_empty() { found }
}
