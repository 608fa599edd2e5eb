// Renders every overlay once, before anything changes. Other tasks read `result("render")`:
// `base` and each opt-in by name, `infrastructure` sorted into parts, and the CobaltCore `operators`.

import "../lib/stack" as stack;
import "settings" as settings;
import "intended_operators" as operators;

setting("DIZZY_VERSION", "v0.7.0", "The dizzy release whose dashboards are staged", #{ pattern: "[A-Za-z0-9._-]+" });
setting("DIZZY_ARCHIVE_URL", `https://github.com/B42Labs/dizzy/archive/refs/tags/${setting("DIZZY_VERSION")}.tar.gz`, "Replaces the URL of dizzy's archive");

// Without a ControlPlane these stand in for the Secrets that its operator would make.
export const SHIMS = ["keystone-admin", "keystone-db", "mariadb-root-password"];

task("render", #{ after: ["hypervisors-allowed"], about: "Render the overlays, and edit the intended state into them" }, || {
    let base = operators::edit_base(overlay(`${stack::ROOT}/base`));
    let rendered = #{
        base: base.filter(|item| !operators::is_operator(item)),
        operators: base.filter(|item| operators::is_operator(item)),
        infrastructure: infrastructure_parts(),
    };
    for opt_in in settings::opt_ins() {
        rendered[opt_in.name] = overlay(opt_in.directory, #{ stage: dashboards(opt_in.name) });
    }
    if settings::APPLIES_CONTROLPLANE {
        rendered.controlplane = overlay("kind/controlplane");
    }
    rendered
});

// The objects of the infrastructure overlay that one task applies.
fn infrastructure(part) {
    result("render").infrastructure.at(part, [])
}

private fn infrastructure_parts() {
    let rendered = overlay(`${stack::ROOT}/infrastructure`);
    if setting("WITH_CONTROLPLANE") {
        rendered = rendered.without("MariaDB").without("Memcached");
        for name in global::SHIMS {
            rendered = rendered.without("ExternalSecret", name);
        }
    }
    let parts = #{};
    for item in rendered {
        let part = part_of(item);
        parts[part] = parts.at(part, []) + [item];
    }
    parts
}

// An object waits only for its own operator. One that is not known here waits for all of them.
private fn part_of(item) {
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

// The files that an overlay's ConfigMaps are made from, and that its directory does not hold.
private fn dashboards(name) {
    let files = #{};
    let keystone = checkout_path("operators/keystone/dashboards/keystone-operator.json");
    if name == "prometheus" && file_exists(keystone) {
        files["kind/prometheus/keystone-operator.json"] = read_file(keystone);
    }
    if name == "dizzy" {
        let archive = download(setting("DIZZY_ARCHIVE_URL"));
        for file in ["overview.json", "api-operations.json", "time-to-ready.json"] {
            files[`kind/dizzy/dashboards/${file}`] = read_archive(archive, `contrib/otel/dashboards/${file}`);
        }
    }
    files
}
