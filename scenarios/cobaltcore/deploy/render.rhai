// Sorts the overlays that passed the preflight, before anything changes. Other tasks read `result("render")`:
// `base` and each opt-in by name, `infrastructure` sorted into parts, and the CobaltCore `operators`.

import "../lib/stack" as stack;
import "../lib/deployment/intended_operators" as operators;

task("render", #{
    needs: ["components"],
    after: ["hypervisors-allowed"],
    about: "Sort the overlays' objects by the task that applies them",
}, || {
    let built = result("components");
    let base = built.base;
    let rendered = built + #{
        base: base.filter(|item| !operators::is_operator(item) && !is_gateway_part(item)),
        operators: base.filter(|item| operators::is_operator(item)),
        infrastructure: infrastructure_parts(base.filter(|item| is_gateway_part(item)) + built.infrastructure),
    };
    if "dizzy" in rendered {
        rendered["dizzy-route"] = rendered.dizzy.only("HTTPRoute");
        rendered.dizzy = rendered.dizzy.without("HTTPRoute");
    }
    rendered
});

// The objects of the infrastructure overlay that one task applies.
fn infrastructure(part) {
    result("render").infrastructure.at(part, [])
}

// The Gateway's Certificate for `*.PUBLIC_SUFFIX`, which no kustomization lists.
fn certificate_template() {
    `${stack::ROOT}/infrastructure/gateway-certificate.yaml`
}

// What makes the Gateway's Service, or shapes it.
private fn is_gateway_part(item) {
    item.apiVersion.starts_with("gateway.") && item.kind in ["EnvoyProxy", "GatewayClass", "Gateway"]
}

private fn infrastructure_parts(rendered) {
    let parts = #{};
    for item in rendered {
        let part = part_of(item);
        parts[part] = parts.at(part, []) + [item];
    }
    parts["gateway-certificate"] = if file_exists(certificate_template()) {
        overlay(certificate_template())
    } else {
        []
    };
    parts
}

// An object waits only for its own operator. One that is not known here waits for all of them.
private fn part_of(item) {
    if is_gateway_part(item) {
        return "gateway";
    }
    let name = item.metadata.name;
    let group = if "/" in item.apiVersion { item.apiVersion.split("/")[0] } else { "" };
    switch group {
        "cert-manager.io" => "certificates",
        "k8s.mariadb.com" => "mariadb",
        "memcached.c5c3.io" => "memcached",
        "garage.rajsingh.info" => "garage",
        "openbao.org" => "proving-instance",
        "external-secrets.io" if item.kind.ends_with("SecretStore") => "stores",
        "external-secrets.io" if name.starts_with("garage-") => "garage",
        "external-secrets.io" if name.ends_with("-unseal-key") => "proving-instance",
        "external-secrets.io" => "secrets",
        "" | "apps" | "rbac.authorization.k8s.io" | "networking.k8s.io" | "gateway.envoyproxy.io" => "plain",
        _ => "other",
    }
}
