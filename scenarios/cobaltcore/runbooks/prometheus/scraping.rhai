// What Prometheus scrapes, and what the hypervisor operator's panels and alerts make of it.

import "api" as api;

fn expect_targets() {
    let prometheus = api::open();
    let targets = once_known("every target to be scraped", || {
        api::ask(prometheus, "targets?state=active").activeTargets.map(|target| #{
            job: target.at("labels.job", ""),
            namespace: target.at("labels.namespace", ""),
            health: target.health,
            error: target.lastError,
        })
    });
    let rows = targets.map(|target| [target.job, target.namespace, target.health, target.error].join("\t") + "\n");
    rows.sort();
    write_file("targets.tsv", rows.join(""));

    for operator in ["keystone", "horizon", "glance", "placement", "barbican", "ovn", "neutron", "cinder", "nova"] {
        let own = targets.filter(|target| target.namespace == `${operator}-system`);
        expect(`a target in ${operator}-system is up`, own.some(|target| target.health == "up"), shown(own));
    }
    let own = targets.filter(|target| target.job == "hypervisor-operator-controller-manager-metrics-service");
    let is_clean = !own.is_empty() && own.all(|target| target.health == "up" && target.error == "");
    expect("the hypervisor operator's target is up without an error", is_clean, shown(own));
    let down = targets.filter(|target| target.health != "up");
    expect(
        "no target is down",
        !targets.is_empty() && down.is_empty(),
        `${down.len()} of ${targets.len()} are not up: ${shown(down)}`,
    );

    expect_chart_job(targets, "apiserver", ["kubeApiServer.enabled"]);
    expect_chart_job(targets, "coredns", ["coreDns.enabled"]);
    expect_chart_job(targets, "kubelet", ["kubelet.enabled", "prometheusOperator.kubeletService.enabled"]);
}

// From the dashboard that is deployed, which is the one that Grafana loads.
fn expect_panels() {
    let prometheus = api::open();
    let time = api::time(prometheus);
    let dashboard = parse_json(
        object("ConfigMap", "monitoring/hypervisor-operator-dashboard").get().data["hypervisor-operator.json"]
    );
    let queries = [];
    for panel in dashboard.panels {
        queries += panel.at("targets", []).map(|target| {
            api::series(prometheus, target.expr, time) + #{ expression: target.expr }
        });
    }
    write_file("queries.txt", queries.map(|query| `${query.count} ${query.expression}` + "\n").join(""));

    let errors = queries.map(|query| query.error).filter(|error| error != "");
    expect("the dashboard's four expressions evaluate", queries.len() == 4
        && errors.is_empty(), `${queries.len()} expressions, errors: [${errors.join("; ")}]`);
    for panel in [
        ["reconciliation rate", "controller_runtime_reconcile_total"],
        ["workqueue depth", "workqueue_depth"],
    ] {
        let count = queries.filter(|query| query.expression.contains(panel[1])).at("0.count", 0);
        expect(`the ${panel[0]} has series`, count > 0, `${count} series`);
    }
}

fn expect_alerts() {
    let prometheus = api::open();
    let alerts = once_known("every alert to be evaluated", || {
        let groups = api::ask(prometheus, "rules").groups;
        groups.retain(|group| group.file.matches("openstack-hypervisor-operator-(operator|eviction)-alerts"));
        groups.reduce(|rules, group| rules + group.rules, [])
    });
    let listed = alerts.map(|alert| `${alert.name} ${alert.health} ${alert.at("lastError", "")}`.trimmed());
    let holds = alerts.len() == 10 && alerts.all(|alert| alert.health == "ok");
    expect("the hypervisor operator's 10 alerts are ok", holds, `${alerts.len()} alerts: [${listed.join(", ")}]`);
}

// Only the lab shows whether these jobs of the chart can be fed. `switches` are the values that turn one off.
private fn expect_chart_job(targets, job, switches) {
    let release = object("HelmRelease.helm.toolkit.fluxcd.io", "monitoring/kube-prometheus-stack").if_served().list();
    let own = targets.filter(|target| target.job == job);
    if own.is_empty() && !release.at(`0.spec.values.${switches[0]}`, true) {
        return log(`the job ${job} is switched off`);
    }
    let stays = own.some(|target| target.health == "up");
    let advice = if stays { "" } else { `; set ${switches.join(" and ")} to false in the overlay, and deploy again` };
    expect(`the chart's job ${job} has a target up`, stays, shown(own) + advice);
}

// A pod that has just started knows nothing yet. After the bound, what is still unknown is judged as it is.
private fn once_known(what, read) {
    let are_known = |found| !found.is_empty() && found.all(|one| one.health != "unknown");
    settled(what, read, are_known, #{ timeout: setting("PROMETHEUS_SAMPLE_TIMEOUT") })
}

private fn shown(targets) {
    `[${targets.map(|target| `${target.job} ${target.health} ${target.error}`.trimmed()).join("; ")}]`
}
