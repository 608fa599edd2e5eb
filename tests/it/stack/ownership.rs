//! A teardown removes what labrig made, and nothing else.

use serde_json::{Value, json};

use super::cycle::{NOTHING_LEFT, tear_down_twice};
use super::lab::Lab;
use super::snapshot::{Snapshot, assert_kept};
use crate::support::cluster::{definition, manifest};
use crate::support::command::{run, succeed};
use crate::support::{Cluster, Workspace, eventually};

const DOWN: &str = "down --target external --yes";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Applies objects as a deploy does.
pub fn deploy(here: &Workspace, objects: &str) {
    here.write("deployed.yaml", objects);
    here.write(
        "deployed.rhai",
        r#"import "lib/ownership"; task("apply", || manifests("deployed.yaml").apply());"#,
    );
    here.run("run deployed.rhai").exits(0);
}

pub fn namespaces(names: &[&str]) -> String {
    names.iter().map(|name| manifest("v1", "Namespace", name, "")).collect()
}

fn role(name: &str, release: &str) -> String {
    let labels =
        format!("helm.toolkit.fluxcd.io/name: {release}, helm.toolkit.fluxcd.io/namespace: monitoring");
    manifest(RBAC, "ClusterRole", &format!("{name}, labels: {{{labels}}}"), "")
}

fn release(name: &str) -> String {
    manifest("helm.toolkit.fluxcd.io/v1", "HelmRelease", &format!("{name}, namespace: monitoring"), "")
}

#[apply(case!)]
fn without_controllers_the_rules_of_ownership_hold() {
    let cluster = Cluster::own();
    let here = cluster.workspace();
    here.create(
        &(namespaces(&["tenant", "monitoring"]) + &definition("HelmRelease", "helm.toolkit.fluxcd.io")),
    );
    here.create(&(manifest(RBAC, "ClusterRole", "before", "") + &role("taken-over", "ours")));
    succeed(here.kubectl("create configmap shoot-info -n kube-system --from-literal shootName=lab"));
    here.run(DOWN).exits(0).says(&["no inventory", NOTHING_LEFT]);
    here.run("adopt --target external --yes").exits(0).says(&["nothing to adopt"]);
    assert!(!here.exists("namespace/labrig-system"));

    only_what_labrig_made_goes(&here);
    a_lab_without_an_inventory_is_adopted_first(&here);
}

fn only_what_labrig_made_goes(here: &Workspace) {
    // The server's clock counts in seconds.
    let born = here.get("clusterrole/taken-over")["metadata"]["creationTimestamp"].take();
    eventually("the next second", || {
        jiff::Timestamp::now().strftime("%FT%TZ").to_string().as_str() > born.as_str().unwrap()
    });
    let roles = ["before", "made", "swapped"].map(|name| manifest(RBAC, "ClusterRole", name, "")).concat();
    deploy(
        here,
        &[
            namespaces(&["c5c3-system", "monitoring"]),
            definition("Widget", "a.c5c3.io"),
            roles,
            release("ours"),
        ]
        .concat(),
    );
    succeed(here.kubectl("delete clusterrole swapped"));
    here.create(
        &[
            manifest(RBAC, "ClusterRole", "swapped", ""),
            release("theirs"),
            role("hook", "ours"),
            role("their-hook", "theirs"),
        ]
        .concat(),
    );
    let widget =
        |namespace: &str| manifest("a.c5c3.io/v1", "Widget", &format!("w, namespace: {namespace}"), "");
    here.create(&(widget("tenant") + &widget("c5c3-system")));

    here.run(DOWN).exits(2).says(&["did not make: Widget tenant/w\n"]);
    succeed(here.kubectl("delete widget w -n tenant"));
    run(here.labrig("down --target external").env("LAB_CHAOS_GO_AHEAD", "lab")).exits(2).says(&[
        "Namespace (1): c5c3-system",
        "ClusterRole (2): hook, made",
        "CustomResourceDefinition (1): widgets.a.c5c3.io",
        "HelmRelease (1): monitoring/ours",
        "Widget (1): c5c3-system/w",
        "Remove 1 namespace, 3 cluster-scoped objects and 2 other objects",
        "pass --yes",
    ]);
    run(here.labrig(DOWN).env("LAB_CHAOS_GO_AHEAD", "another")).exits(2).says(&["shootName is \"lab\""]);
    let stored = "configmap/inventory-cobaltcore -n labrig-system";
    here.patch(stored, json!({"data": {"version": "99"}}));
    for command in [DOWN, "adopt --target external --yes"] {
        here.run(command).exits(2).says(&["version \"99\"", "use the labrig that wrote it"]);
    }
    here.patch(stored, json!({"data": {"version": "1"}}));
    assert!(here.exists("clusterrole/made") && here.exists("helmrelease/ours -n monitoring"));

    // The hook's release has gone by the second run.
    here.run("down releases --target external --yes").exits(0);
    here.run(DOWN).exits(0).says(&[NOTHING_LEFT]);
    for gone in [
        "namespace/c5c3-system",
        "namespace/labrig-system",
        "crd/widgets.a.c5c3.io",
        "clusterrole/made",
        "clusterrole/hook",
    ] {
        assert!(!here.exists(gone), "{gone}");
    }
    here.get("clusterrole before swapped taken-over their-hook");
    here.get("helmrelease/theirs -n monitoring");
    succeed(here.kubectl("delete helmrelease/theirs -n monitoring"));
}

