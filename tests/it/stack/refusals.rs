//! Each refusal exits 2 with its cause, before anything has changed.

use serde_json::json;

use super::lab::Lab;
use super::tree;
use crate::support::Cluster;
use crate::support::cluster::{definition, manifest, template};
use crate::support::command::{TOOLS, overriding, run, succeed};

const UP: &str = "up --target external --yes";
const DOWN: &str = "down --target external --yes";

#[apply(case!)]
fn each_refusal_names_its_cause_and_changes_nothing() {
    let Some(lab) = Lab::start("the refusals", "--platform") else { return };
    bad_settings(&lab);
    contradictions(&lab);
    missing_overlays(&lab);
    no_consent(&lab);
    other_labs(&lab);
    unfit_clusters(&lab);
    run(lab.labrig("up").env("STANDIN_DOWN", "docker")).exits(2).says(&["docker does not answer"]);

    assert_eq!(lab.writes(), [] as [String; 0]);
    for change in ["kind create", "kind delete", "docker run", "docker exec", "modprobe"] {
        assert_eq!(lab.host.calls(change), [] as [String; 0]);
    }
    lab.finish();
}

#[apply(case!)]
fn a_machine_without_kind_and_a_cluster_without_nodes_are_refused() {
    let cluster = Cluster::own();
    let workspace = cluster.workspace();
    let without_kind = overriding(workspace.labrig("up cluster"), "PATH", &*TOOLS);
    run(without_kind).exits(2).says(&["kind is not on the PATH"]);

    let default = "only, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}";
    workspace.create(&manifest("storage.k8s.io/v1", "StorageClass", default, "provisioner: none"));
    workspace.run(&format!("{UP} cluster")).exits(2).says(&["no Ready node"]);
}

#[track_caller]
fn refused(lab: &Lab, command: &str, settings: &str, cause: &str) {
    let settings = settings.split_whitespace().map(|setting| setting.split_once('=').unwrap());
    let ran =
        run(settings.fold(lab.labrig(command), |command, (name, value)| command.env(name, value))).exits(2);
    assert!(ran.stderr.contains(cause), "no {cause:?} in {ran}");
}

fn bad_settings(lab: &Lab) {
    let bad = "POD_TIMEOUT=abc HELMRELEASE_TIMEOUT=-1 WITH_NFS=yes KIND_HOST_PORT=0 KIND_HOST_PORT=65536 \
               NODE_NOFILE_LIMIT=many CONTROLPLANE_DB_REPLICAS=2 CONTROLPLANE_DB_REPLICAS=0 CONTROLPLANE_CACHE_REPLICAS=x \
               CONTROLPLANE_DB_STORAGE=10GB KORC_CONTROLPLANES=openstack POLICIES_DIR=absent KIND_CONFIG=absent.yaml \
               SKIP_KIND_CREATE=true";
    for setting in bad.split_whitespace() {
        refused(lab, "up", setting, setting.split_once('=').unwrap().0);
    }
    refused(lab, "up --set WITH_NSF=true", "", "WITH_NSF");
    refused(lab, DOWN, "TEARDOWN_TIMEOUT=abc", "TEARDOWN_TIMEOUT");
    refused(lab, "down", "PURGE_REGISTRY_CACHE=1", "PURGE_REGISTRY_CACHE");
}

fn contradictions(lab: &Lab) {
    for flag in ["WITH_VPA", "WITH_METRICS_SERVER", "WITH_REGISTRY_CACHE", "WITH_OVN_KERNEL_MODULES"] {
        refused(
            lab,
            "up --yes",
            &format!("EXTERNAL_CLUSTER=true {flag}=true"),
            &format!("{flag}=true is refused"),
        );
    }
    refused(lab, "up", "WITH_CEPH=true", "WITH_CEPH=true needs EXTERNAL_CLUSTER=true");
    refused(lab, "up", "INFRA_ONLY=true WITH_CONTROLPLANE=true WITH_CONTROLPLANE_CR=true", "INFRA_ONLY");
    refused(lab, "down --target kind", "EXTERNAL_CLUSTER=true", "contradicts EXTERNAL_CLUSTER");
    refused(lab, "down --context another", "", "contradicts --context");
    refused(lab, UP, "WITH_CONTROLPLANE=true CONTROLPLANE_NAME=other", "exactly one ControlPlane");
    refused(lab, UP, "WITH_CONTROLPLANE=true", "set WITH_CEPH=true");
    refused(lab, &format!("{UP} hypervisors"), "", "ALLOW_UNTESTED_HYPERVISORS");
    refused(lab, &format!("{UP} openbao-unseal"), "", "there is no StatefulSet");
    refused(
        lab,
        &format!("{UP} openbao-eso-tenant"),
        "TENANT_NAMESPACE=absent",
        "there is no namespace absent",
    );
}

