// Steps 1 to 4: from bare nodes to onboarded hypervisors.

import "lib/bounds" as bounds;
import "../../lib/cloud" as clouds;
import "../../lib/libvirt" as libvirt;
import "../../lib/quick_start" as quick_start;
import "../../lib/root_on_nodes" as root_on_nodes;

setting("RESERVATION_TIMEOUT", minutes(5), "The wait for the reservation of the migration ports");
setting("FIXTURES_TIMEOUT", minutes(15), "The wait for the fixtures");
setting(
    "OPERATOR_TIMEOUT",
    minutes(10),
    "Each wait for the hypervisor operator: its release, the Hypervisors, the Certificates",
);
setting("CRD_TIMEOUT", minutes(2), "The wait for the Hypervisor CRD");
setting("LIBVIRT_TIMEOUT", minutes(15), "The wait for the libvirt pods");
setting(
    "ONBOARDING_TIMEOUT",
    minutes(20),
    "Each wait for onboarding: of the Hypervisors, and of the compute resources",
);
probe_settings("ports");

// The nodes' sorted `names`, and their `zone`.
fn survey() {
    let all = objects("Node").list();
    let zones = all.map(|node| node.at("metadata.labels.topology.kubernetes.io/zone", ""));
    let zone = zones.get(0);
    if all.len() < 2 || zone == "" || zones.some(|other| other != zone) {
        refuse(`the lab needs two or more nodes with the same label topology.kubernetes.io/zone; `
            + `theirs are ${to_json(zones)}`);
    }
    let names = all.map(|node| node.metadata.name);
    names.sort();
    #{ names: names, zone: zone }
}

fn prepare() {
    root_on_nodes::demand_leave();
    survey();
    let reservation = quick_start::lab_overlay("migration-ports");
    reservation.apply();
    bounds::holds("the migration ports are reserved", "RESERVATION_TIMEOUT", |within| {
        reservation.only("DaemonSet").wait_rollout(within)
    });
    if is_plan() {
        probe_ports();
    } else if !probe_ports().ok {
        fail("a live migration could not reach its ports, so no node was labelled");
    }
    objects("Node").label(#{
        "openstack.c5c3.io/chassis": "true",
        "openstack.c5c3.io/nova-compute-pool": "lab",
        "nova.openstack.cloud.sap/virt-driver": "kvm",
        "cobaltcore.cloud.sap/node-hypervisor-lifecycle": "skip-tests",
    });
    // Without the annotation a host leaves its zone's aggregate.
    // One that names aggregates does as well as an empty one.
    for node in objects("Node").list()
        .filter(|each| !each.has("metadata.annotations.nova.openstack.cloud.sap/aggregates")) {
        node.annotate(#{ "nova.openstack.cloud.sap/aggregates": "" });
    }
}

fn apply_fixtures() {
    let fixtures = quick_start::lab_overlay("hypervisor-fixtures").apply();
    bounds::holds("the fixtures are Available", "FIXTURES_TIMEOUT", |within| {
        fixtures.wait_condition("Available", within)
    });
}

fn apply_hypervisors() {
    root_on_nodes::demand_leave();
    let names = survey().names;
    quick_start::lab_overlay("hypervisor").apply();
    let release = object("HelmRelease", "openstack/openstack-hypervisor-operator");
    bounds::holds("the hypervisor operator is Ready", "OPERATOR_TIMEOUT", |within| release.wait_ready(within));
    let definition = object("CustomResourceDefinition", "hypervisors.kvm.cloud.sap");
    bounds::holds("the Hypervisor CRD is Established", "CRD_TIMEOUT", |within| definition.wait_ready(within));
    bounds::holds("each node has a Hypervisor", "OPERATOR_TIMEOUT", |within| hypervisors_of(names).wait_exists(within));
    // One for each node, and the CA.
    let certificates = objects("Certificate", #{ namespace: "hypervisor-system", at_least: names.len() + 1 });
    bounds::holds("the Certificates are Ready", "OPERATOR_TIMEOUT", |within| certificates.wait_ready(within));
    bounds::holds("each node's libvirt pod is Ready", "LIBVIRT_TIMEOUT", |within| {
        names.map(|node| libvirt::pods(node)).wait_ready(within)
    });
}

fn await_onboarding() {
    let lab = survey();
    let hypervisors = hypervisors_of(lab.names);
    bounds::holds("each Hypervisor is onboarded", "ONBOARDING_TIMEOUT", |within| {
        hypervisors.wait_reason("Onboarding", "Succeeded", within)
    });
    let compute = [
        object("OVNChassis", "openstack/lab-chassis"),
        object("NeutronMetadataAgent", "openstack/lab-metadata-agent"),
        object("NovaCompute", "openstack/lab"),
    ];
    bounds::holds("the chassis, the metadata agent and the pool are Ready", "ONBOARDING_TIMEOUT", |within| {
        compute.wait_ready(within)
    });

    let wanted = ["libvirtd.service", "LibVirtConnection", "TLSCertificateInstalled"];
    for node in lab.names {
        let holding = object("Hypervisor", node).get().at("status.conditions", []).filter(|each| each.status == "True")
            .map(|each| each.type);
        let lacking = wanted.filter(|each| each !in holding);
        expect(
            `the agent on ${node} reports libvirt and its TLS files`,
            lacking.is_empty(),
            `not True: ${to_json(lacking)}`,
        );
    }
    let aggregates = clouds::admin().request("compute", "os-aggregates").aggregates;
    let hosts = aggregates.filter(|each| each.name == lab.zone).at("0.hosts", []);
    expect(
        "each node is in its zone's aggregate",
        lab.names.all(|node| node in hosts),
        `${lab.zone} has ${to_json(hosts)}`,
    );
}

private fn hypervisors_of(names) {
    names.map(|node| object("Hypervisor", node))
}
