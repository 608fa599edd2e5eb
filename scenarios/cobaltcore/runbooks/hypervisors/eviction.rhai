// Step 9: maintenance empties a node, and its end puts the node back in service.

import "lib/bounds" as bounds;
import "../../lib/cloud" as clouds;

setting("EVICTION_START_TIMEOUT", minutes(5), "Each wait for the operator to begin or to end a maintenance");
setting("EVICTION_TIMEOUT", minutes(20), "The wait for an Eviction to succeed");

// It tells this scenario's maintenance from someone else's.
const REASON = "lab eviction check";

fn evict_and_return(cloud) {
    end_own_maintenance(cloud);
    let server = clouds::required(cloud, "server", "lab-0");
    let volume = clouds::required(cloud, "volume", "lab-vol");
    let node = clouds::host_of(server);
    let hypervisor = object("Hypervisor", node);
    if hypervisor.get().at("spec.maintenance", "") != "" {
        refuse(`${node} is in maintenance already`);
    }
    let eviction = object("Eviction", node);
    // The API takes no maintenance without a reason.
    hypervisor.temporary_field("/spec/maintenanceReason", global::REASON);
    hypervisor.temporary_field("/spec/maintenance", "manual");
    bounds::holds("the Eviction appears", "EVICTION_START_TIMEOUT", |within| eviction.wait_exists(within));
    bounds::holds("the Eviction succeeds", "EVICTION_TIMEOUT", |within| {
        eviction.wait_reason("Evicting", "Succeeded", within)
    });
    if is_plan() {
        return;
    }
    let left = cloud.resources("server", #{ all_tenants: true, host: node }).map(|each| each.name);
    expect("no server is left on the evicted node", left.is_empty(), `${node} has ${to_json(left)}`);
    hypervisor.revert();
    await_service(cloud, node);
    let status = cloud.resource("volume", volume.id).status;
    expect(
        "lab-vol has stayed with lab-0",
        status == "in-use" && clouds::device_of(cloud, server, volume) != (),
        `it is ${status}`,
    );
}

// One that a killed run has left, whose node would take no server.
fn end_own_maintenance(cloud) {
    let own = objects("Hypervisor.kvm.cloud.sap", #{ fields: #{ "spec.maintenanceReason": global::REASON } });
    for hypervisor in own.if_served().list() {
        hypervisor.patch(#{ spec: #{ maintenance: "", maintenanceReason: "" } });
        if !is_plan() {
            await_service(cloud, hypervisor.metadata.name);
        }
    }
}

private fn await_service(cloud, node) {
    bounds::holds("the evicted node is back in service", "EVICTION_START_TIMEOUT", |within| {
        object("Eviction", node).wait_gone(within);
        eventually(`nova-compute on ${node} to be enabled and up`, || {
            let services = cloud.resources("compute_service", #{ binary: "nova-compute", host: node });
            services.some(|service| service.status == "enabled" && service.state == "up")
        }, within);
        eventually(`Placement to have ${node} as enabled`, || !is_disabled_in_placement(cloud, node), within);
    });
}

// The scheduler goes by this trait. Nova's update of it can lose to a migration's, and is then made up a minute later.
private fn is_disabled_in_placement(cloud, node) {
    let own = cloud.request("compute", "os-hypervisors/detail").hypervisors.filter(|each| each.service.host == node)
        .map(|each| each.id);
    let disabled = cloud.request("placement", "resource_providers", #{
        query: #{ required: "COMPUTE_STATUS_DISABLED" },
    });
    disabled.resource_providers.some(|provider| provider.uuid in own)
}
