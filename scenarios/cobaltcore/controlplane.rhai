// Quick start, Part 1: applies the lab's ControlPlane, onboards its database tenant, and logs in through the Gateway.
// Needs `labrig up` on the lab with WITH_CONTROLPLANE and WITH_CEPH.

import "lib/control_plane" as control_plane;
import "lib/block_storage" as block_storage;
import "lib/bounds" as bounds;
import "lib/cloud" as clouds;
import "lib/database_tenant" as database_tenant;
import "lib/gateway" as gateway;
import "lib/openbao_api" as openbao_api;
import "lib/quick_start" as quick_start;

setting("OPENBAO_NAMESPACE", "shared-services", "The namespace of OpenBao");
setting("BAO_TOKEN", "", "The token for the tenant's onboarding, in place of the stored root token", #{ secret: true });
setting("OVN_TIMEOUT", minutes(10), "The wait for the OVNCentral");
setting("MARIADB_TIMEOUT", minutes(10), "Each wait for MariaDB: to exist, and to be Ready");
setting("CONTROLPLANE_TIMEOUT", minutes(30), "The wait for the ControlPlane");
setting(
    "GATEWAY_CERTIFICATES",
    0,
    "How many certificates the Gateway has; 0 takes as many as its listeners name",
    #{ min: 0 },
);

let order = ["apply", "tenant", "ready", "verify"];

quick_start::step(order, "apply", "Step 4: the OVN central, "
    + "and the ControlPlane with this lab's host names and networks", || {
    if !serves("ControlPlane.c5c3.io") {
        refuse("this cluster has no ControlPlane operator: deploy it with WITH_CONTROLPLANE=true and WITH_CEPH=true");
    }
    // The plain overlay would take the backend of Part 3 away from under its volumes.
    let backends = quick_start::control_plane().list().at("0.spec.services.cinder.backends", []);
    quick_start::for_this_shoot(
        if backends.some(|each| each.name == "nfs1") { "controlplane-nfs" } else { "controlplane" }
    ).apply();
    bounds::holds("the OVN central is Ready", "OVN_TIMEOUT", |within| {
        object("OVNCentral.ovn.openstack.c5c3.io", control_plane::id("ovn")).if_served().wait_ready(within)
    });
});

quick_start::step(order, "tenant", "Step 5: onboard the database tenant in OpenBao", || {
    let database = object("MariaDB.k8s.mariadb.com", "openstack/openstack-db").if_served();
    bounds::holds("MariaDB exists", "MARIADB_TIMEOUT", |within| database.wait_exists(within));
    bounds::holds("MariaDB is Ready", "MARIADB_TIMEOUT", |within| database.wait_ready(within));
    database_tenant::onboard(openbao_session(), "openstack", control_plane::name(), #{
        timeout: setting("MARIADB_TIMEOUT"),
    });
});

quick_start::step(order, "ready", "Step 6: the ControlPlane is Ready", || {
    bounds::holds("the ControlPlane is Ready", "CONTROLPLANE_TIMEOUT", |within| {
        quick_start::control_plane().wait_ready(within)
    });
});

quick_start::step(order, "verify", "Step 7: write gateway-ca.pem, log in through the Gateway, "
    + "and look at Cinder and Nova", || {
    let entrance = gateway::open(0);
    log(`the Gateway's certificates: ${write_file("gateway-ca.pem", entrance.ca, #{ credential: true })}`);
    let wanted = if setting("GATEWAY_CERTIFICATES") > 0 { setting("GATEWAY_CERTIFICATES") } else { entrance.named };
    expect(
        "each host name has a certificate",
        entrance.certificates == wanted,
        `${entrance.certificates} of ${wanted}`,
    );
    let types = gateway::token(entrance).catalog.map(|service| service.type);
    let is_whole = ["identity", "image", "placement", "network", "compute"].all(|each| each in types)
        && ("block-storage" in types || "volumev3" in types);
    expect("the admin's catalogue has the services", is_whole, types.join(", "));

    let cloud = clouds::admin();
    block_storage::expect_backend(cloud, "ceph1");
    // Only until Part 2 has run.
    if !objects("NovaCompute.nova.openstack.c5c3.io", #{ namespace: "openstack" }).if_served().exists() {
        let hosts = cloud.resources("compute_service", #{ binary: "nova-compute" }).map(|service| service.host);
        expect("there is no hypervisor yet", hosts.is_empty(), hosts.join(", "));
    }
});

private fn openbao_session() {
    let home = setting("OPENBAO_NAMESPACE");
    let pod = object("Pod", `${home}/openbao-0`).get();
    let bao = openbao_api::reach(home, pod);
    if bao.seal_status().sealed {
        fail("OpenBao is sealed: run `labrig up openbao-unseal`");
    }
    if is_set("BAO_TOKEN") {
        return bao.with_token(setting("BAO_TOKEN"));
    }
    bao.as_root(#{ namespace: home, name: "openbao-init-keys", key: "init-output" })
}
