//! The metal-stack lab, on a cluster with a platform's objects in it.

use serde_json::json;

use super::cycle::{assert_no_secret_shown, deploy_twice, plan, tear_down_twice};
use super::kind_stack::{assert_ready, flags};
use super::lab::{Lab, STAND_IN_KORC};
use super::ownership::deploy;
use super::snapshot::{Snapshot, assert_kept};
use super::{tree, vault};
use crate::support::cluster::{manifest, template};
use crate::support::command::succeed;
use crate::support::{Running, eventually};

const EXTERNAL: &str = "--target external --yes";

#[apply(full_case!)]
fn the_lab_comes_and_goes_and_the_platform_stays() {
    let Some(lab) = Lab::start("the metal-stack lab", "--platform") else { return };
    let bare = Snapshot::take(&lab);
    assert!(bare.platform().len() > 15);
    let all = format!(
        "{EXTERNAL} {STAND_IN_KORC} {}",
        flags(&["CEPH", "NFS", "CHAOS_MESH", "DIZZY", "PROMETHEUS", "CONTROLPLANE"])
    );
    plan(&lab, &all).says(&["create CephCluster rook-ceph/rook-ceph"]);

    let deployed = deploy_twice(&lab, &all);
    assert_kept("the deploy changed the platform", &bare.platform(), &deployed.platform());
    assert_ready(&lab, &["chaos-mesh/chaos-mesh", "monitoring/kube-prometheus-stack", "dizzy/dizzy-grafana"]);
    assert!(lab.exists("secret/ceph-client-cinder -n openstack"));
    let korc = lab.get("kustomization/k-orc -n flux-system");
    assert_eq!(korc["spec"]["images"][0]["newTag"], "commit-1111111");
    let policy = lab.get("networkpolicy/nfs-server-clients -n openstack");
    assert_eq!(policy["spec"]["ingress"][0]["from"][0]["ipBlock"]["cidr"], "127.0.0.0/22");
    plan(&lab, &all).never_says(&["+ create"]);

    tree::bundled(&lab);
    a_deploy_keeps_a_rotated_key(&lab, &all);
    add_openstack(&lab);
    add_hypervisors(&lab);
    leave_it_busy(&lab);
    let downloads = lab.read("stand-ins/downloads.log");
    std::fs::remove_dir_all(lab.path("cache")).unwrap();
    plan(&lab, "teardown --target external")
        .says(&["unseal OpenBao", "delete CephCluster rook-ceph/rook-ceph"]);
    a_pool_with_a_server_stops_the_teardown(&lab);
    a_mounted_share_keeps_its_driver(&lab);
    tear_down_twice(&lab, EXTERNAL, &bare);

    assert_eq!(lab.read("stand-ins/downloads.log"), downloads);
    assert!(lab.all_text("runs").contains("PASS /var/lib/rook is emptied on worker-0"));
    assert_deleted_in_order(&lab);
    assert_no_secret_shown(&lab, &deployed);
    lab.finish();
}

fn apply_overlay(lab: &Lab, name: &str) {
    deploy(lab, &succeed(lab.kubectl(&format!("kustomize tree/lab/metal-stack/{name}"))));
}

fn wait(lab: &Lab, arguments: &str) {
    succeed(lab.kubectl(&format!("wait -n openstack --timeout 180s {arguments}")));
}

/// Rook's CRD refuses a lower generation.
fn a_deploy_keeps_a_rotated_key(lab: &Lab, options: &str) {
    let client = "cephclient/cinder -n rook-ceph";
    lab.patch(client, json!({"spec": {"security": {"cephx": {"keyGeneration": 2}}}}));
    lab.run(&format!("up ceph {options}")).exits(0);
    assert_eq!(lab.get(client)["spec"]["security"]["cephx"]["keyGeneration"], 2);
}

fn add_openstack(lab: &Lab) {
    lab.run("run controlplane apply").exits(2).says(&["--yes"]);
    lab.run("run controlplane apply tenant ready --yes").exits(0).says(&["PASS the ControlPlane is Ready"]);
    lab.run(&format!("up openbao-database-tenant {EXTERNAL}")).exits(0);
}

fn add_hypervisors(lab: &Lab) {
    succeed(lab.kubectl(
        "label nodes --all openstack.c5c3.io/chassis=true nova.openstack.cloud.sap/virt-driver=kvm",
    ));
    succeed(lab.kubectl("annotate nodes --all nova.openstack.cloud.sap/aggregates="));
    lab.run(&format!("up hypervisors {EXTERNAL} --set ALLOW_UNTESTED_HYPERVISORS=true")).exits(0);
    eventually("the drain blockers", || lab.exists("deployment/maint-worker-1 -n kube-system"));
    wait(lab, "novacompute/lab --for condition=Ready");
    wait(lab, "domain/hvo-cc3test --for condition=Available");
}

