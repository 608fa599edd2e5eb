// The database tenant of a ControlPlane: for each service, a connection to its MariaDB and a role
// that makes short-lived users for its schemas.

import "openbao_api" as api;

setting("DB_CREDS_DEFAULT_TTL", duration("48h"), "The lease of a database user that OpenBao makes");
setting("DB_CREDS_MAX_TTL", duration("72h"), "The longest such lease");

// `within` bounds the wait for the databases to be ready.
fn onboard(bao, namespace, name, within) {
    let plane = object("ControlPlane", `${namespace}/${name}`).get();
    let server = plane.at("spec.infrastructure.database.clusterRef.name", "openstack-db");
    let legs = legs(plane);

    let namespaces = legs.map(|leg| leg.namespace);
    namespaces.sort();
    namespaces.dedup();
    let databases = namespaces.map(|home| object("MariaDB", `${home}/${server}`));
    databases.wait_exists(#{ timeout: "5m" });
    databases.wait_ready(within);

    for leg in legs {
        let role = `${leg.name}-${leg.namespace}`;
        // Written every time, because OpenBao does not tell which password it has.
        bao.write(`database/mariadb/config/${role}`, #{
            plugin_name: "mysql-database-plugin",
            connection_url: `{{username}}:{{password}}@tcp(${server}.${leg.namespace}.svc:3306)/`,
            username: "root",
            password: root_password(leg.namespace, server),
            verify_connection: false,
            allowed_roles: if leg.name == "keystone" { [role, `order.${namespace}.*`] } else { [role] },
        });
        api::ensure(bao, `database/mariadb/roles/${role}`, #{
            db_name: role,
            creation_statements: ["CREATE USER '{{name}}'@'%' IDENTIFIED BY '{{password}}';"]
                + leg.schemas.map(|schema| grant(schema)),
            revocation_statements: ["DROP USER IF EXISTS '{{name}}'@'%';"],
            default_ttl: setting("DB_CREDS_DEFAULT_TTL").millis / 1000,
            max_ttl: setting("DB_CREDS_MAX_TTL").millis / 1000,
        });
    }
}

// Keystone always, and every other service that the ControlPlane has on the shared database.
private fn legs(plane) {
    let all = [#{
        service: "keystone",
        name: "keystone",
        schemas: [plane.at("spec.infrastructure.database.database", "keystone")],
    }];
    for service in ["glance", "placement", "barbican", "neutron", "cinder"] {
        all.push(#{ service: service, name: service, schemas: [service] });
    }
    all.push(#{ service: "nova", name: "nova-api", schemas: ["nova_api"] });
    all.push(#{ service: "nova", name: "nova-cell", schemas: ["nova", "nova_cell0"] });

    let wanted = [];
    for leg in all {
        let spec = `spec.services.${leg.service}`;
        if leg.service == "keystone" || (plane.has(spec) && !plane.has(`${spec}.dedicatedBackingServices.database`)) {
            wanted.push(leg + #{ namespace: plane.at(`${spec}.namespace.name`, plane.metadata.namespace) });
        }
    }
    wanted
}

private fn root_password(namespace, server) {
    let reference = object("MariaDB", `${namespace}/${server}`).get().at("spec.rootPasswordSecretKeyRef", #{});
    if !reference.has("name") {
        fail(`MariaDB ${namespace}/${server} has no spec.rootPasswordSecretKeyRef`);
    }
    object("Secret", `${namespace}/${reference.name}`).secret_value(reference.at("key", "password"))
}

// The name comes from the cluster and goes into SQL. In a GRANT, `_` is a wildcard.
private fn grant(schema) {
    if !schema.matches("^[A-Za-z0-9_$-]+$") {
        fail(`the ControlPlane's database name ${to_json(schema)} is not a plain schema name`);
    }
    "GRANT ALL PRIVILEGES ON `" + schema.replaced("_", "\\_") + "`.* TO '{{name}}'@'%';"
}
