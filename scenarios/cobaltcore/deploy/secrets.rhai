// Steps 7 and 8: External Secrets reads from OpenBao.

import "../lib/deployment/settings" as settings;
import "../lib/deployment/overlays" as overlays;
import "render" as render;
import "releases" as releases;
import "converge" as converge;
import "openbao/eso_tenant" as eso_tenant;

task("openbao", #{
    needs: [
        "openbao-release", "certificates", "openbao-init", "openbao-unseal", "openbao-engines", "openbao-auth",
        "openbao-policies", "openbao-seeds",
    ],
    about: "OpenBao is installed, unsealed, configured and seeded",
});

task("secret-store", #{ needs: ["openbao"], about: "The ClusterSecretStore logs in to OpenBao" }, || {
    releases::wait_in_base("external-secrets");
    converge::settle(render::infrastructure("stores"), "POD_TIMEOUT");
});

// A ControlPlane's operator makes the tenant store itself.
task("tenant-store", #{
    needs: ["openbao"],
    when: !setting("WITH_CONTROLPLANE"),
    about: "The ESO tenant of the namespace openstack",
}, || {
    releases::wait_in_base("external-secrets");
    eso_tenant::onboard("openstack");
});

task("secrets", #{
    needs: ["secret-store", "tenant-store"],
    about: "Apply the ExternalSecrets, and wait for those of a standalone Keystone",
}, || {
    let rendered = render::infrastructure("secrets");
    // The others are for services that come later, and may have nothing to read yet.
    converge::apply_any(rendered.filter(|item| item.metadata.name !in overlays::SHIMS));
    converge::settle(rendered.filter(|item| item.metadata.name in overlays::SHIMS), "EXTERNALSECRET_TIMEOUT");
});
