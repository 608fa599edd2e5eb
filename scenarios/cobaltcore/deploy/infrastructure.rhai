// Step 5: the backing services. Each is applied once its operator runs and its Secrets exist.

import "../lib/deployment/settings" as settings;
import "render" as render;
import "releases" as releases;
import "converge" as converge;

let standalone = !setting("WITH_CONTROLPLANE");

task("memcached", #{
    needs: ["openbao-tenant"],
    when: standalone,
    about: "Apply the standalone Memcached",
}, || {
    releases::wait_in_base("memcached-operator");
    converge::apply_any(render::infrastructure("memcached"));
});

task("mariadb", #{
    needs: ["secrets", "mariadb-unscaled", "openbao-tenant"],
    when: standalone,
    about: "The standalone MariaDB is Ready",
}, || {
    releases::wait_in_base("mariadb-operator");
    converge::settle(render::infrastructure("mariadb"), "POD_TIMEOUT");
});

task("garage", #{ needs: ["secret-store"], about: "Garage is Running, with its buckets and keys applied" }, || {
    let rendered = render::infrastructure("garage");
    converge::settle(rendered.only("ExternalSecret"), "EXTERNALSECRET_TIMEOUT");
    releases::wait_in_base("garage-operator");
    converge::settle(rendered.only("GarageCluster"), "POD_TIMEOUT");
    converge::apply_any(rendered.without("ExternalSecret").without("GarageCluster"));
});

task("other-infrastructure", #{
    needs: ["releases", "certificates", "openbao-tenant"],
    prune: true,
    about: "Apply what no other task knows of the infrastructure overlay",
}, || {
    converge::apply_any(render::infrastructure("other"));
});
