//! Bad values, and clusters that cannot be probed: a real API server whose nodes have no kubelet.

use serde_json::json;

use crate::support::cluster::manifest;
use crate::support::command::{refusal, succeed};
use crate::support::{Cluster, Workspace, proxy};

#[apply(case!)]
fn a_bad_value_is_refused_by_name_before_any_cluster_is_asked() {
    let here = Workspace::new();
    for (probe, name, value) in [
        ("ports", "NODE_PORTS_TCP", "49215-49152"),
        ("ports", "NODE_PORTS_TCP", "65536"),
        ("ports", "NODE_PORTS_CONNECT_TIMEOUT", "0"),
        ("ports", "NODE_PORTS_BIND_TIMEOUT", "1.5"),
        ("ports", "NODE_PORTS_POD_TIMEOUT", "99999999999999999999"),
        ("ports", "NODE_PORTS_NAMESPACE", "../x"),
        ("ports", "NODE_PORTS_NODE_SELECTOR", "a=(b"),
        ("ports", "NODE_PORTS_IMAGE", "$(id)"),
        ("nodes", "NODE_PROBE_TIMEOUT", "-1"),
        ("nodes", "NODE_PROBE_OUTPUT_DIR", "."),
        ("nodes", "WITH_NFS", "yes"),
    ] {
        let named = format!("{name}={value}");
        here.run(&format!("probe {probe} --set {named}")).exits(2).says(&[&named]);
        assert!(refusal(here.labrig(&format!("probe {probe}")).env(name, value)).contains(&named));
    }
    here.run("probe ports --set NODE_PORT_TCP=1")
        .exits(2)
        .says(&["unknown setting NODE_PORT_TCP", "NODE_PORTS_TCP"]);
    here.write("s.rhai", r#"probe_settings("ports"); task("t", || { print("ran"); });"#);
    here.run("run s.rhai --set NODE_PORTS_TCP=2-1")
        .exits(2)
        .says(&["NODE_PORTS_TCP=2-1"])
        .never_says(&["ran\n"]);
    assert!(!here.path("state").exists());
}

#[apply(case!)]
fn what_keeps_a_probe_from_running_exits_2_and_leaves_nothing() {
    let cluster = Cluster::own();
    let here = cluster.workspace();
    succeed(here.kubectl("wait --for create serviceaccount/default --timeout 120s"));
    let node = |name: &str, address: &str| {
        here.create(&manifest("v1", "Node", name, ""));
        let addresses = json!([{"type": "InternalIP", "address": address}]);
        here.set_status(&format!("node/{name}"), json!({"addresses": addresses}));
    };
    node("a", "127.0.0.1");
    here.run("probe ports").exits(2).says(&["at least two nodes"]);
    here.create(&manifest("v1", "Node", "b", ""));
    here.run("probe ports").exits(2).says(&["b has no InternalIP"]);
    node("b", "::1");
    here.run("probe ports").exits(2).says(&["IPv6"]);
    node("b", "$(id)");
    here.run("probe ports").exits(2).says(&["not an address"]);
    node("b", "127.0.0.2");
    here.run("probe ports --set NODE_PORTS_NAMESPACE=nowhere").exits(2).says(&["nowhere"]);

    // Neither node is Ready, so there is nothing to run, and the API alone is graded.
    here.create(
        &crate::support::cluster::deployment("node-local-dns", "true")
            .replace("Deployment", "DaemonSet")
            .replace(
                "metadata: {name: node-local-dns}",
                "metadata: {name: node-local-dns, namespace: kube-system}",
            ),
    );
    succeed(here.kubectl("cordon b"));
    let grades = here.run("probe nodes --format json").exits(1).json()["grades"].clone();
    let status = |scope: &str, check: &str| {
        let found = grades
            .as_array()
            .unwrap()
            .iter()
            .find(|grade| grade["scope"] == scope && grade["check"] == check);
        found.unwrap()["status"].clone()
    };
    for (scope, check) in [
        ("a", "ready"),
        ("cluster", "zone"),
        ("cluster", "default StorageClass"),
        ("cluster", "node-local-dns"),
    ] {
        assert_eq!(status(scope, check), "BLOCK", "{check}");
    }
    assert_eq!((status("a", "schedulable"), status("b", "schedulable")), ("PASS".into(), "WARN".into()));

    succeed(here.kubectl("label node a node-role.kubernetes.io/control-plane="));
    here.create(&manifest("storage.k8s.io/v1", "StorageClass", "fast", "provisioner: a.test/none"));
    succeed(here.kubectl("annotate storageclass fast storageclass.kubernetes.io/is-default-class=true"));
    here.run("probe nodes").exits(1).says(&["1 worker,", "default StorageClass  fast"]);
    here.run("probe nodes --set NODE_PROBE_NODE_SELECTOR=").exits(1).says(&["2 workers"]);

    here.run("probe nfs-modules c").exits(2).says(&["there is no node c"]);
    here.create(&format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: stuck, finalizers: [a.test/hold], labels: {{app.kubernetes.io/name: lab-node-ports}}}}\n{}",
        "spec: {containers: [{name: c, image: none}]}"
    ));
    here.run("probe ports --set NODE_PORTS_POD_TIMEOUT=1")
        .exits(2)
        .says(&["pods of an earlier run", "a.test/hold"]);
    assert_eq!(succeed(here.kubectl("get jobs,pods --output name")), "pod/stuck");

    here.set_status("node/b", json!({"conditions": [{"type": "Ready", "status": "True"}]}));
    let (undeleting, _proxy) =
        proxy::through(&here, |exchange, upstream| match exchange.line().starts_with("DELETE") {
            true => exchange.reply(403, r#"{"message": "no deletes"}"#),
            false => exchange.forward(upstream, u64::MAX),
        });
    let grades =
        undeleting.run("probe nodes --set NODE_PROBE_TIMEOUT=1 --format json").exits(2).json()["grades"]
            .take();
    let clean_up = grades.as_array().unwrap().iter().find(|grade| grade["check"] == "clean-up").unwrap();
    assert!(clean_up["status"] == "ERROR" && clean_up.to_string().contains("no deletes"), "{clean_up}");
}