fn a_lab_without_an_inventory_is_adopted_first(here: &Workspace) {
    here.create(
        &(namespaces(&["c5c3-system", "openstack", "nova-system", "cert-manager"]) + &release("ours")),
    );
    here.create(&definition("Widget", "a.c5c3.io"));
    here.run(DOWN).exits(2).says(&["in no inventory", "labrig adopt"]);
    run(here.labrig("adopt --target external").env("LAB_CHAOS_GO_AHEAD", "lab")).exits(2).says(&[
        "Namespace (4): c5c3-system, monitoring, nova-system, openstack",
        "ClusterRole (1): taken-over",
        "pass --yes",
    ]);
    here.run("plan adopt --target external").exits(0).says(&["Would adopt 4 namespaces"]);
    assert!(!here.exists("namespace/labrig-system"));

    // An inventory that a later run began does not make the lab labrig's.
    deploy(here, &namespaces(&["openstack", "dizzy"]));
    here.run(DOWN).exits(2).says(&["labrig adopt"]);
    here.run("adopt cobaltcore --target external --yes --set ADOPT_EXCEPT=nova-system")
        .exits(0)
        .says(&["Adopted 3 namespaces"]);
    here.run(DOWN).exits(0).says(&[NOTHING_LEFT]);
    let left = succeed(here.kubectl("get namespaces --output jsonpath={.items[*].metadata.name}"));
    assert_eq!(left, "cert-manager default kube-node-lease kube-public kube-system nova-system tenant");
    assert!(!here.exists("clusterrole/taken-over") && !here.exists("crd/widgets.a.c5c3.io"));
    here.get("clusterrole/their-hook");
}

#[apply(full_case!)]
fn a_clusters_own_cert_manager_and_gateway_crds_are_used_and_stay() {
    let Some(lab) = Lab::start("the cluster with its own cert-manager", "--platform --delay 0") else {
        return;
    };
    let up = "up --target external --yes";
    plant_cert_manager(&lab);
    succeed(lab.kubectl(&format!("apply --server-side -f {}", lab.urls["GATEWAY_API_CRDS_URL"])));
    let secrets_crd = definition("ExternalSecret", "external-secrets.io");
    lab.create(&secrets_crd);
    lab.run(up).exits(2).says(&["HelmRelease external-secrets/external-secrets would take over"]);
    assert_eq!(lab.writes(), [] as [String; 0]);
    succeed(lab.kubectl("delete -f -").stdin_bytes(secrets_crd));
    a_cert_manager_that_would_miss_the_cas_is_refused(&lab);
    let bare = Snapshot::take(&lab);

    lab.run(up).exits(0).says(&["Using the cluster's own cert-manager"]);
    assert!(!lab.exists("helmrelease/cert-manager -n cert-manager"));
    lab.run("adopt --target external").exits(0).says(&["nothing to adopt"]);
    tear_down_twice(&lab, "--target external --yes", &bare);
    assert_kept("the platform's own was changed", &bare.generations(), &Snapshot::take(&lab).generations());
    lab.finish();
}

