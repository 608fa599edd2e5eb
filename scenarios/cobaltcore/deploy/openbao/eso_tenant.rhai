// The ESO tenant of a namespace: an identity, and a SecretStore that reads only that namespace's paths.

import "../../lib/deployment/settings" as settings;
import "../converge" as converge;

let go_duration = #{ pattern: "([0-9]+[hms])+" };
setting(
    "TENANT_NAMESPACE",
    "openstack",
    "The namespace for the tasks openbao-eso-tenant and openbao-database-tenant",
    #{ pattern: "[a-z0-9]([a-z0-9-]*[a-z0-9])?" },
);
setting("CERT_DURATION", "8760h", "The life of an ESO tenant's client certificate", go_duration);
setting("CERT_RENEW_BEFORE", "720h", "How long before its end that certificate is renewed", go_duration);
setting("OPENBAO_CA_ISSUER", "openbao-ca-issuer", "The ClusterIssuer of that certificate");
setting(
    "OPENBAO_SERVER",
    `https://openbao.${setting("OPENBAO_NAMESPACE")}.svc:8200`,
    "OpenBao's URL in an ESO tenant's store",
);

task("openbao-eso-tenant", #{
    after: ["secrets"],
    on_request: true,
    about: "Onboard TENANT_NAMESPACE as an ESO tenant",
}, || {
    let namespace = setting("TENANT_NAMESPACE");
    if !object("Namespace", namespace).exists() {
        refuse(`TENANT_NAMESPACE: there is no namespace ${namespace}`);
    }
    onboard(namespace);
});

fn onboard(namespace) {
    let account = "eso-tenant-auth";
    let client_tls = "eso-tenant-client-tls";
    let identity = [
        #{ apiVersion: "v1", kind: "ServiceAccount", metadata: #{ namespace: namespace, name: account } },
        certificate(namespace, client_tls),
    ];
    identity.apply(settings::within("WEBHOOK_TIMEOUT")).wait_ready(#{ timeout: "2m" });
    converge::settle([store(namespace, account, client_tls)], "POD_TIMEOUT");
}

private fn certificate(namespace, name) {
    #{
        apiVersion: "cert-manager.io/v1",
        kind: "Certificate",
        metadata: #{ namespace: namespace, name: name },
        spec: #{
            secretName: name,
            commonName: `${name}.${namespace}.svc`,
            usages: ["client auth"],
            duration: setting("CERT_DURATION"),
            renewBefore: setting("CERT_RENEW_BEFORE"),
            issuerRef: #{ kind: "ClusterIssuer", name: setting("OPENBAO_CA_ISSUER") },
        },
    }
}

private fn store(namespace, account, client_tls) {
    let vault = #{
        server: setting("OPENBAO_SERVER"),
        path: "kv-v2",
        version: "v2",
        auth: #{ kubernetes: #{
            mountPath: "kubernetes/management",
            role: "eso-tenant",
            serviceAccountRef: #{ name: account },
        } },
        caProvider: #{ type: "Secret", name: client_tls, key: "ca.crt" },
        tls: #{
            certSecretRef: #{ name: client_tls, key: "tls.crt" },
            keySecretRef: #{ name: client_tls, key: "tls.key" },
        },
    };
    #{
        apiVersion: "external-secrets.io/v1",
        kind: "SecretStore",
        metadata: #{ namespace: namespace, name: "openbao-tenant-store" },
        spec: #{ provider: #{ vault: vault } },
    }
}
