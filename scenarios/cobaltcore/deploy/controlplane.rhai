// The ControlPlane: either the one of kind/controlplane is applied, or the webhooks are shown to
// answer for the one that the user applies next.

import "../lib/control_plane" as control_plane;
import "../lib/stack" as stack;
import "../lib/database_tenant" as database_tenant;
import "../lib/public_names" as public_names;
import "../lib/deployment/settings" as settings;
import "../lib/deployment/openbao_database_tenant";

let count = #{ pattern: "[1-9][0-9]{0,8}" };
setting("CONTROLPLANE_DB_REPLICAS", "", "With WITH_CONTROLPLANE_CR: MariaDB's replicas; not 2", count);
setting("CONTROLPLANE_CACHE_REPLICAS", "", "With WITH_CONTROLPLANE_CR: Memcached's replicas", count);
setting(
    "CONTROLPLANE_DB_STORAGE",
    "",
    "With WITH_CONTROLPLANE_CR: MariaDB's volume, such as 10Gi",
    #{ pattern: "[0-9]+(Mi|Gi|Ti)" },
);

let by_hand = settings::RUNS_OPERATORS && !settings::APPLIES_CONTROLPLANE;

task("admission", #{
    needs: ["operators"],
    when: by_hand,
    about: "The operators' webhooks answer for a ControlPlane",
}, || {
    // A rejection is an answer too.
    next_manifests().dry_run(settings::within("WEBHOOK_TIMEOUT"));
});

task("controlplane", #{
    needs: ["operators", "rabbitmq-operators", "secret-store", "mariadb-unscaled", "openbao-tenant", "gateway"],
    when: settings::APPLIES_CONTROLPLANE,
    about: "Apply the ControlPlane and onboard its database tenant; its Ready is not awaited",
}, || {
    let rendered = public_names::moved(result("gateway"), result("render").controlplane);
    rendered.map(|item| if item.kind == "ControlPlane" { item.merged(knobs()) } else { item })
        .apply(settings::within("WEBHOOK_TIMEOUT"));
    database_tenant::onboard(
        result("openbao-login"),
        "openstack",
        control_plane::name(),
        settings::within("POD_TIMEOUT"),
    );
});

private fn knobs() {
    let edits = #{ metadata: #{ name: control_plane::name() } };
    if result("gateway").port != 443 {
        let endpoint = public_names::url(result("gateway"), "keystone", "/v3");
        edits.spec = #{ services: #{ keystone: #{ publicEndpoint: endpoint } } };
    }
    let sizes = #{};
    if is_set("CONTROLPLANE_DB_REPLICAS") {
        sizes.database = #{ replicas: parse_int(setting("CONTROLPLANE_DB_REPLICAS")) };
    }
    if is_set("CONTROLPLANE_DB_STORAGE") {
        sizes = sizes.merged(#{ database: #{ storageSize: setting("CONTROLPLANE_DB_STORAGE") } });
    }
    if is_set("CONTROLPLANE_CACHE_REPLICAS") {
        sizes.cache = #{ replicas: parse_int(setting("CONTROLPLANE_CACHE_REPLICAS")) };
    }
    if sizes.is_empty() { edits } else { edits.merged(#{ spec: #{ infrastructure: sizes } }) }
}

private fn next_manifests() {
    if settings::EXTERNAL && stack::has_overlay("controlplane") {
        return overlay(`${stack::ROOT}/controlplane`);
    }
    let central = "lab/metal-stack/controlplane/ovncentral.yaml";
    overlay("kind/controlplane/controlplane.yaml")
        + if file_exists(overlay_path(central)) { overlay(central) } else { [] }
}
