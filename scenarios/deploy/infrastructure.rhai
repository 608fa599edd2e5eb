// Step 5: the Gateway and the backing services. Each is applied once its operator runs and its Secrets exist.

import "settings" as settings;
import "render" as render;
import "releases" as releases;
import "converge" as converge;

let standalone = !setting("WITH_CONTROLPLANE");

task("gateway", #{ needs: ["certificates"], about: "Step 5: the Gateway is Programmed" }, || {
    releases::wait_in_base("envoy-gateway");
    for gateway in result("render").base.only("Gateway") {
        gateway.wait_condition("Programmed", settings::within("HELMRELEASE_TIMEOUT"));
    }
});

task("memcached", #{ needs: ["base"], when: standalone, about: "Step 5: apply the standalone Memcached" }, || {
    releases::wait_in_base("memcached-operator");
    render::infrastructure("memcached").apply(settings::within("WEBHOOK_TIMEOUT"));
});

task("mariadb", #{ needs: ["secrets", "mariadb-unscaled"], when: standalone, about: "The standalone MariaDB is Ready" }, || {
    releases::wait_in_base("mariadb-operator");
    converge::settle(render::infrastructure("mariadb"), "POD_TIMEOUT");
});

task("garage", #{ needs: ["secret-store"], about: "Garage is Running, with its buckets and keys applied" }, || {
    let rendered = render::infrastructure("garage");
    converge::settle(rendered.only("ExternalSecret"), "EXTERNALSECRET_TIMEOUT");
    releases::wait_in_base("garage-operator");
    converge::settle(rendered.only("GarageCluster"), "POD_TIMEOUT");
    rendered.without("ExternalSecret").without("GarageCluster").apply(settings::within("WEBHOOK_TIMEOUT"));
});

task("other-infrastructure", #{ needs: ["releases", "certificates"], about: "Step 5: apply what no other task knows of the infrastructure overlay" }, || {
    render::infrastructure("other").apply(settings::within("WEBHOOK_TIMEOUT"));
});
