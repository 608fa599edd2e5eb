// Prometheus, which is uninstalled while the release that holds its CRDs is still there.

import "removal" as removal;

fn remove() {
    removal::remove("the kube-prometheus-stack HelmRelease", removal::release("monitoring/kube-prometheus-stack"));
    removal::remove_claims("monitoring");
}
