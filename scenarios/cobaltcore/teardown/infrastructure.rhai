// The custom resources of the infrastructure, each before what its finalizer needs.

import "../lib/survey" as survey;
import "control_plane" as control_plane;
import "ours" as ours;
import "removal" as removal;

const SERVERS = ["MariaDB", "Memcached", "GarageCluster", "RabbitmqCluster", "OpenBaoCluster"];

fn remove_services() {
    let services = ours::standalone(survey::SERVICE_GROUPS);
    let tenants = services.only("OpenBaoTenant");
    let servers = services.filter(|found| found.kind in global::SERVERS);
    let clients = services.without("OpenBaoTenant").filter(|found| found.kind !in global::SERVERS);

    removal::remove("the OpenStack services", clients.filter(|found| "c5c3.io/" in found.apiVersion));
    removal::remove("the buckets, keys and users", clients.filter(|found| "c5c3.io/" !in found.apiVersion));
    control_plane::remove_orphans();
    removal::remove("the databases, caches, brokers and stores", servers);
    // A tenant holds the operator's rights in the instance's namespace.
    removal::remove("the OpenBao tenants", tenants);
}

fn remove_secrets() {
    let all = ours::standalone(survey::SECRET_GROUPS);
    let synced = all.filter(|found| found.kind.ends_with("Secret"));
    removal::remove("the ExternalSecrets and PushSecrets", synced);
    removal::remove("the secret stores and certificates", all.filter(|found| !found.kind.ends_with("Secret")));
    control_plane::remove_orphans();
}

fn remove_gateway() {
    let all = ours::standalone(survey::GATEWAY_GROUPS);
    // Without its EnvoyProxy, a Gateway may get a load balancer that admits every source.
    removal::remove("the Gateway and its routes", all.without("EnvoyProxy").without("GatewayClass"));
    removal::remove("the GatewayClass and its EnvoyProxy", all);
}
