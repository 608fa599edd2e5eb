//! A control plane for the tests of the engine that need no nodes. They take turns, as it has one lock.

use std::ops::Deref;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use crate::support::cluster::{manifest, template};
use crate::support::command::{run, succeed};
use crate::support::{Cluster, Workspace};

static CLUSTER: LazyLock<Mutex<Cluster>> = LazyLock::new(|| Cluster::start(0).into());

pub const SCALE: &str = r#"inject(scale_to(object("deploy", "web"), 0));"#;
pub const REFERENCE: &str = "/spec/template/spec/containers/0/env/0/valueFrom/secretKeyRef/name";

/// A namespace with the Deployment `web`, of two replicas, which refers to the Secret `right`.
pub struct Bare {
    here: Workspace,
    pub cluster: MutexGuard<'static, Cluster>,
}

/// A scenario of one fault that passes once its body has run.
pub fn conducting(options: &str, body: &str) -> String {
    let verdict = r#"#{ verdict: "pass", detail: "" }"#;
    format!(r#"task("a", || conduct("f", [], #{{ {options} }}, || {{ {body} {verdict} }}));"#)
}

pub fn wrong_secret() -> String {
    format!(r#"inject(wrong_secret(object("deploy", "web"), "{REFERENCE}", "k"));"#)
}

impl Bare {
    pub fn turn(namespace: &str) -> Self {
        let cluster = CLUSTER.lock().unwrap_or_else(PoisonError::into_inner);
        let here = cluster.namespace(namespace);
        let variable = "env: [{name: K, valueFrom: {secretKeyRef: {name: right, key: k}}}], ports:";
        let pod = template("web", "true", "Always").replace("ports:", variable);
        let spec = format!("spec: {{replicas: 2, selector: {{matchLabels: {{app: web}}}}, template: {pod}}}");
        here.create(&manifest("apps/v1", "Deployment", "web", &spec));
        Self { here, cluster }
    }

    pub fn is_unharmed(&self) -> bool {
        let web: Value = self.get("deploy/web");
        web["spec"]["replicas"] == 2
            && web.pointer(REFERENCE).unwrap() == "right"
            && web["metadata"]["labels"].is_null()
    }

    #[track_caller]
    pub fn assert_nothing_is_left(&self) {
        assert!(self.is_unharmed(), "{}", self.get("deploy/web"));
        let marked = "get secrets,pods,configmaps --all-namespaces --output name --selector";
        for label in ["labrig.dev/record", "labrig.dev/undo"] {
            assert_eq!(succeed(self.kubectl(&format!("{marked} {label}"))), "");
        }
    }
}

impl Deref for Bare {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.here
    }
}

/// What a failed test leaves must not fail the next.
impl Drop for Bare {
    fn drop(&mut self) {
        if std::thread::panicking() {
            run(self.kubectl("delete leases,configmaps --all --namespace labrig-system"));
        }
    }
}
