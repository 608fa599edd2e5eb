// Who can reach the Gateway of an external cluster, as edits to its rendered EnvoyProxy.

import "../lib/stack" as stack;
import "../lib/deployment/settings" as settings;
import "render" as render;

setting("EXTERNAL_LOADBALANCER", true, "Keep the Gateway's load balancer, if its overlay has one (external only)");
setting("PUBLIC_SOURCE_RANGES", "", "The IPv4 CIDRs that it admits, with commas between; 0.0.0.0/0 alone admits all");

const EVERY_SOURCE = "0.0.0.0/0";
const SERVICE = "spec.provider.kubernetes.envoyService";

// The internet cannot send from these.
const NOT_ROUTED = [
    "0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24",
    "192.0.2.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
];

guard("source-ranges", #{ when: is_set("PUBLIC_SOURCE_RANGES"), about: "The source ranges are networks" }, || {
    if !settings::EXTERNAL || !setting("EXTERNAL_LOADBALANCER") {
        problem("PUBLIC_SOURCE_RANGES restricts a load balancer: "
            + "it needs EXTERNAL_CLUSTER=true and EXTERNAL_LOADBALANCER=true");
    }
    require_networks(given_ranges(), "PUBLIC_SOURCE_RANGES");
});

// Returns the Gateway, its class and its EnvoyProxy, as they are to be applied.
task("exposure", #{ needs: ["render"], about: "Decide which sources the Gateway's load balancer admits" }, || {
    let parts = render::infrastructure("gateway");
    if settings::EXTERNAL { restricted(parts) } else { parts }
});

// The `type` and the `loadBalancerSourceRanges` that Envoy is to give a Gateway's Service.
fn service_of(gateway, parts) {
    #{ type: "LoadBalancer", loadBalancerSourceRanges: [] } + (proxy_of(gateway, parts) ?? #{}).at(global::SERVICE, #{})
}

