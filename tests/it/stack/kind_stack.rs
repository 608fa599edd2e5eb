//! The stack on kind: bundled and from the corpus's checkout, by default and with every opt-in.

use serde_json::json;

use super::cycle::{assert_no_secret_shown, changed, deploy_twice, plan, tear_down_twice};
use super::lab::{AS_EXTERNAL, Lab};
use super::snapshot::Snapshot;
use super::{tree, vault};
use crate::support::cluster::manifest;
use crate::support::command::{run, succeed};
use crate::support::eventually;

#[apply(case!)]
fn the_bundled_stack_comes_and_goes() {
    let Some(lab) = Lab::start("the bundled kind stack", "") else { return };
    let bare = Snapshot::take(&lab);
    plan(&lab, "")
        .says(&["create the kind cluster cobaltcore", "create HelmRelease shared-services/openbao"]);
    assert_eq!(lab.host.calls("kind create"), [] as [String; 0]);

    let deployed = deploy_twice(&lab, "");
    the_node_is_capped_once(&lab);
    each_download_was_fetched_once(&lab);
    the_tenant_came_before_the_workloads_and_limits_none(&lab);
    status_shows_the_lab(&lab);
    a_plan_shows_a_diff_and_no_secret(&lab);
    a_restarted_openbao_is_unsealed_and_keeps_its_seeds(&lab);
    a_lost_seal_key_comes_back_only_for_an_instance_without_data(&lab);
    lab.write("readme.rhai", crate::support::example("README.md", "rhai"));
    lab.run("run readme.rhai").exits(0).says(&["certificates: done", "secrets: done"]);
    a_stuck_delete_names_its_finalizer(&lab);
    tear_down_twice(&lab, AS_EXTERNAL, &bare);
    assert_no_secret_shown(&lab, &deployed);

    lab.run("down").exits(0);
    assert_eq!(lab.host.names("docker", "containers"), [] as [String; 0]);
    lab.run("down").exits(0);
    lab.finish();
}

#[apply(full_case!)]
fn a_checkouts_stack_comes_and_goes_and_the_checkout_stays_as_it_is() {
    let Some(checkout) = Lab::checkout() else { return };
    let Some(lab) = Lab::start("the corpus's kind stack", "") else { return };
    let bare = Snapshot::take(&lab);
    tree::copy(&lab, &checkout, "checkout");
    let before = lab.all_text("checkout");

    deploy_twice(&lab, "--overlays checkout");
    // An added flag installs its part, with the dashboards staged elsewhere.
    let opt_ins = flags(&["CHAOS_MESH", "PROMETHEUS", "DIZZY", "METRICS_SERVER"]);
    let deployed = deploy_twice(&lab, &format!("--overlays checkout {opt_ins}"));
    assert_ready(&lab, &["chaos-mesh/chaos-mesh", "monitoring/kube-prometheus-stack", "dizzy/dizzy-grafana"]);

    tear_down_twice(&lab, &format!("--overlays checkout {AS_EXTERNAL}"), &bare);
    assert_no_secret_shown(&lab, &deployed);
    assert!(lab.all_text("checkout") == before);
    lab.finish();
}

