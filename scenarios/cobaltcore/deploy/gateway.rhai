// Step 5: the Gateway, its Service, and the certificate for its address.

import "../lib/public_names" as public_names;
import "../lib/deployment/settings" as settings;
import "certificates" as certificates;
import "converge" as converge;
import "exposure" as exposure;
import "releases" as releases;
import "render" as render;

// Returns the `suffix` and `port` of the lab's public URLs, and the networks that its load balancer `admits`.
task("gateway", #{ needs: ["exposure", "certificates"], about: "The Gateway is published and Programmed" }, || {
    releases::wait_in_base("envoy-gateway");
    let parts = result("exposure");
    // In this order: without its EnvoyProxy, a Gateway may get a load balancer that admits every source.
    for kind in ["EnvoyProxy", "GatewayClass", "Gateway"] {
        converge::apply_any(parts.only(kind));
    }
    let names = #{ suffix: public_names::LOOPBACK, port: public_port(), admits: [] };
    for gateway in parts.only("Gateway") {
        if settings::EXTERNAL {
            names += publish(gateway, exposure::service_of(gateway, parts));
        }
        gateway.wait_condition("Programmed", settings::within("HELMRELEASE_TIMEOUT"));
    }
    names
});

private fn template() {
    render::infrastructure("gateway-certificate")
}

private fn public_port() {
    if !settings::EXTERNAL {
        return setting("KIND_HOST_PORT");
    }
    if template().is_empty() { public_names::FORWARDED_PORT } else { 443 }
}

private fn publish(gateway, wanted) {
    let is_load_balancer = wanted.type == "LoadBalancer";
    let service = objects("Service", #{ namespace: "*", labels: #{
        "gateway.envoyproxy.io/owning-gateway-name": gateway.metadata.name,
        "gateway.envoyproxy.io/owning-gateway-namespace": gateway.metadata.namespace,
    } });
    // Envoy makes the Service only for a listener with a certificate, so a new lab's first one is for loopback.
    let suffix = if is_load_balancer { suffix_of(service) } ?? public_names::LOOPBACK;
    issue_for(suffix);
    service.wait_until("it has the type and the source ranges of its EnvoyProxy", |live| {
        live.spec.type == wanted.type && live.at("spec.loadBalancerSourceRanges", []) == wanted.loadBalancerSourceRanges
    }, settings::within("POD_TIMEOUT"));
    if !is_load_balancer {
        return #{};
    }

    service.wait_until("it has an address", |live| {
        if live.has("status.loadBalancer.ingress.0") {
            ready("the load balancer gave one")
        } else {
            pending("the load balancer has given none; on a cluster without one, set EXTERNAL_LOADBALANCER=false")
        }
    }, settings::within("POD_TIMEOUT"));
    if !template().is_empty() && !is_plan() {
        suffix = suffix_of(service)
            ?? fail("the load balancer gave the Gateway no IPv4 address, which its nip.io names need: "
            + "set EXTERNAL_LOADBALANCER=false");
        issue_for(suffix);
    }
    let admits = if wanted.loadBalancerSourceRanges.is_empty() {
        ["0.0.0.0/0"]
    } else {
        wanted.loadBalancerSourceRanges
    };
    if template().is_empty() { #{ admits: admits } } else { #{ admits: admits, suffix: suffix } }
}

// `()` unless the Service has an IPv4 address.
private fn suffix_of(service) {
    let addresses = service.list().at("0.status.loadBalancer.ingress", []).map(|entry| entry.at("ip", ""));
    let found = addresses.find(|address| is_ipv4(address));
    if found != () { `${found.replaced(".", "-")}.nip.io` }
}

private fn issue_for(suffix) {
    certificates::issue(template().map(|item| parse_json(to_json(item).replaced("PUBLIC_SUFFIX", suffix))));
}
