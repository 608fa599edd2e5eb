//! A lab that dizzy's scenarios can run on.

use std::ops::Deref;

use duct::Expression;
use serde_json::json;

use crate::support::cluster::{definition, manifest};
use crate::support::command::succeed;
use crate::support::{Cluster, Workspace, source};

pub const IMAGE: &str = "localhost/labrig/test-dizzy:1";
const NAMESPACES: [&str; 4] = ["dizzy", "openstack", "envoy-gateway-system", "keystone-system"];

/// It has one operator, `keystone-system/keystone-operator`, and one container with a usage,
/// `openstack/keystone/api`. `DIZZY_ARGS` makes dizzy misbehave: see `tests/support/images/dizzy`.
pub struct DizzyLab(Workspace);

impl DizzyLab {
    /// It takes the namespaces and kinds of a real lab, so the cluster must be the test's own, with nodes.
    pub fn install(cluster: &Cluster) -> Self {
        let here = cluster.workspace();
        let sandbox = |arguments: &[&str]| succeed(cluster.sandbox(arguments));
        here.create(
            &(NAMESPACES.map(|name| manifest("v1", "Namespace", name, "")).concat() + &definitions()),
        );
        sandbox(&["load", source("tests/support/images/dizzy").to_str().unwrap()]);
        here.write("kinds.yaml", definitions()).run("apply -f kinds.yaml --wait").exits(0);
        for namespace in NAMESPACES {
            succeed(
                here.kubectl(&format!(
                    "wait -n {namespace} --for create serviceaccount/default --timeout 120s"
                )),
            );
        }

        here.create(
            &(stand_ins(&here) + &std::fs::read_to_string(source("tests/support/dizzy/lab.yaml")).unwrap()),
        );
        let lab = Self(here);
        lab.add_ready_objects();
        lab.run("wait pod/gateway -n envoy-gateway-system").exits(0);
        lab.run("wait pod/keystone -n openstack").exits(0);
        lab.run("wait pod/keystone-operator -n keystone-system").exits(0);
        lab.run("wait statefulset/dizzy-victoria-metrics-server -n dizzy").exits(0);
        lab
    }

    /// `labrig` with the settings that lead a soak to the stand-ins, and sample without much of a pause.
    pub fn soaking(&self, arguments: &str) -> Expression {
        let images = self.labrig(arguments).env("DIZZY_IMAGE", IMAGE).env("DIZZY_SOAK_RUNNER_IMAGE", IMAGE);
        images.env("DIZZY_SOAK_SAMPLE_INTERVAL", "100ms")
    }

    pub fn set_control_plane_ready(&self, status: &str) {
        let conditions =
            json!([{"type": "Ready", "status": status, "reason": "Tested", "observedGeneration": 1}]);
        self.set_status(
            "controlplane/controlplane -n openstack",
            json!({"conditions": conditions, "observedGeneration": 1}),
        );
    }

    fn add_ready_objects(&self) {
        let orc = "openstack.k-orc.cloud/v1alpha1";
        let releases = ["dizzy-victoria-metrics", "dizzy-grafana"];
        let release = |name| {
            manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", &format!("{name}, namespace: dizzy"), "")
        };
        let others = [
            manifest("c5c3.io/v1alpha1", "ControlPlane", "controlplane, namespace: openstack", ""),
            manifest(orc, "Image", "hvo-cirros-kvm, namespace: openstack", ""),
            manifest(orc, "Flavor", "hvo-smoke-test-flavor, namespace: openstack", ""),
        ];
        self.create(&(releases.map(release).concat() + &others.concat()));
        self.set_control_plane_ready("True");
        let holds = |condition| json!([{"type": condition, "status": "True", "observedGeneration": 1}]);
        for fixture in ["image/hvo-cirros-kvm", "flavor/hvo-smoke-test-flavor"] {
            self.set_status(&format!("{fixture} -n openstack"), json!({"conditions": holds("Available")}));
        }
        for name in releases {
            let status = json!({"conditions": holds("Ready"), "observedGeneration": 1, "history": [{"chartVersion": "0.0.0-test"}]});
            self.set_status(&format!("helmrelease/{name} -n dizzy"), status);
        }
        succeed(
            self.kubectl("label namespace dizzy apiserver-proxy.networking.gardener.cloud/inject=disable"),
        );
    }
}

impl Deref for DizzyLab {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.0
    }
}

fn definitions() -> String {
    let versioned =
        |kind, group, version| definition(kind, group).replace("name: v1", &format!("name: {version}"));
    let orc = ["Domain", "Project", "User", "Role", "RoleAssignment", "Image", "Flavor"];
    let unapproved = |definition: String| {
        definition.replace(".k8s.io}", ".k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}")
    };
    // Stored objects stand in for the metrics API.
    let usage = versioned("Pod", "metrics.k8s.io", "v1beta1").replace("kind: Pod,", "kind: PodMetrics,");
    orc.map(|kind| versioned(kind, "openstack.k-orc.cloud", "v1alpha1")).concat()
        + &versioned("ControlPlane", "c5c3.io", "v1alpha1")
        + &versioned("HelmRelease", "helm.toolkit.fluxcd.io", "v2")
        + &unapproved(usage)
        + &unapproved(definition("Gateway", "gateway.networking.k8s.io"))
}

/// The stand-ins' code, the dashboards and the Gateway's certificate.
fn stand_ins(here: &Workspace) -> String {
    here.certificate_for("tls", "DNS:keystone.127-0-0-1.nip.io,DNS:dizzy.127-0-0-1.nip.io");
    let code = |path| std::fs::read_to_string(source("tests/support").join(path)).unwrap();
    let mut files = json!({"api.py": code("shoot/api.py"), "cloud.py": code("dizzy/cloud.py"), "grafana.py": code("grafana.py")});
    for name in ["overview", "api-operations", "time-to-ready"] {
        files[format!("{name}.json")] =
            json!({"uid": format!("dizzy-{name}"), "title": name}).to_string().into();
    }
    let (certificate, key) = (here.read("tls.crt"), here.read("tls.key"));
    let objects = [
        ("ConfigMap", "openstack", "stand-ins", "data", files.clone()),
        ("ConfigMap", "envoy-gateway-system", "stand-ins", "data", files),
        ("Secret", "openstack", "keystone-nip-io-tls", "stringData", json!({"ca.crt": certificate})),
        (
            "Secret",
            "envoy-gateway-system",
            "gateway",
            "stringData",
            json!({"tls.crt": certificate, "tls.key": key}),
        ),
    ];
    let document = |(kind, namespace, name, field, data): (&str, &str, &str, &str, _)| {
        let object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"namespace": namespace, "name": name}, field: data});
        format!("---\n{object}\n---\n")
    };
    objects.map(document).concat()
}
