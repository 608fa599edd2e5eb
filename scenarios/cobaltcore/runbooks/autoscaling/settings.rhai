// The bounds and holds of the autoscaling run.

setting(
    "PLACEMENT_CPU",
    "15m",
    "The CPU request that the sizing profile gives Placement; below V1's 50m",
    #{ pattern: "[1-4]?[0-9]m" },
);
setting("VPA_INTERVAL", seconds(5), "Between two lines of vpa.log");
setting("VPA_READY_TIMEOUT", minutes(2), "For Placement's VPAReady to follow the block");
setting("VPA_TARGET_TIMEOUT", minutes(10), "For the recommender's target to reach a case's floor");
setting("VPA_HOLD", minutes(5), "How long the updater gets in each case");
setting("VPA_SUCCESSOR_TIMEOUT", minutes(7), "For a deleted pod to go and its successor to be ready");
setting("CONTROLPLANE_READY_TIMEOUT", minutes(10), "For the ControlPlane to be Ready after a case");

setting("HPA_INTERVAL", seconds(10), "Between two lines of hpa.log");
setting("HPA_METRIC_TIMEOUT", minutes(5), "For the HPA to read a CPU utilization");
setting("HPA_IDLE_TIMEOUT", minutes(5), "For one replica before the load");
setting("HPA_SCALE_TIMEOUT", minutes(10), "For the scale-out, and for the scale-in");
setting("HPA_GONE_TIMEOUT", minutes(2), "For the HPA to go with its block");
setting("HPA_LOAD", minutes(15), "How long the Job posts tokens");
setting("HPA_LOAD_GRACE", seconds(400), "How much longer than that the Job may take");

setting(
    "PLATFORM_NAMESPACES",
    "default firewall kube-node-lease kube-public kube-system metallb-system",
    "For after-teardown",
);
