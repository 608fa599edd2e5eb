//! Two real nodes under the stand-ins of `tests/support/shoot`.

use std::ops::Deref;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::support::cluster::{OwnCluster, definition};
use crate::support::command::succeed;
use crate::support::machine::quiet_machine;
use crate::support::{Cluster, LABRIG, Running, Workspace, has_root, source};

pub struct Shoot {
    here: Workspace,
    _cluster: OwnCluster,
}

pub fn data(name: &str) -> String {
    std::fs::read_to_string(source("tests/data/metrics").join(name)).unwrap()
}

impl Shoot {
    pub fn start(for_what: &str) -> Option<Self> {
        let cluster = Cluster::own_with_nodes(has_root(for_what).then(quiet_machine)?);
        let here = cluster.workspace();
        succeed(cluster.sandbox(&["load", source("tests/support/images/metrics").to_str().unwrap()]));
        for node in ["n1", "n2"] {
            let pack = duct::cmd!("tar", "-c", "shoot", "stack/objects.py", "grafana.py");
            let unpack = "mkdir -p /opt/stand-ins && tar -x -C /opt/stand-ins";
            succeed(
                pack.dir(source("tests/support"))
                    .pipe(cluster.sandbox(&["exec", node, "--", "sh", "-c", unpack])),
            );
        }

        here.certificate_for("tls", "DNS:metrics-server.kube-system.svc");
        succeed(here.kubectl("create secret tls shoot -n kube-system --cert tls.crt --key tls.key"));
        let kinds = [
            definition("Placement", "placement.openstack.c5c3.io").replace("name: v1\n", "name: v1alpha1\n"),
            definition("HelmRelease", "helm.toolkit.fluxcd.io").replace("name: v1\n", "name: v2\n"),
            definition("ServiceMonitor", "monitoring.coreos.com"),
            definition("PrometheusRule", "monitoring.coreos.com"),
        ];
        here.write("kinds.yaml", data("definitions.yaml") + &kinds.concat());
        let authority = BASE64_STANDARD.encode(here.read("tls.crt"));
        here.write("shoot.yaml", data("shoot.yaml").replace("CA_BUNDLE", &authority));
        here.run("apply -f kinds.yaml -f shoot.yaml").exits(0);
        here.run("wait apiservice/v1beta1.metrics.k8s.io --for condition=Available").exits(0);
        Some(Self { here, _cluster: cluster })
    }

    /// Makes the stand-ins misbehave in these ways, and in no other.
    pub fn quirks(&self, on: &str) -> &Self {
        self.patch("configmap/quirks", json!({"data": {"on": on}}));
        self
    }

    /// `settings` are `KEY=VALUE`, and reach the scenario through the environment.
    pub fn runbook(&self, scenario: &str, arguments: &str, settings: &str) -> Running {
        let script = source(&format!("scenarios/cobaltcore/{scenario}.rhai"));
        let mut words = vec!["run", script.to_str().unwrap(), "--format", "json"];
        words.extend(arguments.split_whitespace());
        let settings = settings.split_whitespace().map(|setting| setting.split_once('=').unwrap());
        // The outermost variable of a duct expression loses, and the last one given should win.
        Running::start(
            settings.rev().fold(self.command(LABRIG, &words), |run, (key, value)| run.env(key, value)),
        )
    }
}

impl Deref for Shoot {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.here
    }
}

impl Drop for Shoot {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log =
                crate::support::command::run(self.kubectl("logs -n kube-system deployment/metrics-server"));
            eprintln!("the stand-ins: {log}");
        }
    }
}
