// What the lab must have before anything is made.

import "../../lib/cloud" as clouds;
import "../../lib/chaos_mesh" as mesh;
import "../../lib/chaos_mesh_proof" as proving;
import "../../lib/lab" as lab;
import "../../lib/probing_servers";
import "state" as state;

setting("FAULT_NODE", "", "The node of lab-chaos-0, and so of F1 to F3; by default the first whose nova-compute is up");

// Returns the `cloud`, and the `hosts` of the server and its peer.
fn run() {
    let cloud = clouds::admin();
    let image = clouds::named(cloud, "image", setting("GUEST_IMAGE"));
    let flavor = clouds::named(cloud, "flavor", setting("GUEST_FLAVOR"));
    let computes = cloud.resources("compute_service", #{ binary: "nova-compute" });
    let hosts = computes.filter(|each| each.state == "up" && each.status == "enabled").map(|each| each.host);
    hosts.sort();
    let planes = objects("ControlPlane.c5c3.io", #{ namespace: "openstack" }).if_served().list()
        .map(|plane| readiness(plane));
    // What a killed run has left bears its mark, and goes when this run takes the lock.
    let foreign = cloud.resources("server").filter(|each| {
        each.name.starts_with("lab-chaos-") && !`${each.description}`.starts_with("labrig-")
    });

    let checks = of_chaos_mesh() + of_nfs(cloud) + [
        [
            "the ControlPlane is Ready",
            (lab::is_sandbox() || !planes.is_empty()) && planes.all(|it| it.state == "ready"),
            planes.map(|it| it.reason).join("; "),
        ],
        [
            "the image and the flavor exist",
            image != () && flavor != (),
            `${setting("GUEST_IMAGE")}, ${setting("GUEST_FLAVOR")}`,
        ],
        ["two computes are up", hosts.len() >= 2, hosts.join(", ")],
        ["no server is named lab-chaos-*", foreign.is_empty(), foreign.map(|each| each.name).join(", ")],
    ];
    let unmet = checks.filter(|check| !expect(`preflight: ${check[0]}`, check[1], check[2]));
    if !unmet.is_empty() {
        fail(`the lab fails ${unmet.len()} of the preflight's checks, so no fault runs`);
    }
    let host = if is_set("FAULT_NODE") { setting("FAULT_NODE") } else { hosts[0] };
    if host !in hosts {
        refuse(`FAULT_NODE is ${host}, but nova-compute is up only on ${hosts.join(", ")}`);
    }
    #{ cloud: cloud, hosts: [host, hosts.find(|other| other != host)] }
}

private fn of_chaos_mesh() {
    let checks = if setting("FAULT_INJECTOR") == "direct" { [] } else { proving::checks(1, mesh::inspect()) };
    checks.map(|check| [`Chaos Mesh: ${check.name}`, check.holds, check.detail])
}

private fn of_nfs(cloud) {
    if !setting("LAB_FAULTS_NFS") {
        return [];
    }
    let backend = state::nfs_service(cloud);
    let types = cloud.request("block-storage", "types").at("volume_types", []).map(|each| each.name);
    [
        ["the backend nfs1 is up", backend == "up", backend],
        ["the volume type nfs exists", "nfs" in types, `types: ${types.join(", ")}`],
    ]
}