#[apply(full_case!)]
fn a_control_plane_with_every_opt_in_is_removed_from_an_older_checkout() {
    let Some(checkout) = Lab::checkout() else { return };
    let Some(lab) = Lab::start("the kind stack's opt-ins", "") else { return };
    let bare = Snapshot::take(&lab);
    let opt_ins = flags(&["CHAOS_MESH", "PROMETHEUS", "DIZZY", "NFS", "MESSAGING", "VPA", "REGISTRY_CACHE"]);
    let control_plane = flags(&["CONTROLPLANE", "CONTROLPLANE_CR", "OVN_KERNEL_MODULES"]);
    let sizes = "--set CONTROLPLANE_DB_REPLICAS=3 --set KIND_HOST_PORT=8443";

    let deployed = deploy_twice(&lab, &format!("{opt_ins} {control_plane} {sizes}"));
    assert_ready(&lab, &["chaos-mesh/chaos-mesh", "monitoring/kube-prometheus-stack", "dizzy/dizzy-grafana"]);
    assert_ready(
        &lab,
        &["kube-system/csi-driver-nfs", "kube-system/metrics-server", "nova-system/nova-operator"],
    );
    assert_ready(&lab, &["kube-system/vertical-pod-autoscaler", "c5c3-system/c5c3-operator"]);
    assert!(lab.exists("rabbitmqcluster/shared-rabbitmq -n openstack"));
    // It turns Ready only once its database tenant is in Vault.
    succeed(lab.kubectl("wait controlplane/controlplane -n openstack --for condition=Ready --timeout 180s"));
    let plane = &lab.get("controlplane/controlplane -n openstack")["spec"];
    assert_eq!(plane["infrastructure"]["database"]["replicas"], 3);
    assert_eq!(plane["services"]["keystone"]["publicEndpoint"], "https://keystone.127-0-0-1.nip.io:8443/v3");
    assert_eq!(
        lab.host.state()["docker"]["containers"]["cobaltcore-control-plane"]["Node"]["images"][0],
        "ghcr.io/c5c3/keystone:2026.1"
    );

    // That checkout has no NFS, VPA, RabbitMQ, OVN, Neutron, Cinder or Nova.
    let older = format!("--overlays {} {AS_EXTERNAL}", checkout.display());
    tear_down_twice(&lab, &older, &bare);
    assert_no_secret_shown(&lab, &deployed);
    lab.finish();
}

pub fn flags(names: &[&str]) -> String {
    names.iter().map(|name| format!("--set WITH_{name}=true ")).collect()
}

#[track_caller]
pub fn assert_ready(lab: &Lab, releases: &[&str]) {
    for (namespace, name) in releases.iter().map(|release| release.split_once('/').unwrap()) {
        succeed(
            lab.kubectl(&format!("wait helmrelease/{name} -n {namespace} --for condition=Ready --timeout 0")),
        );
    }
}

fn the_node_is_capped_once(lab: &Lab) {
    let node = &lab.host.state()["docker"]["containers"]["cobaltcore-control-plane"]["Node"];
    assert_eq!((&node["running_nofile"], &node["restarts"]), (&json!("1048576"), &json!(1)));
    assert_eq!(lab.host.calls("kind create").len(), 1);
}

fn each_download_was_fetched_once(lab: &Lab) {
    let log = lab.read("stand-ins/downloads.log");
    let mut fetched: Vec<_> = log.lines().collect();
    fetched.sort();
    assert_eq!(fetched, ["/envoy-gateway-crds.yaml", "/install.yaml", "/standard-install.yaml"]);
}

fn the_tenant_came_before_the_workloads_and_limits_none(lab: &Lab) {
    let writes = lab.writes();
    let first = |kind: &str| writes.iter().position(|write| write.contains(kind)).unwrap();
    assert!(first("/openbaotenants/") < first("/memcacheds/").min(first("/mariadbs/")));

    let admitted = lab.kubectl("run probe -n openstack --image stand-in --dry-run=server --output json");
    let resources = &run(admitted).exits(0).json()["spec"]["containers"][0]["resources"];
    assert_eq!(resources, &json!({"requests": {"cpu": "100m", "memory": "128Mi"}}));
    assert_eq!(lab.get("mariadb/openstack-db -n openstack")["spec"]["resources"]["limits"]["memory"], "1Gi");
}

fn a_lost_seal_key_comes_back_only_for_an_instance_without_data(lab: &Lab) {
    let (instance, key) =
        ("openbaocluster/openbao-instance", "secret/openbao-instance-unseal-key -n openstack");
    lab.patch(&format!("{instance} -n openstack"), json!({"spec": {"deletionPolicy": "DeletePVCs"}}));
    eventually("the operator to see that", || {
        let live = lab.get(&format!("{instance} -n openstack"));
        live["status"]["observedGeneration"] == live["metadata"]["generation"]
    });
    let before = lab.get(key)["data"].take();
    succeed(lab.kubectl(&format!("delete {key}")));
    lab.run("up proving-instance").exits(1).says(&["would seal the data in data-openbao-instance-0"]);
    assert!(!lab.exists(key));

    succeed(lab.kubectl(&format!("delete {instance} -n openstack")));
    eventually("its claim to go", || !lab.exists("pvc/data-openbao-instance-0 -n openstack"));
    lab.run("up proving-instance").exits(0);
    assert_eq!(lab.get(key)["data"], before);
}

