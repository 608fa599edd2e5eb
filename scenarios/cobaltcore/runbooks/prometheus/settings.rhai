// The bounds of the Prometheus run, and what links its first step to its last.

setting("PROMETHEUS_SETTLE", minutes(10), "How old the deploy must be before the targets are judged");
setting(
    "PROMETHEUS_SAMPLE_TIMEOUT",
    minutes(2),
    "For the first scrape, rule evaluation and memory reading of a new pod",
);
setting("PROMETHEUS_ROLLOUT_TIMEOUT", minutes(5), "For the replaced pod");
setting("PROMETHEUS_VOLUME_TIMEOUT", minutes(10), "For the volume to go after the teardown");
setting("KUBE_SYSTEM_BEFORE", "", "For after-teardown: the file that before-deploy wrote", #{ path: true });
