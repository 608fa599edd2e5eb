// What the lab must have before anything is made.

import "../../lib/cloud" as clouds;
import "../../lib/chaos_mesh" as mesh;
import "../../lib/chaos_mesh_proof" as proving;
import "state" as state;

setting("GUEST_IMAGE", "cirros-kvm", "The image of the two servers");
setting("GUEST_FLAVOR", "hvo-smoke-test", "Their flavor");
setting("FAULT_NODE", "", "The node of lab-chaos-0, and so of F1 to F3; by default the first whose nova-compute is up");

// Returns the `cloud`, the ids of the `image` and the `flavor`, the server's `host` and the `peer_host`.
fn run() {
    let cloud = clouds::admin();
    let image = clouds::named(cloud, "image", setting("GUEST_IMAGE"));
    let flavor = clouds::named(cloud, "flavor", setting("GUEST_FLAVOR"));
    let computes = cloud.resources("compute_service", #{ binary: "nova-compute" });
    let hosts = computes.filter(|each| each.state == "up" && each.status == "enabled").map(|each| each.host);
    hosts.sort();
    let planes = objects("ControlPlane.c5c3.io", #{ namespace: "openstack" }).if_served().list()
        .map(|plane| readiness(plane));
    let backend = state::nfs_service(cloud);
    let types = cloud.request("block-storage", "types").at("volume_types", []).map(|each| each.name);
    // What a killed run has left bears its mark, and goes when this run takes the lock.
    let foreign = cloud.resources("server").filter(|each| {
        each.name.starts_with("lab-chaos-") && !`${each.description}`.starts_with("labrig-")
    });

    let checks = proving::checks(1, mesh::inspect()).map(|check| {
        [`Chaos Mesh: ${check.name}`, check.holds, check.detail]
    }) + [
        [
            "the ControlPlane is Ready",
            !planes.is_empty() && planes.all(|it| it.state == "ready"),
            planes.map(|it| it.reason).join("; "),
        ],
        [
            "the image and the flavor exist",
            image != () && flavor != (),
            `${setting("GUEST_IMAGE")}, ${setting("GUEST_FLAVOR")}`,
        ],
        ["the backend nfs1 is up", backend == "up", backend],
        ["the volume type nfs exists", "nfs" in types, `types: ${types.join(", ")}`],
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
    #{ cloud: cloud, image: image.id, flavor: flavor.id, host: host, peer_host: hosts.find(|other| other != host) }
}
