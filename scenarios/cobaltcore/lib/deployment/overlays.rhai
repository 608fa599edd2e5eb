// Builds every overlay that the flags ask for, once, and edits the intended versions and states into them.
// It needs no cluster. The result has `base`, `infrastructure`, `controlplane` and each opt-in by name.

import "../dizzy_release";
import "../stack" as stack;
import "settings" as settings;
import "intended_operators" as operators;
import "chart_versions" as chart_versions;

// Without a ControlPlane these stand in for the Secrets that its operator would make.
export const SHIMS = ["keystone-admin", "keystone-db", "mariadb-root-password"];

task("overlays-built", #{ about: "Build the overlays, and edit the intended state into them" }, || {
    let built = #{ base: operators::edit_base(overlay(`${stack::ROOT}/base`)), infrastructure: infrastructure() };
    for opt_in in settings::opt_ins() {
        built[opt_in.name] = overlay(opt_in.directory, #{ stage: dashboards(opt_in.name) });
    }
    if settings::APPLIES_CONTROLPLANE {
        built.controlplane = overlay("kind/controlplane");
    }
    chart_versions::edited(built)
});

private fn infrastructure() {
    let rendered = overlay(`${stack::ROOT}/infrastructure`);
    if setting("WITH_CONTROLPLANE") {
        rendered = rendered.without("MariaDB").without("MaxScale").without("Memcached");
        for name in global::SHIMS {
            rendered = rendered.without("ExternalSecret", name);
        }
    }
    rendered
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
