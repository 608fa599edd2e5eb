//! A stand-in for a lab: one web server, and a pod that asks it and logs `probe` lines.

use std::ops::Deref;
use std::sync::RwLockWriteGuard;

use serde_json::Value;

use crate::support::cluster::{deployment, manifest, quiet_machine};
use crate::support::command::run;
use crate::support::{Cluster, Running, Workspace, has_root};

const PROBE: &str = "n=0; while sleep 0.2; do n=$((n + 1)); start=$(date +%s%3N); \
    if timeout 1 wget -qO /dev/null http://$WEB_SERVICE_HOST; then r=ok; else r=fail; fi; \
    echo probe $n $start $(($(date +%s%3N) - start)) $r; done";

/// One at a time: faults take the lab's lock.
pub struct Toy {
    here: Workspace,
    namespace: &'static str,
    _alone: RwLockWriteGuard<'static, ()>,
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
        let _alone = has_root(namespace).then(quiet_machine)?;
        let here = Cluster::with_nodes().namespace(namespace);
        here.write("all.yaml", manifests()).write("web.yaml", web()).run("apply -f all.yaml --wait").exits(0);
        Some(Self { here, namespace, _alone })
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
