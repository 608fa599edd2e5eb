// Steps 3 and 4: the opt-ins that are one overlay each. NFS and Ceph have files of their own.

import "../lib/public_names" as public_names;
import "../lib/deployment/settings" as settings;
import "releases" as releases;
import "converge" as converge;

let with_vpa = setting("WITH_VPA");

opt_in("chaos-mesh", setting("WITH_CHAOS_MESH"), ["base"], "Chaos Mesh, and on a lab its kernel module loader");
opt_in("prometheus", setting("WITH_PROMETHEUS"), ["base"], "Prometheus and Grafana");
opt_in("metrics-server", setting("WITH_METRICS_SERVER") || with_vpa, ["base"], "the resource metrics API");
opt_in("vpa", with_vpa, ["metrics-server"], "the VPA recommender");
opt_in("frr-k8s", setting("WITH_FRR_K8S"), ["base"], "frr-k8s");

task("dizzy", #{
    needs: ["base", "gateway"],
    when: setting("WITH_DIZZY"),
    about: "VictoriaMetrics and Grafana for dizzy",
}, || {
    releases::apply_opt_in("dizzy");
    converge::apply_any(public_names::moved(result("gateway"), result("render")["dizzy-route"]));
    releases::wait_for_opt_in("dizzy");
});

// The recommender measures only the topmost scalable controller, and a MariaDB's scale names no pods.
task("mariadb-unscaled", #{
    needs: ["base"],
    when: with_vpa,
    about: "Take the scale subresource off the MariaDB CRD, for the VPA",
}, || {
    let name = "mariadbs.k8s.mariadb.com";
    releases::wait_in_base("mariadb-operator-crds");
    converge::wait_for_crds([name]);
    let crd = object("CustomResourceDefinition", name);
    let removals = [];
    for (version, index) in crd.get().spec.versions {
        if version.has("subresources.scale") {
            removals.push(#{ op: "remove", path: `/spec/versions/${index}/subresources/scale` });
        }
    }
    if !removals.is_empty() {
        crd.patch(removals, #{ type: "json" });
    }
});

task("messaging", #{
    needs: ["rabbitmq-operators", "openbao-tenant"],
    when: setting("WITH_MESSAGING"),
    about: "The RabbitMQ broker",
}, || {
    let rendered = result("render").messaging;
    rendered.apply(settings::within("WEBHOOK_TIMEOUT"));
    rendered.only("RabbitmqCluster").wait_condition("AllReplicasReady", settings::within("POD_TIMEOUT"));
});

private fn opt_in(name, is_wanted, needs, about) {
    task(name, #{ needs: needs, when: is_wanted, about: `Step 3: ${about}` }, || {
        releases::apply_opt_in(name);
        releases::wait_for_opt_in(name);
    });
}
