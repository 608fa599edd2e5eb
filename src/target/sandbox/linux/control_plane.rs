//! The command lines of etcd and the Kubernetes servers, and asking the API server how far it is.
//!
//! The servers run in the state directory and name their files relative to it, which also keeps etcd's
//! sockets within the length limit of a socket path.

use std::net::{Ipv4Addr, SocketAddr};
use std::process::{Command, Stdio};
use std::time::Duration;

use k8s_openapi::api::core::v1;
use reqwest::blocking::{Client, Response};

use super::files;
use super::node::Node;
use super::pki::Credentials;
use super::state::{Plan, State};
use crate::error::{Context, Result};

pub const SERVICE_CIDR: &str = "10.96.0.0/16";
pub const API_SERVICE_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 96, 0, 1);
/// The kubeconfig of the sandbox's own components.
pub const INTERNAL_KUBECONFIG: &str = "internal.kubeconfig";

/// etcd has no authentication here, so it listens on sockets that only the owner of the state
/// directory can reach. It insists on a port in their names.
const ETCD_CLIENT_URL: &str = "unix://etcd-client:0";
const ETCD_PEER_URL: &str = "unix://etcd-peer:0";

const AUDIT_POLICY: &str = "\
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: Metadata
";

pub struct ControlPlane<'a> {
    pub state: &'a State,
    pub plan: &'a Plan,
    pub api_address: SocketAddr,
}

impl ControlPlane<'_> {
    pub fn etcd(&self) -> Command {
        let mut command = self.server("etcd");
        command
            .args(["--data-dir=etcd", "--logger=zap", "--unsafe-no-fsync"])
            // The only member need not wait a second to elect itself.
            .args(["--heartbeat-interval=20", "--election-timeout=100"])
            .args(["--listen-client-urls", ETCD_CLIENT_URL, "--advertise-client-urls", ETCD_CLIENT_URL])
            .args(["--listen-peer-urls", ETCD_PEER_URL, "--initial-advertise-peer-urls", ETCD_PEER_URL])
            .arg(format!("--initial-cluster=default={ETCD_PEER_URL}"));
        command
    }

    pub fn is_etcd_listening(&self) -> bool {
        self.state.dir().join(ETCD_CLIENT_URL.trim_start_matches("unix://")).exists()
    }

    pub fn api_server(&self) -> Result<Command> {
        let address = self.api_address.ip();
        let mut command = self.server("kube-apiserver");
        // By default it spends a third of its time collecting garbage. The limit is soft.
        command.env("GOGC", "400").env("GOMEMLIMIT", "1500MiB");
        command
            .arg(format!("--etcd-servers={ETCD_CLIENT_URL}"))
            .arg(format!("--bind-address={address}"))
            .arg(format!("--advertise-address={address}"))
            .arg(format!("--secure-port={}", self.api_address.port()))
            .arg(format!("--service-cluster-ip-range={SERVICE_CIDR}"))
            .args([
                "--permit-address-sharing",
                "--tls-cert-file=apiserver.crt",
                "--tls-private-key-file=apiserver.key",
                "--token-auth-file=tokens.csv",
                "--authorization-mode=RBAC",
                "--service-account-issuer=https://kubernetes.default.svc",
                "--service-account-key-file=service-account.pub",
                "--service-account-signing-key-file=service-account.key",
                "--kubelet-preferred-address-types=InternalIP",
                "--kubelet-client-certificate=kubelet-client.crt",
                "--kubelet-client-key=kubelet-client.key",
                // The control plane has no kube-proxy, so it dials a webhook's pods, not its Service.
                "--enable-aggregator-routing",
                "--allow-privileged",
                // With this etcd the gate breaks even ordinary watches.
                "--feature-gates=WatchList=false",
            ]);
        if address.is_loopback() {
            // A loopback address is not a valid endpoint of the `kubernetes` Service.
            command.arg("--endpoint-reconciler-type=none");
        }
        if self.plan.audit {
            files::write(self.state.dir().join("audit-policy.yaml"), AUDIT_POLICY)?;
            command.args([
                "--audit-policy-file=audit-policy.yaml",
                "--audit-log-path=audit.log",
                "--audit-log-maxsize=4096",
            ]);
        }
        Ok(command)
    }

    pub fn controller_manager(&self) -> Command {
        let mut command = self.api_client("kube-controller-manager");
        command.args([
            "--service-account-private-key-file=service-account.key",
            "--root-ca-file=ca.crt",
            "--flex-volume-plugin-dir=flex-volumes",
            // Deleting a namespace takes a request for every kind that is installed.
            "--concurrent-namespace-syncs=30",
            "--concurrent-gc-syncs=50",
        ]);
        command
    }

    pub fn scheduler(&self) -> Command {
        self.api_client("kube-scheduler")
    }

    fn api_client(&self, program: &str) -> Command {
        let mut command = self.server(program);
        command.args(["--kubeconfig", INTERNAL_KUBECONFIG, "--secure-port=0", "--leader-elect=false"]);
        command.args(["--kube-api-qps=500", "--kube-api-burst=1000"]);
        command
    }

    fn server(&self, program: &str) -> Command {
        let mut command = Command::new(self.plan.tools.join(program));
        command.current_dir(self.state.dir()).env_clear().stdin(Stdio::null());
        command
    }
}

/// Questions whose answer is "no" for as long as the API server does not respond.
pub struct Api {
    client: Client,
    address: SocketAddr,
    token: String,
}

impl Api {
    pub fn new(address: SocketAddr, credentials: &Credentials) -> Result<Self> {
        let client = Client::builder()
            .no_proxy()
            .tls_built_in_root_certs(false)
            .add_root_certificate(
                reqwest::Certificate::from_pem(credentials.ca_pem.as_bytes()).context("CA")?,
            )
            .timeout(Duration::from_secs(5))
            .build()
            .context("HTTP client")?;
        Ok(Self { client, address, token: credentials.token.clone() })
    }

    pub fn is_ready(&self) -> bool {
        self.get("/readyz").is_some()
    }

    /// No pod is admitted before the controllers have made the default service account.
    pub fn admits_pods(&self) -> bool {
        self.get("/api/v1/namespaces/default/serviceaccounts/default").is_some()
    }

    /// Whether the node is Ready and has lost the taints that it starts with.
    pub fn takes_pods(&self, node: Node) -> bool {
        let object = self.get(&format!("/api/v1/nodes/{node}")).and_then(|response| response.json().ok());
        let Some(v1::Node { spec: Some(spec), status: Some(status), .. }) = object else { return false };
        let mut conditions = status.conditions.iter().flatten();
        conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
            && spec.taints.is_none_or(|taints| taints.is_empty())
    }

    pub fn routes_services(&self, node: Node) -> bool {
        let kube_proxy = self.client.get(format!("http://{}:10256/healthz", node.address()));
        kube_proxy.send().and_then(Response::error_for_status).is_ok()
    }

    fn get(&self, path: &str) -> Option<Response> {
        let request = self.client.get(format!("https://{}{path}", self.address)).bearer_auth(&self.token);
        request.send().and_then(Response::error_for_status).ok()
    }
}
