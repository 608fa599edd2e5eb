// Step 7: who may log in to OpenBao, and with which policy.

import "../../lib/openbao_api" as api;

setting("C5C3_OPERATOR_SERVICE_ACCOUNT", "c5c3-operator", "The account that may log in to OpenBao as c5c3-operator");
setting("C5C3_OPERATOR_NAMESPACE", "c5c3-system", "The namespace of that account");

task("openbao-auth", #{ needs: ["openbao-login"], about: "The auth methods and their roles" }, || {
    let bao = result("openbao-login");
    let clusters = ["management", "control-plane", "hypervisor", "storage"];

    let mounts = #{ approle: #{ type: "approle" } };
    for name in clusters {
        mounts[`kubernetes/${name}`] = #{ type: "kubernetes" };
    }
    api::enable(bao, "sys/auth", mounts);

    // Only this cluster exists so far. The ConfigMap holds the CA that every pod gets as ca.crt.
    let authority = object("ConfigMap", `${setting("OPENBAO_NAMESPACE")}/kube-root-ca.crt`).get().data["ca.crt"];
    api::ensure(
        bao,
        "auth/kubernetes/management/config",
        #{ kubernetes_host: "https://kubernetes.default.svc", kubernetes_ca_cert: authority },
    );

    for name in clusters {
        api::ensure(
            bao,
            `auth/kubernetes/${name}/role/eso-${name}`,
            role("external-secrets", "external-secrets", `eso-${name}`, "1h", "4h"),
        );
    }
    let roles = management_roles();
    for name in roles.keys() {
        api::ensure(bao, `auth/kubernetes/management/role/${name}`, roles[name]);
    }
    // For a site whose Ceph and hypervisors are clusters of their own.
    api::ensure(bao, "auth/kubernetes/storage/role/push-ceph-keys", roles["push-ceph-keys"]);
    let cinder_key = role("ceph-keys-read", "openstack", "read-ceph-client-cinder", "1h", "4h");
    api::ensure(bao, "auth/kubernetes/hypervisor/role/read-ceph-client-cinder", cinder_key);

    api::ensure(bao, "auth/approle/role/provisioner", app_role("ci-cd-provisioner", "8760h"));
    api::ensure(
        bao,
        "auth/approle/role/barbican",
        app_role("barbican-secretstore", "720h") + #{ secret_id_num_uses: 0 },
    );
});

private fn management_roles() {
    let roles = #{
        "push-ceph-keys": role("ceph-keys-push", "rook-ceph", "push-ceph-keys", "1h", "4h"),
        "read-ceph-keys": role("ceph-keys-read", "openstack", "read-ceph-keys", "1h", "4h"),
        "eso-tenant": role("eso-tenant-auth", "*", "eso-tenant", "1h", "4h"),
        "c5c3-operator": role(
            setting("C5C3_OPERATOR_SERVICE_ACCOUNT"),
            setting("C5C3_OPERATOR_NAMESPACE"),
            "c5c3-operator",
            "15m",
            "15m",
        ),
    };
    // A database lease dies with its token, so these tokens live as long as the longest lease.
    for name in ["keystone", "glance", "placement", "barbican", "neutron", "cinder", "nova-api", "nova-cell", "order"] {
        roles[`${name}-db`] = role(`${name}-db-creds`, "*", `${name}-db-dynamic`, "72h", "72h");
    }
    roles
}

private fn role(account, namespace, policy, ttl, max_ttl) {
    token(policy, ttl, max_ttl)
        + #{ bound_service_account_names: [account], bound_service_account_namespaces: [namespace] }
}

private fn app_role(policy, secret_id_ttl) {
    token(policy, "1h", "4h") + #{ secret_id_ttl: api::ttl(secret_id_ttl) }
}

private fn token(policy, ttl, max_ttl) {
    #{ token_policies: [policy], token_ttl: api::ttl(ttl), token_max_ttl: api::ttl(max_ttl) }
}
