// Step 7: the first value of each secret. `seed` never overwrites one.

import "../../lib/control_plane" as control_plane;

let name = "[a-z0-9][a-z0-9.-]*";
let entry = `${name}/${name}(/${name})?`;
setting(
    "KORC_CONTROLPLANES",
    control_plane::id(),
    "The ControlPlanes to seed for, as namespace/name[/keystone-namespace], with spaces between",
    #{ pattern: `${entry}([[:space:]]+${entry})*` },
);

task("openbao-seeds", #{
    needs: ["openbao-login"],
    after: ["openbao-engines"],
    about: "Seed the secrets that have no value yet",
}, || {
    let bao = result("openbao-login");
    if is_plan() && "kv-v2/" !in bao.read("sys/mounts") {
        return log("would seed every secret");
    }
    bao.seed("kv-v2", "infrastructure/mariadb", #{ "root-password": random_secret(32) });
    bao.seed("kv-v2", "bootstrap/openstack/garage/admin-token", #{ token: random_secret(32) });
    bao.seed(
        "kv-v2",
        "bootstrap/openstack/garage/s3-credentials",
        #{ "access-key-id": `GK${random_secret(12)}`, "secret-access-key": random_secret(32) },
    );
    bao.seed("kv-v2", "bootstrap/openstack/openbao-instance/unseal-key", #{ key: random_secret(32) });

    for service in ["keystone", "glance", "placement", "barbican", "neutron", "cinder", "nova"] {
        bao.seed(
            "kv-v2",
            `openstack/${service}/openstack/standalone/db`,
            #{ username: service, password: random_secret(32) },
        );
    }
    bao.seed(
        "kv-v2",
        "openstack/nova/openstack/standalone/api-db",
        #{ username: "nova_api", password: random_secret(32) },
    );

    for plane in control_planes() {
        let admin = `bootstrap/${plane.keystone_namespace}/${plane.name}-keystone/admin`;
        bao.seed("kv-v2", admin, #{ password: random_secret(32) });
        allow_push(bao, admin);
        bao.seed("kv-v2", `bootstrap/${plane.namespace}/${plane.name}-horizon/secret-key`, #{
            "secret-key": random_secret(32),
        });
    }
});

// A deploy with a ControlPlane always seeds for that one.
private fn control_planes() {
    let own = [control_plane::id()];
    let listed = setting("KORC_CONTROLPLANES").split();
    let entries = if !setting("WITH_CONTROLPLANE") {
        listed
    } else if is_set("KORC_CONTROLPLANES") {
        own + listed
    } else {
        own
    };
    entries.map(|entry| {
        let parts = entry.split("/");
        #{ namespace: parts[0], name: parts[1], keystone_namespace: parts.get(2) ?? parts[0] }
    })
}

// ESO pushes a rotated password only to a path that is marked as its own.
private fn allow_push(bao, path) {
    let marks = (bao.read(`kv-v2/metadata/${path}`) ?? #{}).get("custom_metadata") ?? #{};
    if marks.get("managed-by") != "external-secrets" {
        bao.write(`kv-v2/metadata/${path}`, #{ custom_metadata: marks + #{ "managed-by": "external-secrets" } });
    }
}
