//! A checkout with `deploy/bases` and `deploy/overlays`, whose lab has its Gateway on a load balancer.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::cycle::{deploy_twice, plan, tear_down_twice};
use super::kind_stack::{assert_ready, flags};
use super::lab::{AS_EXTERNAL, Lab};
use super::snapshot::Snapshot;
use super::{tree, vault};
use crate::support::command::{run, succeed};
use crate::support::{Ran, Running, Workspace};

const LAB: &str = "--overlays checkout --target external --yes";
const OFFICE: &str = "--set PUBLIC_SOURCE_RANGES=198.51.100.0/24,203.0.113.7/32";
const SERVICE: &str = "service/envoy-openstack-openstack-gw -n envoy-gateway-system";
const SHOOT: &str = "configmap/shoot-info -n kube-system";
const PROXY: &str = "checkout/deploy/overlays/metal-stack/infrastructure/public.yaml";

#[apply(full_case!)]
fn the_lab_is_published_only_to_the_given_sources() {
    let Some(lab) = Lab::start("a current checkout's lab", "--platform") else { return };
    tree::current_checkout(&lab);
    lab.run("run controlplane verify --yes").exits(1).says(&["there is no Gateway"]);
    open_gateways_are_refused(&lab);
    unfit_overlays_are_refused(&lab);
    assert_eq!(lab.writes(), [] as [String; 0]);

    // Without it the lab's by-hand ControlPlane is that of kind, which needs no Ceph.
    std::fs::remove_dir_all(lab.path("checkout/deploy/overlays/metal-stack/controlplane")).unwrap();
    let (bare, checkout) = (Snapshot::take(&lab), lab.all_text("checkout"));
    let opt_ins = flags(&["DIZZY", "PROMETHEUS", "MESSAGING", "CONTROLPLANE"]);
    let all = format!("{LAB} {OFFICE} {opt_ins}");
    plan(&lab, &all).says(&["create EnvoyProxy envoy-gateway-system/envoy-public"]);
    let deploy = Running::start(lab.labrig(&format!("up {all} --set WITH_CONTROLPLANE_CR=true")));
    deploy.until("the load balancer has given none");
    // A documentation address, which nothing dials.
    hand_out(&lab, json!({"ip": "192.0.2.10"}));
    deploy.finish().exits(0).says(&[
        "admits 198.51.100.0/24, 203.0.113.7/32, 10.244.0.0/16, 127.0.0.0/22",
        "https://keystone.192-0-2-10.nip.io/v3",
        "kubectl get secret openstack-gw-tls -n openstack",
    ]);
    let admitted = json!(["198.51.100.0/24", "203.0.113.7/32", "10.244.0.0/16", "127.0.0.0/22"]);
    assert_eq!(lab.get(SERVICE)["spec"]["loadBalancerSourceRanges"], admitted);
    the_proxy_came_before_its_gateway(&lab);
    assert_ready(&lab, &["monitoring/kube-prometheus-stack", "dizzy/dizzy-grafana"]);
    assert!(lab.exists("configmap/keystone-operator-dashboard -n monitoring"));
    assert_eq!(
        lab.get("httproute/dizzy-grafana -n dizzy")["spec"]["hostnames"][0],
        "dizzy.192-0-2-10.nip.io"
    );
    assert_eq!(keystone(&lab)["gateway"]["hostname"], "keystone.192-0-2-10.nip.io");
    assert_eq!(
        vault::role(&lab, "hypervisor", "read-ceph-client-cinder")["token_policies"][0],
        "read-ceph-client-cinder"
    );
    assert_eq!(
        vault::role(&lab, "storage", "push-ceph-keys")["bound_service_account_namespaces"][0],
        "rook-ceph"
    );
    the_runbooks_find_the_names_and_the_ca(&lab, "192-0-2-10.nip.io");
    lab.write(
        "load.rhai",
        r#"import "runbooks/dizzy/load" as load; setting("KIND_CLUSTER", "", "Unused");
        task("reach", || print(load::reach_gateway().keys()));"#,
    );
    lab.run("run load.rhai").exits(0).says(&["suffix"]).never_says(&["tunnel"]);

    // The other spelling is the same lab, and a second run issues no certificate.
    let again = format!("{all} --set EXTERNAL_OVERLAY=deploy/overlays/metal-stack");
    let issued = lab.get("secret/openstack-gw-tls -n openstack");
    lab.run(&format!("up {again}")).exits(0).says(&["| sed s/127-0-0-1.nip.io/192-0-2-10.nip.io/g |"]);
    assert_eq!(lab.get("secret/openstack-gw-tls -n openstack"), issued);

    let gateway = format!("up gateway {LAB} {opt_ins}");
    hand_out(&lab, json!({"hostname": "balancer.example.org"}));
    succeed(
        lab.kubectl(&format!("wait {SERVICE} --for jsonpath={{.status.loadBalancer.ingress[0].hostname}}")),
    );
    lab.run(&format!("{gateway} --set PUBLIC_SOURCE_RANGES=0.0.0.0/0"))
        .exits(1)
        .says(&["the Gateway admits every source", "no IPv4 address"]);
    assert_eq!(lab.get(SERVICE)["spec"]["loadBalancerSourceRanges"], json!(["0.0.0.0/0"]));
    lab.run(&format!("{gateway} --set EXTERNAL_LOADBALANCER=false")).exits(0);
    assert_eq!(lab.get(SERVICE)["spec"]["type"], "ClusterIP");
    the_runbooks_find_the_names_and_the_ca(&lab, "127-0-0-1.nip.io");
    lab.patch(SHOOT, json!({"data": {"testIngress": null}}));

    tear_down_twice(&lab, LAB, &bare);
    assert!(lab.all_text("checkout") == checkout);
    lab.finish();
}