/// A schedule of faults, a soak, an order, a mounted share, a suspended release and a sealed OpenBao.
fn leave_it_busy(lab: &Lab) {
    apply_overlay(lab, "dizzy-soak");
    let faults = "spec: {schedule: '@every 1m', type: PodChaos, podChaos: {action: pod-kill, mode: one, selector: {}}}";
    let mounts = "spec: {containers: [{name: main, image: stand-in}], volumes: [{name: share, csi: {driver: nfs.csi.k8s.io}}]}";
    lab.create(
        &[
            manifest("chaos-mesh.org/v1alpha1", "Schedule", "faults, namespace: openstack", faults),
            manifest(
                "batch/v1",
                "Job",
                "dizzy-soak, namespace: dizzy",
                &format!("spec: {{template: {}}}", template("soak", "true", "Never")),
            ),
            manifest(
                "c5c3.io/v1alpha1",
                "RabbitMQVhost",
                "order, namespace: openstack",
                "spec: {controlPlaneRef: {name: controlplane}}",
            ),
            manifest("v1", "Pod", "cinder-volume, namespace: openstack", mounts),
        ]
        .concat(),
    );
    wait(lab, "rabbitmqvhost/order --for condition=Ready");
    wait(lab, "user.openstack.k-orc.cloud/dizzy-soak --for condition=Available");
    wait(lab, "podchaos/faults-run --for create");
    lab.patch("helmrelease/garage-operator -n garage-system", json!({"spec": {"suspend": true}}));
    vault::restart(lab, &["openbao-0"]);
}

fn a_pool_with_a_server_stops_the_teardown(lab: &Lab) {
    succeed(lab.kubectl("annotate novacompute/lab -n openstack test.labrig.dev/servers=1"));
    // What the ControlPlane's operator would make, for an OpenStack that nobody can log in to.
    succeed(lab.kubectl("create secret generic controlplane-admin-password-cloud -n openstack"));
    succeed(lab.kubectl("create deployment controlplane-nova -n openstack --image stand-in"));
    lab.run(&format!("down {EXTERNAL}")).exits(1).says(&["cannot be counted", "set EMPTY_OPENSTACK=false"]);
    succeed(lab.kubectl("delete deployment controlplane-nova -n openstack"));
    lab.run(&format!("down {EXTERNAL} --set TEARDOWN_TIMEOUT=3")).exits(1).says(&[
        "finalizer nova.openstack.c5c3.io/compute-drain: its controller, by name Deployment nova-system/nova-operator, is running",
        "delete the servers",
    ]);
    succeed(lab.kubectl("annotate novacompute/lab -n openstack test.labrig.dev/servers-"));
}

fn a_mounted_share_keeps_its_driver(lab: &Lab) {
    let teardown = Running::start(lab.labrig(&format!("down nfs {EXTERNAL}")));
    teardown.until("Pod openstack/cinder-volume");
    assert!(lab.exists("csidriver/nfs.csi.k8s.io"));
    succeed(lab.kubectl("delete pod cinder-volume -n openstack"));
    teardown.finish().exits(0);
    assert!(!lab.exists("csidriver/nfs.csi.k8s.io"));
}

/// The orders that the stand-ins cannot judge.
fn assert_deleted_in_order(lab: &Lab) {
    let writes = lab.writes();
    let place = |path: &str| {
        let is_its_delete =
            |write: &String| write.starts_with("delete ") && write.trim_end_matches('?').ends_with(path);
        writes.iter().position(is_its_delete).unwrap_or_else(|| panic!("{path} was not deleted"))
    };
    for chain in [
        "/schedules/faults /helmreleases/chaos-mesh /jobs/dizzy-soak /projects/dizzy-soak",
        "/projects/dizzy-soak /novacomputes/lab /controlplanes/controlplane",
        "/controlplanes/controlplane /ovncentrals/controlplane-ovn /deployments/nfs-server",
        "/deployments/nfs-server /networkpolicies/nfs-server-clients /helmreleases/rook-ceph",
        "/helmreleases/rook-ceph /clustersecretstores/openbao-cluster-store /helmreleases/cert-manager",
        "/helmreleases/kube-prometheus-stack /helmreleases/cert-manager /helmreleases/prometheus-operator-crds",
        "/fluxinstances/flux /namespaces/flux-system /leases/cert-manager-controller",
    ] {
        assert!(chain.split(' ').map(place).is_sorted(), "{chain}");
    }
}
