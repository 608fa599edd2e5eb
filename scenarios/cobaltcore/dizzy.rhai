// Churns Keystone with dizzy from this machine, and checks that its metrics reach Grafana and outlive VictoriaMetrics'
// pod.
// Needs a ControlPlane and a deploy with WITH_DIZZY=true, and Go or DIZZY_BIN.

import "lib/consent" as consent;
import "lib/gateway" as gateway;
import "lib/metrics_stack" as metrics_stack;
import "runbooks/dizzy/load" as load;
import "runbooks/dizzy/metrics" as metrics;
import "runbooks/dizzy/other_runs" as other_runs;
import "lib/dizzy_tool" as tool;

exclusive();

let is_external = setting("EXTERNAL_CLUSTER", false, "The context is a lab such as metal-stack, and not kind");
setting("KIND_CLUSTER", "cobaltcore", "The kind cluster", #{ pattern: "[a-z0-9.-]+" });
setting("DIZZY_VOLUME_TIMEOUT", minutes(10), "For the volume to go after the teardown");
setting(
    "DIZZY_PRESSURE_PROFILE",
    "",
    "For pressure: a file of the checkout's tests/load/keystone-pressure, without .yaml",
    #{ pattern: "[A-Za-z0-9_-]+" },
);
setting("DIZZY_COMPARE_BASE", "", "For compare: the run-*.json of one pressure run", #{ path: true });
setting("DIZZY_COMPARE_OTHER", "", "For compare: that of another", #{ path: true });

task("before-deploy", #{ on_request: true, about: "Step 1: the lab is bare" }, || {
    metrics_stack::expect_bare(["openstack", "dizzy", "flux-system"]);
});

task("after-deploy", #{
    on_request: true,
    about: "Step 1: the deploy in DEPLOY_RUN passed, with its dizzy: lines",
}, || {
    other_runs::expect_deploy();
});

task("consent", #{ about: "Ask before the lab is put under load" }, || {
    let kind = `kind-${setting("KIND_CLUSTER")}`;
    if is_external {
        consent::ask("Run dizzy and replace its VictoriaMetrics pod");
    } else if cluster().context != kind {
        refuse(`the context is ${cluster().context}, not ${kind}: set KIND_CLUSTER, or EXTERNAL_CLUSTER=true`);
    }
});

task("state", #{ after: ["consent"], about: "Step 2: the releases, the label, the Service and the claim" }, || {
    metrics::expect_stack(is_external);
});

task("health", #{ after: ["consent"], about: "Step 3: VictoriaMetrics answers through a tunnel" }, || {
    metrics::expect_healthy()
});

task("install", #{ after: ["consent"], about: "Install dizzy, unless DIZZY_BIN names it" }, || load::install_dizzy());

task("access", #{ needs: ["consent"], about: "Open the tunnels, and write clouds.yaml for the length of the run" }, || {
    load::prepare_access(if is_external { load::reach_gateway() })
});

churn("keystone", ["state", "health"], false, "Step 4: churn Keystone, by default for five minutes");
churn("glance", ["state", "health", "keystone"], true, "Churn Glance");

task("pressure", #{
    needs: ["install", "access"],
    after: ["keystone", "glance"],
    on_request: true,
    about: "Load Keystone's token path by a profile",
}, || {
    let profile = setting("DIZZY_PRESSURE_PROFILE");
    let path = checkout_path(`tests/load/keystone-pressure/${profile}.yaml`);
    if !is_set("DIZZY_SCENARIO") && !file_exists(path) {
        refuse("pressure needs DIZZY_SCENARIO, or --overlays with a checkout that has DIZZY_PRESSURE_PROFILE");
    }
    let scenario = if is_set("DIZZY_SCENARIO") { tool::scenario_for("keystone") } else { read_file(path) };
    load::run_dizzy(result("install"), result("access"), "pressure", ["keystone", "pressure"], scenario);
});

task("compare", #{ needs: ["install"], on_request: true, about: "Compare the records of two pressure runs" }, || {
    load::compare_records(
        result("install"),
        tool::file_named_by("DIZZY_COMPARE_BASE"),
        tool::file_named_by("DIZZY_COMPARE_OTHER"),
    );
});

task("metric-names", #{
    after: ["keystone", "glance", "pressure"],
    about: "Step 5: VictoriaMetrics has the five metric families",
}, || {
    metrics::expect_families(result("glance") ?? result("keystone"));
});

task("dashboards", #{
    after: ["keystone", "glance", "pressure", "metric-names"],
    about: "Step 6: Grafana has the three dashboards, and a number for each",
}, || {
    metrics::expect_grafana(gateway::open(0))
});

// On kind the metrics are in an emptyDir.
task("storage", #{
    needs: ["consent", "dashboards"],
    when: is_external,
    about: "Step 7: a new pod has the same numbers",
}, || {
    metrics::expect_metrics_survive(gateway::open(0), result("dashboards"));
});

task("after-teardown", #{
    on_request: true,
    about: "Step 8: the teardown in TEARDOWN_RUN passed, and the namespace and its volume are gone",
}, || {
    other_runs::expect_teardown();
    metrics_stack::expect_gone("dizzy", setting("DIZZY_VOLUME_TIMEOUT"));
});

// The task returns when it started dizzy, if there is an export to wait for.
private fn churn(service, after, on_request, about) {
    task(service, #{ needs: ["install", "access"], after: after, on_request: on_request, about: about }, || {
        let began = now();
        let has_churned = load::run_dizzy(
            result("install"),
            result("access"),
            service,
            [service, "chaos"],
            tool::scenario_for(service),
        );
        if has_churned { began }
    });
}