#[apply(full_case!)]
fn the_kind_stack_comes_and_goes_with_its_opt_ins() {
    let Some(lab) = Lab::start("a current checkout on kind", "") else {
        return;
    };
    tree::current_checkout(&lab);
    let bare = Snapshot::take(&lab);
    let opt_ins = flags(&["FRR_K8S", "PROMETHEUS", "DIZZY", "MESSAGING", "VPA"]);
    deploy_twice(&lab, &format!("--overlays checkout {opt_ins}"));
    assert_ready(
        &lab,
        &["frr-k8s-system/frr-k8s", "monitoring/kube-prometheus-stack", "dizzy/dizzy-grafana"],
    );
    look_at_the_gateway(&lab).says(&["https://keystone.127-0-0-1.nip.io:8443/v3, 12 of 12"]);
    tear_down_twice(&lab, &format!("--overlays checkout {AS_EXTERNAL}"), &bare);
    lab.finish();
}

#[apply(case!)]
fn a_checkout_of_neither_layout_is_refused_with_the_way_out() {
    let here = Workspace::new();
    here.write("other/deploy/charts/Chart.yaml", "name: shop");
    // What the scripts staged outlives a pull that moves everything else.
    here.write("other/deploy/kind/prometheus/keystone-operator.json", "{}");
    for command in ["up", "down", "plan", "run controlplane"] {
        here.run(&format!("{command} --overlays other")).exits(2).says(&[
            "deploy/overlays/kind/base",
            "deploy/kind/base",
            "leave --overlays out",
        ]);
    }
    tree::current_checkout(&here);
    here.run("up --overlays checkout/deploy").exits(2).says(&["the directory above"]);

    here.write("checkout/deploy/kind/prometheus/keystone-operator.json", "{}");
    here.write("where.rhai", r#"task("where", || print(overlay_path("kind/prometheus")));"#);
    here.run("run where.rhai --overlays checkout")
        .exits(0)
        .says(&["deploy/overlays/kind/prometheus-managed"]);
}

#[track_caller]
fn refused(lab: &Lab, settings: &str, cause: &str) {
    let settings = settings.split(';').filter_map(|setting| setting.split_once('='));
    let up = lab.labrig(&format!("up {LAB}"));
    run(settings.fold(up, |up, (name, value)| up.env(name, value))).exits(2).says(&[cause]);
}

fn open_gateways_are_refused(lab: &Lab) {
    let all_but_multicast = "0.0.0.0/1,128.0.0.0/2,192.0.0.0/3";
    for ranges in ["", " , ", "128.0.0.0/1 0.0.0.0/1", all_but_multicast, "10.0.0.0/8,0.0.0.0/0"] {
        refused(lab, &format!("PUBLIC_SOURCE_RANGES={ranges}"), "would admit every source");
    }
    for range in ["203.0.113.7", "203.0.113.7/0", "203.0.113.0/33", "256.0.0.0/8", "010.0.0.0/8", "::/0"] {
        refused(lab, &format!("PUBLIC_SOURCE_RANGES={range}"), "is not an IPv4 network");
    }
    let one = "PUBLIC_SOURCE_RANGES=203.0.113.7/32";
    refused(lab, &format!("{one};EXTERNAL_LOADBALANCER=false"), "restricts a load balancer");
    refused(lab, &format!("{one};EXTERNAL_OVERLAY=deploy/kind"), "has no load balancer");
    refused(lab, &format!("{one};WITH_FRR_K8S=true"), "WITH_FRR_K8S=true is refused");

    // The shoot's own networks count too.
    for (network, cause) in [("0.0.0.0/1", "would admit every source"), ("", "kube-system/shoot-info")] {
        lab.patch(SHOOT, json!({"data": {"podNetwork": network}}));
        refused(lab, "PUBLIC_SOURCE_RANGES=128.0.0.0/1", cause);
    }
    lab.patch(SHOOT, json!({"data": {"podNetwork": "10.244.0.0/16"}}));
}

fn unfit_overlays_are_refused(lab: &Lab) {
    let (proxy, one) = (lab.read(PROXY), "PUBLIC_SOURCE_RANGES=203.0.113.7/32");
    let policy = "externalTrafficPolicy: Cluster";
    for (old, new, settings, cause) in [
        ("name: envoy-public", "name: renamed", one, "no EnvoyProxy for the Gateway"),
        ("type: LoadBalancer, ", "", "", "would admit every source"),
        (policy, "loadBalancerSourceRanges: [0.0.0.0/0]", "", "would admit every source"),
        (policy, "patch: {value: {spec: {loadBalancerSourceRanges: []}}}", one, "patches its Service"),
    ] {
        lab.write(PROXY, proxy.replace(old, new));
        refused(lab, settings, cause);
    }
    lab.write(PROXY, proxy);

    let template = lab.path(&PROXY.replace("public", "gateway-certificate"));
    std::fs::rename(&template, lab.path("template")).unwrap();
    refused(lab, one, "gateway-certificate.yaml");
    std::fs::rename(lab.path("template"), &template).unwrap();
}

fn hand_out(lab: &Lab, ingress: Value) {
    lab.patch(SHOOT, json!({"data": {"testIngress": ingress.to_string()}}));
}

fn keystone(lab: &Lab) -> Value {
    lab.get("controlplane/controlplane -n openstack")["spec"]["services"]["keystone"].take()
}

fn the_proxy_came_before_its_gateway(lab: &Lab) {
    let writes = lab.writes();
    let first = |kind: &str| writes.iter().position(|write| write.contains(kind)).unwrap();
    assert!(["/envoyproxies/", "/gatewayclasses/", "/gateways/"].map(first).is_sorted());
}

fn look_at_the_gateway(lab: &Lab) -> Ran {
    let script = r#"import "lib/gateway" as gateway; import "lib/public_names" as public_names;
        task("look", || {
            let trust = gateway::trust();
            write_file("ca.pem", trust.ca, #{ credential: true });
            let url = public_names::moved(gateway::locate(), gateway::url("keystone", "/v3"));
            print(`${url}, ${trust.certificates} of ${trust.named}`);
        });"#;
    lab.write("look.rhai", script);
    lab.run("run look.rhai").exits(0)
}

fn the_runbooks_find_the_names_and_the_ca(lab: &Lab, suffix: &str) {
    look_at_the_gateway(lab).says(&[&format!("https://keystone.{suffix}/v3, 1 of 1")]);
    let secret = lab.get("secret/openstack-gw-tls -n openstack");
    let served = BASE64_STANDARD.decode(secret["data"]["tls.crt"].as_str().unwrap()).unwrap();
    let verify = ["verify", "-CAfile", &format!("{}/ca.pem", lab.last_run()), "-verify_hostname"];
    let host = format!("keystone.{suffix}");
    succeed(lab.command("openssl", &[&verify[..], &[&host]].concat()).stdin_bytes(served));

    // The bundled ControlPlane names port 8443 on loopback.
    lab.run("run controlplane apply --yes").exits(0);
    assert_eq!(keystone(lab)["publicEndpoint"], format!("https://{host}/v3"));
}