fn missing_overlays(lab: &Lab) {
    refused(lab, UP, "EXTERNAL_OVERLAY=deploy/absent", "base/kustomization.yaml");
    refused(lab, UP, "EXTERNAL_OVERLAY=deploy/kind WITH_CEPH=true", "ceph/kustomization.yaml");

    tree::bundled(lab);
    let (nfs, aside) = (lab.path("tree/overlays/kind/nfs"), lab.path("nfs"));
    std::fs::rename(&nfs, &aside).unwrap();
    refused(lab, "up --overlays tree", "WITH_NFS=true", "nfs/kustomization.yaml");
    std::fs::rename(&aside, &nfs).unwrap();
    lab.write("tree/lab/metal-stack/controlplane/kustomization.yaml", "resources: [plane.yaml]");
    let on_nfs = |server: &str| {
        let spec = format!("spec: {{services: {{cinder: {{backends: [{{nfs: {{server: {server}}}}}]}}}}}}");
        let plane = manifest("c5c3.io/v1alpha1", "ControlPlane", "controlplane, namespace: openstack", &spec);
        lab.write("tree/lab/metal-stack/controlplane/plane.yaml", plane);
    };
    on_nfs("NFS-Server.openstack.svc.cluster.local.");
    refused(lab, &format!("{UP} --overlays tree"), "WITH_CONTROLPLANE=true", "the lab's NFS server");
    on_nfs("filer.example.org");
    refused(lab, &format!("{UP} --overlays tree"), "WITH_CONTROLPLANE=true", "Ephemeral");
}

fn no_consent(lab: &Lab) {
    refused(lab, "up --target external", "", "pass --yes");
    refused(lab, "up --target external", "LAB_CHAOS_GO_AHEAD=another-shoot", "stand-in");
    for command in [UP, DOWN] {
        refused(lab, command, "LAB_CHAOS_CONTEXT=another", "LAB_CHAOS_CONTEXT");
    }
}

#[track_caller]
fn refused_with(lab: &Lab, objects: &str, command: &str, settings: &str, cause: &str) {
    lab.create(objects);
    refused(lab, command, settings, cause);
    succeed(lab.kubectl("delete -f -").stdin_bytes(objects));
}

fn unfit_clusters(lab: &Lab) {
    let resolver = format!(
        "spec: {{selector: {{matchLabels: {{app: dns}}}}, template: {}}}",
        template("dns", "true", "Always")
    );
    refused_with(
        lab,
        &manifest("apps/v1", "DaemonSet", "node-local-dns, namespace: kube-system", &resolver),
        UP,
        "",
        "node-local-dns",
    );
    refused_with(
        lab,
        &manifest("storage.k8s.io/v1", "CSIDriver", "nfs.csi.k8s.io", "spec: {}"),
        UP,
        "WITH_NFS=true",
        "take over the CSIDriver",
    );
    refused_with(lab, &manifest("v1", "Namespace", "openbao-system", ""), UP, "", "ALLOW_PRE_RELOCATION");

    for (network, cause) in [("192.0.2.0/24", "no IPv4 InternalIP in 192.0.2.0/24"), ("", "nodeNetwork")] {
        lab.patch("configmap/shoot-info -n kube-system", json!({"data": {"nodeNetwork": network}}));
        refused(lab, UP, "WITH_NFS=true", cause);
    }
    succeed(lab.kubectl("annotate storageclass/premium storageclass.kubernetes.io/is-default-class-"));
    refused(lab, UP, "", "no default StorageClass");
}

fn other_labs(lab: &Lab) {
    let stored = "inventory-cobaltcore, namespace: labrig-system";
    lab.create(&manifest("v1", "Namespace", "labrig-system", ""));
    refused_with(lab, &manifest("v1", "ConfigMap", stored, "data: {version: '2'}"), UP, "", "version \"2\"");

    let record =
        "sh.helm.release.v1.openbao.v1, namespace: shared-services, labels: {owner: helm, name: openbao}";
    lab.create(&manifest("v1", "Namespace", "shared-services", ""));
    refused_with(
        lab,
        &manifest("v1", "Secret", record, ""),
        UP,
        "",
        "shared-services/openbao would take over",
    );
    refused(lab, DOWN, "", "labrig adopt");

    lab.create(&definition("ControlPlane", "c5c3.io"));
    succeed(lab.kubectl("wait crd --all --for condition=Established --timeout 180s"));
    let plane = manifest("c5c3.io/v1", "ControlPlane", "controlplane", "");
    refused_with(lab, &plane, UP, "", "set WITH_CONTROLPLANE=true");
}
