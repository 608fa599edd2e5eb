//! The configuration and command lines of containerd, the kubelet and kube-proxy on a node.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::{Node, SANDBOX_LABEL, command};
use crate::base::error::Result;
use crate::target::sandbox::platform::cgroups::Cgroups;
use crate::target::sandbox::platform::state::NodePlan;
use crate::target::sandbox::platform::{files, namespaces, network};

pub const CONTAINERD_SOCKET: &str = "/run/containerd/containerd.sock";
pub const KUBECONFIG: &str = "/etc/kubernetes/kubeconfig";
pub const CA: &str = "/etc/kubernetes/ca.crt";
const KUBELET_CONFIG: &str = "/etc/kubernetes/kubelet.json";

pub fn containerd(node: Node, plan: &NodePlan) -> Result<Command> {
    // The sandbox may not be allowed to lower an OOM score or to set a memory limit.
    let config = format!(
        r#"version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{}"
restrict_oom_score_adj = true
disable_cgroup = true
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
"#,
        plan.base.name()
    );
    install("/etc/containerd/config.toml", &config)?;
    // Routed, not bridged: kube-proxy then sees replies without the br_netfilter module.
    let pod_network = json!({
        "cniVersion": "1.0.0",
        "name": "pods",
        "plugins": [{
            "type": "ptp",
            "ipam": { "type": "host-local", "subnet": node.pod_cidr(), "routes": [{ "dst": "0.0.0.0/0" }] },
        }],
    });
    install("/etc/cni/net.d/10-pods.conflist", &pod_network.to_string())?;

    let mut containerd = command("containerd");
    if matches!(plan.cgroups, Cgroups::V1 { .. }) {
        // The kubelet needs this read-only mount, and runc would fail to make cgroups in it.
        namespaces::without_mount(&mut containerd, c"/sys/fs/cgroup/memory");
    }
    Ok(containerd)
}

pub fn kubelet(node: Node) -> Result<Command> {
    let config = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": format!("unix://{CONTAINERD_SOCKET}"),
        "authentication": { "x509": { "clientCAFile": CA } },
        "clusterDNS": [network::DNS_ADDRESS.ip()],
        "clusterDomain": network::CLUSTER_DOMAIN,
        "cgroupDriver": "cgroupfs",
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "failSwapOn": false,
        // Fail, rather than write a machine-wide setting.
        "protectKernelDefaults": true,
        "oomScoreAdj": 0,
        "makeIPTablesUtilChains": false,
        // A collected image could not be pulled again.
        "imageGCHighThresholdPercent": 100,
        "evictionHard": { "nodefs.available": "0%", "imagefs.available": "0%", "nodefs.inodesFree": "0%" },
        "containerLogMaxSize": "100Mi",
    });
    install(KUBELET_CONFIG, &config.to_string())?;
    let mut kubelet = command("kubelet");
    kubelet.args(["--config", KUBELET_CONFIG, "--kubeconfig", KUBECONFIG]);
    kubelet.arg(format!("--node-ip={}", node.address())).arg(format!("--node-labels={SANDBOX_LABEL}=true"));
    Ok(kubelet)
}

pub fn kube_proxy() -> Command {
    let mut proxy = command("kube-proxy");
    proxy.args(["--kubeconfig", KUBECONFIG, "--cluster-cidr", network::POD_CIDR, "--proxy-mode=nftables"]);
    // The size of the connection table is machine-wide.
    proxy.args(["--conntrack-max-per-core=0", "--oom-score-adj=0"]);
    proxy
}

/// Writes a file of the node, and the directories above it.
pub fn install(path: &str, content: &str) -> Result<()> {
    Path::new(path).parent().map_or(Ok(()), files::create_dir)?;
    files::write(path, content)
}