#[apply(full_case!)]
fn a_clusters_own_flux_is_used_and_stays() {
    let options = "--platform --delay 0";
    let Some(lab) = Lab::start("the cluster with its own Flux", options) else {
        return;
    };
    succeed(lab.kubectl(&format!("apply --server-side -f {}", lab.urls["FLUX_OPERATOR_URL"])));
    succeed(lab.kubectl("wait crd --all --for condition=Established --timeout 180s"));
    let distribution = "spec: {distribution: {version: 2.x, registry: platform.invalid}}";
    lab.create(&manifest(
        "fluxcd.controlplane.io/v1",
        "FluxInstance",
        "flux, namespace: flux-system",
        distribution,
    ));
    succeed(lab.kubectl("wait fluxinstance/flux -n flux-system --for condition=Ready --timeout 180s"));
    let bare = Snapshot::take(&lab);

    lab.run("up --target external --yes").exits(0).says(&["Using the cluster's own flux"]);
    lab.run("up --target external").exits(0);
    tear_down_twice(&lab, "--target external --yes", &bare);
    assert_kept("the platform's own was changed", &bare.generations(), &Snapshot::take(&lab).generations());
    lab.finish();
}

fn a_cert_manager_that_would_miss_the_cas_is_refused(lab: &Lab) {
    let own = "deployment/cert-manager -n cert-manager";
    let pointed_at = |namespace: &str| {
        let arguments = json!([format!("--cluster-resource-namespace={namespace}")]);
        let container = json!({"name": "main", "image": "stand-in", "args": arguments});
        lab.patch(own, json!({"spec": {"template": {"spec": {"containers": [container]}}}}));
    };
    pointed_at("platform");
    lab.run("up --target external --yes").exits(2).says(&["--cluster-resource-namespace=cert-manager"]);
    pointed_at("$(POD_NAMESPACE)");
    succeed(lab.kubectl(&format!("rollout status {own} --timeout 180s")));
    eventually("its old pod to go", || {
        lab.get("pods -n cert-manager")["items"].as_array().unwrap().len() == 1
    });
}

/// As its static manifest installs it, with a tenant who uses it.
fn plant_cert_manager(lab: &Lab) {
    lab.create(&namespaces(&["cert-manager", "tenant"]));
    succeed(lab.kubectl(&format!(
        "apply --server-side -f {}",
        crate::support::definitions().join("crds/cert-manager").display()
    )));
    succeed(lab.kubectl("wait crd --all --for condition=Established --timeout 180s"));
    let labels: Value = json!({"test.labrig.dev/operator": "cert-manager"});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "stand-in"}]}});
    let issuer = "issuerRef: {kind: ClusterIssuer, name: platform}";
    lab.create(
        &[
            manifest(
                "apps/v1",
                "Deployment",
                &format!("cert-manager, namespace: cert-manager, labels: {labels}"),
                &format!("spec: {{selector: {{matchLabels: {labels}}}, template: {pod}}}"),
            ),
            manifest(
                "coordination.k8s.io/v1",
                "Lease",
                "cert-manager-controller, namespace: kube-system",
                "",
            ),
            manifest("cert-manager.io/v1", "ClusterIssuer", "platform", "spec: {selfSigned: {}}"),
            manifest(
                "cert-manager.io/v1",
                "Certificate",
                "shop, namespace: tenant",
                &format!("spec: {{secretName: shop, dnsNames: [shop.test], {issuer}}}"),
            ),
        ]
        .concat(),
    );
    succeed(
        lab.kubectl("wait certificates.cert-manager.io/shop -n tenant --for condition=Ready --timeout 180s"),
    );
}
