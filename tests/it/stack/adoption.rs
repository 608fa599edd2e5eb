//! A lab that kubectl applied, client-side and from another checkout.

use super::cycle::{deploy_twice, tear_down_twice};
use super::lab::{AS_EXTERNAL, Lab};
use super::snapshot::{Snapshot, assert_kept, managers};
use super::tree;
use crate::support::cluster::manifest;
use crate::support::command::{run, succeed};
use crate::support::eventually;

#[apply(full_case!)]
fn a_deploy_goes_on_with_it_and_a_teardown_removes_it_once_it_is_adopted() {
    let Some(checkout) = Lab::checkout() else { return };
    let Some(lab) = Lab::start("the lab that kubectl applied", "") else {
        return;
    };
    succeed(lab.kubectl("create namespace tenant"));
    let bare = Snapshot::take(&lab);
    tree::copy(&lab, &checkout, "checkout");
    apply_with_kubectl(&lab);
    add_what_only_that_checkout_has(&lab);
    let uids = |snapshot: &Snapshot| {
        snapshot.0.iter().map(|(id, object)| (id.clone(), object["metadata"]["uid"].clone())).collect()
    };
    let kinds = "helmreleases,certificates.cert-manager.io,mariadbs,namespaces";
    let before = uids(&Snapshot::of(&lab, kinds));

    let adopted = deploy_twice(&lab, "--target external --set EXTERNAL_OVERLAY=deploy/kind --yes");
    assert_kept("the deploy replaced an object", &before, &uids(&Snapshot::of(&lab, kinds)));
    let release = &adopted.0["HelmRelease.helm.toolkit.fluxcd.io/cert-manager/cert-manager"];
    assert!(managers(release).contains("labrig") && !managers(release).contains("kubectl-client-side-apply"));

    lab.run(&format!("down {AS_EXTERNAL}")).exits(2).says(&["labrig adopt"]);
    lab.run(&format!("adopt {AS_EXTERNAL}"))
        .exits(0)
        .says(&["certificates.cert-manager.io", "ClusterIssuer ("]);
    lab.run(&format!("down {AS_EXTERNAL}"))
        .exits(2)
        .says(&["HelmRelease tenant/extra", "Memcached tenant/extra"]);
    succeed(lab.kubectl("delete helmrelease/extra memcached/extra -n tenant"));
    tear_down_twice(&lab, AS_EXTERNAL, &bare);
    lab.finish();
}

/// The replaced script's applies, up to OpenBao's init.
fn apply_with_kubectl(lab: &Lab) {
    let apply = |arguments: &str| {
        eventually(arguments, || run(lab.kubectl(&format!("apply {arguments}"))).code == Some(0));
    };
    apply(&format!("-f {}", lab.urls["FLUX_OPERATOR_URL"]));
    apply(&format!(
        "--server-side -f {} -f {}",
        lab.urls["GATEWAY_API_CRDS_URL"], lab.urls["ENVOY_GATEWAY_CRDS_URL"]
    ));
    apply("-f checkout/deploy/flux-system/namespaces.yaml -f checkout/deploy/flux-system/fluxinstance.yaml");
    succeed(lab.kubectl("wait fluxinstance/flux -n flux-system --for condition=Ready --timeout 180s"));
    apply("-k checkout/deploy/kind/base");
    apply("-k checkout/deploy/kind/infrastructure");
}

/// A release with its source, and objects whose finalizers need an operator, in and outside the stack's namespaces.
fn add_what_only_that_checkout_has(lab: &Lab) {
    let source = "spec: {interval: 1h, url: 'https://charts.invalid'}";
    let release = "spec: {interval: 1h, chart: {spec: {chart: extra, sourceRef: {kind: HelmRepository, name: extra, namespace: flux-system}}}}";
    lab.create(
        &[
            manifest(
                "source.toolkit.fluxcd.io/v1",
                "HelmRepository",
                "extra, namespace: flux-system",
                source,
            ),
            manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "extra, namespace: tenant", release),
            manifest("memcached.c5c3.io/v1beta1", "Memcached", "extra, namespace: tenant", "spec: {}"),
            manifest("memcached.c5c3.io/v1beta1", "Memcached", "extra, namespace: openstack", "spec: {}"),
        ]
        .concat(),
    );
    succeed(lab.kubectl("wait helmrelease/extra -n tenant --for condition=Ready --timeout 180s"));
}
