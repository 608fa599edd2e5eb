// The settings that several parts read, and what follows from them. A part declares its own.

import "../control_plane";
import "../stack" as stack;

setting(
    "HELMRELEASE_TIMEOUT",
    seconds(600),
    "Each wait for Flux; at least 20 minutes for the releases with WITH_PROMETHEUS",
);
setting("POD_TIMEOUT", seconds(300), "Each wait for pods, CRDs and custom resources");
setting("EXTERNALSECRET_TIMEOUT", seconds(120), "Each wait for ExternalSecrets");
setting("WEBHOOK_TIMEOUT", seconds(120), "Each wait for an admission webhook to answer");

setting("WITH_CHAOS_MESH", false, "Deploy Chaos Mesh");
setting("WITH_PROMETHEUS", false, "Deploy Prometheus and Grafana, and turn on the operators' ServiceMonitors");
setting("WITH_DIZZY", false, "Deploy VictoriaMetrics and Grafana for dizzy");
setting("WITH_NFS", false, "Deploy the NFS server and its CSI driver");
setting("WITH_MESSAGING", false, "Deploy a RabbitMQ broker");
setting("WITH_CEPH", false, "Deploy Rook and Ceph (external only)");
setting("WITH_VPA", false, "Deploy the VPA recommender; implies WITH_METRICS_SERVER (kind only)");
setting("WITH_METRICS_SERVER", false, "Deploy metrics-server (kind only)");
setting("WITH_FRR_K8S", false, "Deploy frr-k8s, for the nodes labelled openstack.c5c3.io/frr-k8s=true (kind only)");
setting("WITH_REGISTRY_CACHE", false, "Pull images through local caches; needs a fresh cluster (kind only)");
setting("WITH_OVN_KERNEL_MODULES", false, "Load openvswitch and geneve on this machine (kind only)");

setting(
    "WITH_CONTROLPLANE",
    false,
    "Run the operators in place of a standalone MariaDB and Memcached; needs a fresh cluster",
);
setting("CONTROLPLANE_OPERATORS", "flux", "Who installs the operators: flux, or with any other value the caller");
setting("WITH_CONTROLPLANE_CR", false, "Also apply the ControlPlane of kind/controlplane");
setting("INFRA_ONLY", false, "Run none of the CobaltCore operators");
setting("KIND_HOST_PORT", 443, "The host port of the Gateway on kind", #{ min: 1, max: 65535 });

export const ON_KIND = stack::TARGET == "kind";
export const EXTERNAL = stack::TARGET == "external";

export const FLUX_CONTROLPLANE = setting("WITH_CONTROLPLANE") && setting("CONTROLPLANE_OPERATORS") == "flux";
export const RUNS_OPERATORS = FLUX_CONTROLPLANE && !setting("INFRA_ONLY");
export const APPLIES_CONTROLPLANE = RUNS_OPERATORS && setting("WITH_CONTROLPLANE_CR");

// The overlays that the flags ask for: each one's flag, and its directory.
fn opt_ins() {
    let all = [
        ["WITH_CHAOS_MESH", "chaos-mesh"],
        ["WITH_PROMETHEUS", "prometheus"],
        [if setting("WITH_VPA") { "WITH_VPA" } else { "WITH_METRICS_SERVER" }, "metrics-server"],
        ["WITH_VPA", "vpa"],
        ["WITH_FRR_K8S", "frr-k8s"],
        ["WITH_DIZZY", "dizzy"],
        ["WITH_NFS", "nfs"],
        ["WITH_CEPH", "ceph"],
        ["WITH_CEPH", "ceph/cluster"],
        ["WITH_MESSAGING", "messaging"],
    ];
    all.filter(|row| setting(row[0])).map(|row| #{
        flag: row[0],
        name: row[1],
        // Every target has the same broker.
        directory: if row[1] == "messaging" {
            overlay_path("kind/messaging")
        } else {
            stack::overlay_directory(row[1])
        },
    })
}

// The option for a wait or an apply, from one of the timeout settings.
fn within(timeout) {
    #{ timeout: setting(timeout) }
}
