// Hands the OpenBao proving instance its seal key. The order is strict: paused, key synced, key owned,
// and only then un-paused, with its egress in the same write. An operator that runs earlier invents
// a key or cannot reach the API server, and either ruins the instance's storage for good.
// Each step reads what the cluster has, so a run may be killed between any two.

import "../lib/deployment/settings" as settings;
import "render" as render;
import "releases" as releases;
import "converge" as converge;

// Its LimitRange shapes only later pods, so whatever runs in `openstack` needs this task.
task("openbao-tenant", #{ needs: ["base"], about: "The namespace openstack has its quota and default requests" }, || {
    releases::wait_in_base("openbao-operator");
    converge::settle(render::infrastructure("proving-instance").only("OpenBaoTenant"), "POD_TIMEOUT");
});

task("proving-instance", #{
    needs: ["secret-store", "openbao-tenant"],
    about: "Hand the OpenBao proving instance its key, and un-pause it",
}, || {
    let rendered = render::infrastructure("proving-instance").without("OpenBaoTenant");
    let keys = rendered.only("ExternalSecret");
    let instances = rendered.only("OpenBaoCluster");

    converge::settle(rendered.without("ExternalSecret").without("OpenBaoCluster"), "POD_TIMEOUT");
    for instance in instances {
        recover_lost_key(instance, keys);
    }
    for instance in instances.filter(|instance| !instance.exists()) {
        instance.merged(#{ spec: #{ paused: true } }).apply(settings::within("WEBHOOK_TIMEOUT"));
    }
    converge::settle(keys, "EXTERNALSECRET_TIMEOUT");
    for instance in instances {
        give_key(instance.get());
        let network = api_server_egress(instance.at("spec.network.egressRules", []));
        instance.merged(#{ spec: #{ paused: false, network: network } })
            .apply(settings::within("WEBHOOK_TIMEOUT"))
            .wait_ready(settings::within("POD_TIMEOUT"));
    }
});

private fn key_name(instance) {
    `${instance.metadata.namespace}/${instance.metadata.name}-unseal-key`
}

// The key goes with an instance that is deleted, and its ExternalSecret syncs only once in its life.
private fn recover_lost_key(instance, external_secrets) {
    let name = key_name(instance);
    let spent = external_secrets.only("ExternalSecret", name).list().filter(|live| {
        live.at("status.syncedResourceVersion", "") != ""
    });
    if spent.is_empty() || object("Secret", name).exists() {
        return;
    }
    let claims = objects("PersistentVolumeClaim", #{ namespace: instance.metadata.namespace }).list();
    let data = claims.map(|claim| claim.metadata.name).filter(|claim| {
        claim.matches(`^data-${instance.metadata.name}-\d+$`)
    });
    if !data.is_empty() {
        fail([
            `the Secret ${name} is gone, and any other key would seal the data in ${data.join(", ")} for good. Either:`,
            "restore the Secret;",
            `or, if its seed in OpenBao has never changed, delete the ExternalSecret ${name};`,
            "or give the data up, by deleting the instance and its claims",
        ].join("\n  "));
    }
    spent.delete(settings::within("EXTERNALSECRET_TIMEOUT"));
}

// The operator adopts an existing key only if the instance owns it.
private fn give_key(live) {
    let key = object("Secret", key_name(live));
    key.wait_exists(settings::within("EXTERNALSECRET_TIMEOUT"));
    let owner = #{
        apiVersion: live.apiVersion,
        kind: live.kind,
        name: live.metadata.name,
        uid: live.metadata.uid,
        controller: true,
        blockOwnerDeletion: true,
    };
    if owner !in key.get().at("metadata.ownerReferences", []) {
        key.patch(#{ metadata: #{ ownerReferences: [owner] } });
    }
}

// The instance's NetworkPolicy sees the API server's own address and port, not the Service's.
private fn api_server_egress(rendered_rules) {
    let slice = object("EndpointSlice", "default/kubernetes").list().at("0", #{});
    let addresses = [];
    for endpoint in slice.at("endpoints", []) ?? [] {
        addresses += endpoint.addresses;
    }
    addresses.sort();
    addresses.dedup();
    let port = slice.at("ports.0.port", ());
    if addresses.is_empty() || port == () {
        fail("the EndpointSlice default/kubernetes has no address or no port, "
            + "so the proving instance cannot be given its egress");
    }
    let rules = addresses.map(|address| #{
        to: [#{ ipBlock: #{ cidr: address + if ":" in address { "/128" } else { "/32" } } }],
        ports: [#{ protocol: "TCP", port: port }],
    });
    #{ apiServerEndpointIPs: addresses, egressRules: rendered_rules + rules }
}
