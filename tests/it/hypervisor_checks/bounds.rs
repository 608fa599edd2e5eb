//! Each bound runs out, on a control plane where no operator and no kubelet acts.

use serde_json::json;

use crate::support::cluster::{definition, manifest, template};
use crate::support::command::succeed;
use crate::support::{Cluster, Workspace, cloud};

const IMPORTS: [&str; 5] = ["cpu_mode", "daemon", "keys", "pool", "roll"];

#[track_caller]
fn runs_out(here: &Workspace, call: &str, bound: &str, check: &str) {
    let imports =
        IMPORTS.map(|name| format!("import \"runbooks/hypervisor-checks/{name}\" as {name};\n")).concat();
    let prelude = r#"let cloud = openstack(#{ cloud: "lab" }); let server = #{ id: "a", name: "a", "OS-EXT-SRV-ATTR:host": "n1" };"#;
    here.write("t.rhai", format!("{imports}task(\"t\", || {{ {prelude} {call}; }});"));
    let ran = here.run(&format!("run t.rhai --set ALLOW_UNTESTED_HYPERVISORS=true --set {bound}"));
    ran.exits(1).says(&[&format!("FAIL {check}")]);
}

fn daemon_set(name: &str, spec: &str) -> String {
    let spec = format!(
        "spec: {{{spec} selector: {{matchLabels: {{app: a}}}}, template: {}}}",
        template("a", "true", "Always")
    );
    manifest("apps/v1", "DaemonSet", name, &spec)
}

#[apply(case!)]
fn each_wait_fails_its_check() {
    let cluster = Cluster::own();
    let here = cluster.namespace("openstack");
    let address = cloud::serve(|request, _| {
        request.starts_with("POST").then(|| json!({})).or(Some(json!({"server": {"status": "HARD_REBOOT"}})))
    });
    let auth = json!({"auth_url": format!("http://{address}/identity"), "username": "u", "password": "p", "project_name": "p"});
    here.write("clouds.yaml", json!({"clouds": {"lab": {"auth": auth}}}).to_string());
    here.create(&manifest("v1", "Node", "n1, labels: {openstack.c5c3.io/nova-compute-pool: lab}", ""));
    let pod = |name: &str| {
        manifest(
            "v1",
            "Pod",
            &format!("{name}, labels: {{app.kubernetes.io/name: {name}}}"),
            "spec: {containers: [{name: c, image: i}]}",
        )
    };
    here.create(&(pod("nfs-client-modules") + &pod("libvirt").replace("spec: {", "spec: {nodeName: n1, ")));

    runs_out(
        &here,
        "daemon::hard_reboot(cloud, server)",
        "SERVER_TIMEOUT=1",
        "a is ACTIVE after a hard reboot",
    );
    runs_out(
        &here,
        "daemon::restart(\"n1\")",
        "LIBVIRT_RESTART_TIMEOUT=1",
        "the libvirt pod on n1 is Ready again",
    );
    runs_out(&here, "roll::other_nodes(cloud)", "LIBVIRT_RESTART_TIMEOUT=1", "step 5: the module loaders");
    here.write(
        "own/hypervisor",
        daemon_set("libvirt, namespace: openstack", "updateStrategy: {type: OnDelete},"),
    );
    let own = format!("LIBVIRT_RESTART_TIMEOUT=1 --set EXTERNAL_OVERLAY={}", here.path("own").display());
    runs_out(&here, "roll::apply_pins()", &own, "step 3: libvirt stays Ready");

    succeed(here.kubectl("create namespace hypervisor-system"));
    let agent = daemon_set("kvm-node-agent-controller-manager, namespace: hypervisor-system", "");
    here.create(
        &agent
            .replace("name: main", "name: manager")
            .replace("localhost/labrig/tools:1", "ghcr.io/c5c3/kvm-node-agent:sha-1e4e4b8"),
    );
    runs_out(&here, "keys::reissue()", "AGENT_ROLLOUT_TIMEOUT=1", "the node agent has rolled out");

    here.write("crd.yaml", definition("NovaCompute", "bounds.test")).run("apply -f crd.yaml --wait").exits(0);
    let spec = "spec: {updateStrategy: {type: OnDelete}, libvirt: {cpuMode: host-passthrough}}";
    here.create(&manifest("bounds.test/v1", "NovaCompute", "lab", spec));
    runs_out(&here, "pool::wait_pool(\"A\")", "POOL_CONFIG_TIMEOUT=1", "A: the operator renders the spec");
    let rendered = json!([{"type": "ConfigReady", "status": "True", "observedGeneration": 1}]);
    here.set_status("novacompute/lab", json!({"observedGeneration": 1, "conditions": rendered}));
    runs_out(&here, "pool::wait_pool(\"A\")", "POOL_ROLLOUT_TIMEOUT=1", "A: the pool rolls out");
    runs_out(
        &here,
        "cpu_mode::change_under_old_pod(cloud, server)",
        "POOL_CONFIG_TIMEOUT=1",
        "C: the pool says",
    );
}
