// What the deploy leaves around Prometheus, and how long ago that was.

fn expect_services_in_kube_system() {
    let services = names_of("Service", "kube-system").filter(|name| name.starts_with("kube-prometheus-stack"));
    let allowed = ["kube-prometheus-stack-coredns", "kube-prometheus-stack-kubelet"];
    let holds = services.all(|name| name in allowed);
    expect(
        "the chart has no Service in kube-system but those of coredns and kubelet",
        holds,
        `it has [${services.join(", ")}]`,
    );
}

fn expect_hypervisor_monitoring() {
    let monitors = names_of("ServiceMonitor.monitoring.coreos.com", "openstack");
    expect(
        "the hypervisor operator has its ServiceMonitor",
        "hypervisor-operator" in monitors,
        `openstack has [${monitors.join(", ")}]`,
    );
    let rules = names_of("PrometheusRule.monitoring.coreos.com", "openstack");
    let has_both = ["operator", "eviction"].all(|part| `openstack-hypervisor-operator-${part}-alerts` in rules);
    expect("the hypervisor operator has both PrometheusRules", has_both, `openstack has [${rules.join(", ")}]`);
}

// The deploy's last word on Prometheus is to turn on the ServiceMonitors.
fn settle() {
    let made = objects("ServiceMonitor.monitoring.coreos.com", #{ namespace: "*" }).if_served().list();
    let ages = made.map(|monitor| epoch(now()) - epoch(monitor.metadata.creationTimestamp));
    let youngest = ages.reduce(|least, age| min(least, age), setting("PROMETHEUS_SETTLE").millis / 1000.0);
    let left = setting("PROMETHEUS_SETTLE") - seconds(max(youngest, 0.0).floor());
    if left >= seconds(1) {
        log(`the newest ServiceMonitor is younger than ${setting("PROMETHEUS_SETTLE")}; waiting ${left}`);
        sleep(left);
    }
}

private fn names_of(kind, namespace) {
    objects(kind, #{ namespace: namespace }).if_served().list().map(|found| found.metadata.name)
}