private fn restricted(parts) {
    let gateways = parts.only("Gateway");
    let is_open = given_ranges() == [global::EVERY_SOURCE];
    for gateway in gateways {
        if proxy_of(gateway, parts) == () && !is_open {
            refuse(`the overlay has no EnvoyProxy for the Gateway ${gateway.metadata.name}, whose load balancer `
                + `would admit every source: give its class one, or set PUBLIC_SOURCE_RANGES=${global::EVERY_SOURCE}`);
        }
    }
    let published = gateways.filter(|gateway| is_load_balancer(proxy_of(gateway, parts) ?? #{}));
    let is_asked_for = is_set("PUBLIC_SOURCE_RANGES")
        || (is_set("EXTERNAL_LOADBALANCER") && setting("EXTERNAL_LOADBALANCER"));
    if published.is_empty() && is_asked_for {
        refuse(`the Gateway of ${stack::ROOT} has no load balancer: `
            + `leave out EXTERNAL_LOADBALANCER and PUBLIC_SOURCE_RANGES, or give --overlays a current checkout`);
    }
    for gateway in published {
        require_certificates(gateway);
    }
    parts.map(|item| if item.kind == "EnvoyProxy" { restricted_proxy(item) } else { item })
}

// A Gateway's own parameters beat those of its class.
private fn proxy_of(gateway, parts) {
    let of_class = parts.only("GatewayClass", gateway.spec.gatewayClassName).at("0.spec.parametersRef", ());
    let reference = gateway.at("spec.infrastructure.parametersRef", of_class);
    if reference != () {
        parts.only("EnvoyProxy", `${reference.at("namespace", gateway.metadata.namespace)}/${reference.name}`).get(0)
    }
}

private fn is_load_balancer(proxy) {
    proxy.at(`${global::SERVICE}.type`, "LoadBalancer") == "LoadBalancer"
}

private fn restricted_proxy(proxy) {
    let name = `the EnvoyProxy ${proxy.metadata.name}`;
    let service = proxy.at(global::SERVICE, #{});
    if to_json(service.at("patch", #{})).matches(#"LoadBalancer"|loadBalancerSourceRanges"#) {
        refuse(`${name} patches its Service's type or source ranges, which labrig cannot restrict: `
            + `set them in envoyService itself`);
    }
    if !is_load_balancer(proxy) {
        return proxy;
    }
    let edits = if setting("EXTERNAL_LOADBALANCER") {
        #{ loadBalancerSourceRanges: admitted(service.at("loadBalancerSourceRanges", []), name) }
    } else {
        #{
            type: "ClusterIP",
            externalTrafficPolicy: (),
            allocateLoadBalancerNodePorts: (),
            loadBalancerClass: (),
            loadBalancerIP: (),
            loadBalancerSourceRanges: (),
        }
    };
    proxy.merged(#{ spec: #{ provider: #{ type: "Kubernetes", kubernetes: #{ envoyService: edits } } } })
}

private fn admitted(of_overlay, proxy_name) {
    if given_ranges() == [global::EVERY_SOURCE] {
        warn(`PUBLIC_SOURCE_RANGES=${global::EVERY_SOURCE}: the Gateway admits every source`);
        return given_ranges();
    }
    let asked = if is_set("PUBLIC_SOURCE_RANGES") { given_ranges() } else { of_overlay };
    require_networks(asked, proxy_name);
    let ranges = asked;
    if !asked.is_empty() {
        ranges += cluster_networks().filter(|network| network !in asked);
    }
    if asked.is_empty() || covers(ranges + global::NOT_ROUTED, "0.0.0.0/0") {
        let cause = if asked.is_empty() { "it has no source ranges" } else { `${ranges.join(", ")} leave no public `
            + `address out` };
        refuse([
            `the Gateway's load balancer would admit every source: ${cause}. Set one of:`,
            "PUBLIC_SOURCE_RANGES=CIDR,...    the networks that may reach it",
            "EXTERNAL_LOADBALANCER=false      no load balancer, but a port-forward",
            `PUBLIC_SOURCE_RANGES=${global::EVERY_SOURCE}   every source`,
        ].join("\n  "));
    }
    ranges
}

// kube-proxy holds pods and nodes that dial the address to the same ranges.
private fn cluster_networks() {
    let shoot = object("ConfigMap", "kube-system/shoot-info").list();
    if shoot.is_empty() {
        warn("there is no ConfigMap kube-system/shoot-info: "
            + "pods reach the Gateway's address only if PUBLIC_SOURCE_RANGES has the pod and node networks");
        return [];
    }
    let networks = ["podNetwork", "nodeNetwork"].map(|key| shoot.at(`0.data.${key}`, ""));
    require_networks(networks, "podNetwork and nodeNetwork of the ConfigMap kube-system/shoot-info");
    networks
}

private fn given_ranges() {
    setting("PUBLIC_SOURCE_RANGES").replaced(",", " ").split()
}

private fn require_networks(cidrs, source) {
    for cidr in cidrs {
        if !is_ipv4_network(cidr) {
            refuse(`${source}: "${cidr}" is not an IPv4 network such as 203.0.113.0/24, `
                + `or 203.0.113.7/32 for one address`);
        }
    }
}

// Envoy publishes no listener that lacks its certificate.
private fn require_certificates(gateway) {
    let certificates = render::infrastructure("certificates") + render::infrastructure("gateway-certificate");
    let issued = certificates.only("Certificate").map(|each| `${each.metadata.namespace}/${each.spec.secretName}`);
    for listener in gateway.spec.listeners {
        for reference in listener.at("tls.certificateRefs", []) {
            let name = `${reference.at("namespace", gateway.metadata.namespace)}/${reference.name}`;
            if name !in issued && !object("Secret", name).exists() {
                refuse(`no Certificate of the overlay makes the Gateway's Secret ${name}: `
                    + `it needs ${render::certificate_template()}`);
            }
        }
    }
}