fn status_shows_the_lab(lab: &Lab) {
    let status = (**lab).run("status --format json").exits(0).json();
    let state = |kind: &str, name: &str| {
        let mut objects = status["objects"].as_array().unwrap().iter();
        objects.find(|object| object["kind"] == kind && object["name"] == name).unwrap()["state"].clone()
    };
    assert_eq!(state("MariaDB", "openstack-db"), "ready");
    assert_eq!(state("OpenBaoCluster", "openbao-instance"), "ready");
    assert_eq!(state("HelmRelease", "keystone-operator"), "suspended");
    (**lab).run("status").exits(0).says(&["HelmRelease", "suspended", "keystone-system/keystone-operator"]);
}

fn a_plan_shows_a_diff_and_no_secret(lab: &Lab) {
    let secret = |password: &str| {
        manifest(
            "v1",
            "Secret",
            "planned, namespace: openstack",
            &format!("stringData: {{password: {password}}}"),
        )
    };
    lab.create(&secret("the-password-before"));
    let slower = json!({
        "apiVersion": "cert-manager.io/v1",
        "kind": "Certificate",
        "metadata": {"name": "keystone-nip-io-tls", "namespace": "openstack"},
        "spec": {"duration": "4321h"},
    });
    tree::bundled(lab);
    tree::extend(lab, "overlays/kind/infrastructure", &[slower], &secret("the-password-after"));

    let encoded = "dGhlLXBhc3N3b3Jk";
    plan(lab, "--overlays tree --diff")
        .says(&["+  duration: 4321h", "password:"])
        .never_says(&["the-password", encoded]);
    let configured: Vec<_> =
        changed(lab, "configured").into_iter().filter(|id| !id.starts_with("ExternalSecret")).collect();
    assert_eq!(configured, ["Certificate openstack/keystone-nip-io-tls", "Secret openstack/planned"]);
    assert!(!lab.all_text("runs").contains("the-password") && !lab.all_text("runs").contains(encoded));

    plan(lab, &format!("teardown {AS_EXTERNAL}"))
        .says(&["delete MariaDB openstack/openstack-db", "delete Namespace openstack"]);
}

fn a_restarted_openbao_is_unsealed_and_keeps_its_seeds(lab: &Lab) {
    let (path, own) = ("openstack/glance/openstack/standalone/db", json!({"password": "set by hand"}));
    vault::write(lab, path, &own);
    vault::restart(lab, &["openbao-0"]);
    plan(lab, "").says(&["unseal OpenBao"]);
    assert_eq!(vault::seal_status(lab, "openbao-0")["sealed"], true);

    lab.run("up").exits(0);
    assert_eq!(vault::read(lab, path)["data"], own);
    assert_eq!(vault::read(lab, "infrastructure/mariadb")["metadata"]["version"], 1);
}

fn a_stuck_delete_names_its_finalizer(lab: &Lab) {
    let bucket = "garagebucket/glance-images -n shared-services";
    let finalizers = |change: &str| lab.kubectl(&format!("patch {bucket} --type json --patch [{change}]"));
    succeed(finalizers(r#"{"op":"add","path":"/metadata/finalizers/0","value":"archive.example.org/copy"}"#));
    succeed(lab.kubectl("create deployment archive-operator -n openstack --image stand-in --replicas 0"));
    lab.run(&format!("down control-plane {AS_EXTERNAL}")).exits(0);

    lab.run(&format!("down {AS_EXTERNAL} --set TEARDOWN_TIMEOUT=3")).exits(1).says(&[
        "GarageBucket shared-services/glance-images",
        "finalizer archive.example.org/copy: its controller, by name Deployment openstack/archive-operator, is not running",
    ]);
    eventually("Garage's finalizer", || {
        lab.get(bucket)["metadata"]["finalizers"] == json!(["archive.example.org/copy"])
    });
    succeed(finalizers(r#"{"op":"remove","path":"/metadata/finalizers/0"}"#));
}
