// Checks the Prometheus stack: its targets, queries, alerts, dashboards, and that metrics outlive the pod, which it
// deletes.
// Needs a lab that was deployed with WITH_PROMETHEUS=true, and its hypervisors.

import "lib/consent" as consent;
import "lib/metrics_stack" as metrics_stack;
import "runbooks/prometheus/settings";
import "runbooks/prometheus/kube_system" as kube_system;
import "runbooks/prometheus/state" as state;
import "runbooks/prometheus/scraping" as scraping;
import "runbooks/prometheus/storage" as storage;

exclusive();

task("before-deploy", #{ on_request: true, about: "Step 1: the lab is bare; save the objects of kube-system" }, || {
    metrics_stack::expect_bare(["openstack", "monitoring", "flux-system"]);
    kube_system::save();
});

task("consent", #{ about: "Ask before the pod is deleted" }, || consent::ask("Delete the Prometheus pod"));

task("state", #{
    after: ["consent"],
    about: "Step 2: the release, the namespace, the claim, the monitor and the rules",
}, || {
    metrics_stack::expect_release("monitoring/kube-prometheus-stack");
    metrics_stack::expect_marked("monitoring", "labels", "apiserver-proxy.networking.gardener.cloud/inject", "disable");
    metrics_stack::expect_marked("monitoring", "annotations", "chaos-mesh.org/inject", "enabled");
    metrics_stack::expect_claim(objects("PersistentVolumeClaim", #{ namespace: "monitoring" }), "10Gi");
    state::expect_services_in_kube_system();
    state::expect_hypervisor_monitoring();
});

task("settle", #{ after: ["state"], about: "Wait until the deploy is old enough" }, || state::settle());

task("targets", #{ needs: ["settle"], about: "Step 3: every scrape target is up" }, || scraping::expect_targets());

task("queries", #{
    needs: ["settle"],
    after: ["targets"],
    about: "Step 4: the dashboard's expressions, and the alerts",
}, || {
    scraping::expect_panels();
    scraping::expect_alerts();
});

task("dashboards", #{ after: ["queries"], about: "Step 5: Grafana has both dashboards" }, || {
    let admin = object("Secret", "monitoring/kube-prometheus-stack-grafana");
    let login = secret(base64_encode(`${admin.secret_value("admin-user")}:${admin.secret_value("admin-password")}`));
    let grafana = `http://${object("Service", "monitoring/kube-prometheus-stack-grafana").tunnel(80).address}`;
    let signed_in = #{ headers: #{ Authorization: `Basic ${login}` } };
    metrics_stack::expect_dashboards(grafana, signed_in, ["hypervisor-operator", "keystone-operator"]);
});

task("storage", #{ needs: ["consent"], after: ["dashboards"], about: "Step 6: a new pod has the old metrics" }, || {
    storage::expect_survival();
});

task("after-teardown", #{ on_request: true, about: "Step 7: kube-system is as before, and the volume is gone" }, || {
    kube_system::expect_unchanged();
    metrics_stack::expect_gone("monitoring", setting("PROMETHEUS_VOLUME_TIMEOUT"));
});
