//! A stand-in for a lab: one web server, and a pod that asks it and logs `probe` lines.

use std::ops::Deref;

use serde_json::Value;

use crate::support::cluster::{OwnCluster, deployment, manifest};
use crate::support::command::{run, succeed};
use crate::support::machine::{Share, quiet_machine};
use crate::support::{Cluster, Running, Workspace, has_root};

const PROBE: &str = "n=0; while sleep 0.2; do n=$((n + 1)); start=$(date +%s%3N); \
    if timeout 1 wget -qO /dev/null http://$WEB_SERVICE_HOST; then r=ok; else r=fail; fi; \
    echo probe $n $start $(($(date +%s%3N) - start)) $r; done";

/// One at a time: faults take the lab's lock.
pub struct Toy {
    here: Workspace,
    namespace: &'static str,
    own: Option<OwnCluster>,
    _alone: Share,
}

fn web() -> String {
    deployment("web", "echo hello >/srv/index.html; exec httpd -f -p 8080 -h /srv")
        .replace("spec: {selector", "spec: {replicas: 1, selector")
}

/// The asker needs the Service's address when it starts, so it fails until that is in its environment.
pub fn manifests() -> String {
    let service = manifest(
        "v1",
        "Service",
        "web",
        "spec: {selector: {app: web}, ports: [{port: 80, targetPort: web}]}",
    );
    service + &web() + &deployment("asker", &format!("test $WEB_SERVICE_HOST || exit; {PROBE}"))
}

impl Toy {
    pub fn deploy(namespace: &'static str) -> Option<Self> {
        Self::deploy_on(namespace, || None)
    }

    /// For a test that changes the nodes.
    pub fn deploy_on_own_nodes(namespace: &'static str) -> Option<Self> {
        Self::deploy_on(namespace, || Some(Cluster::own_with_nodes(())))
    }

    fn deploy_on(namespace: &'static str, own: impl FnOnce() -> Option<OwnCluster>) -> Option<Self> {
        let _alone = has_root(namespace).then(quiet_machine)?;
        let own = own();
        let here = own.as_deref().unwrap_or_else(|| Cluster::with_nodes()).namespace(namespace);
        here.write("all.yaml", manifests()).write("web.yaml", web()).run("apply -f all.yaml --wait").exits(0);
        Some(Self { here, namespace, own, _alone })
    }

    pub fn cluster(&self) -> &Cluster {
        self.own.as_deref().unwrap_or_else(|| Cluster::with_nodes())
    }

    /// The output of a shell script on a node.
    #[track_caller]
    pub fn on_node(&self, node: &str, script: &str) -> String {
        succeed(self.cluster().sandbox(&["exec", node, "--", "sh", "-ec", script]))
    }

    /// The node and the UID of the web server's pod.
    pub fn web_pod(&self) -> (String, String) {
        let pod = &self.get("pods --selector app=web")["items"][0];
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        (text(&pod["spec"]["nodeName"]), text(&pod["metadata"]["uid"]))
    }

    pub fn is_answered(&self) -> bool {
        succeed(self.kubectl("logs deploy/asker --tail 1")).ends_with(" ok")
    }

    /// Starts one fault. `web` and `asker` are the pods, and `options` are more of `observe`'s.
    pub fn fault(&self, options: &str, body: &str) -> Running {
        let text = format!(
            r#"task("toy", || {{
                let web = objects("Pod", #{{ labels: "app=web" }});
                let asker = objects("Pod", #{{ labels: "app=asker" }});
                let options = #{{ helper_image: "localhost/labrig/tools:1", settle: 1 }} + #{{ {options} }};
                observe("toy", [probe_log(asker), signal("pods", || if web.exists() {{ ready("") }})], options, || {{ {body} }});
            }});"#
        );
        self.write("toy.rhai", text).start("run toy.rhai --format json")
    }

    /// Runs one to its end, and returns its entry in the verdict.
    #[track_caller]
    pub fn judged(&self, options: &str, body: &str, code: i32, detail: &str) -> Value {
        let ran = self.fault(options, body).finish().exits(code);
        let fault = ran.json()["faults"][0].take();
        assert!(fault["detail"].as_str().unwrap().contains(detail), "{ran}");
        self.run("status").says(&["lock: free", "open faults: none"]);
        fault
    }
}

impl Deref for Toy {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.here
    }
}

impl Drop for Toy {
    fn drop(&mut self) {
        run(self.kubectl(&format!("delete namespace {} --wait=false", self.namespace)));
    }
}
