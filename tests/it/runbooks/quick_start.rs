//! The three parts in their order, on a lab that behaves.

use serde_json::{Value, json};

use super::lab::{CLOUD, RunbookLab};
use crate::support::command::{run, succeed};
use crate::support::{Cluster, is_full};

const PLANE: &str = "controlplane/controlplane --namespace openstack";

#[apply(case!)]
fn the_parts_build_on_each_other_and_clean_up() {
    let Some(lab) = RunbookLab::turn("the quick start") else { return };
    clean_up(&lab);
    plans_change_nothing(&lab);
    part_1(&lab);
    succeed(lab.kubectl("label nodes --all cobaltcore.cloud.sap/node-hypervisor-lifecycle-"));
    succeed(lab.kubectl("annotate nodes --all nova.openstack.cloud.sap/aggregates-"));
    succeed(lab.kubectl("delete flavors,images --all --namespace openstack"));
    parts_2_and_3(&lab);

    lab.runbook("controlplane apply").exits(0);
    assert_eq!(cinder(&lab)["backends"][1]["name"], "nfs1", "Part 1 took the backend of Part 3 away");
    plans_change_nothing(&lab);
    if is_full() {
        parts_2_and_3(&lab);
    }
    clean_up(&lab);
    let violations = "exec --namespace openstack deployment/stand-in-hub -- touch /store/violations.log";
    succeed(lab.kubectl(violations));
    assert_eq!(succeed(lab.kubectl(&violations.replace("touch", "cat"))), "");
}

#[apply(case!)]
fn a_cluster_that_is_not_ready_for_a_part_is_refused() {
    let here = Cluster::shared().workspace();
    let refuses = |arguments: &str, why: &str| drop(here.run(arguments).exits(2).says(&[why]));
    refuses("run hypervisors", "--yes");
    refuses("run hypervisors nodes --yes", "set ALLOW_UNTESTED_HYPERVISORS=true");
    refuses("run hypervisors apply --yes", "set ALLOW_UNTESTED_HYPERVISORS=true");
    refuses("run hypervisors onboarding --yes", "two or more nodes");
    refuses("run hypervisors fixtures --yes --set EXTERNAL_OVERLAY=nowhere", "check EXTERNAL_OVERLAY");
    refuses("run hypervisors boot --yes", "run the scenario controlplane first");
    refuses("run nfs-backend --yes", "WITH_NFS=true");
}

fn cinder(lab: &RunbookLab) -> Value {
    lab.get(PLANE)["spec"]["services"]["cinder"].take()
}

/// The servers, then each volume with the server that has it, then the backups and the networks.
fn inventory(lab: &RunbookLab) -> String {
    let body = r#"
        let servers = cloud.resources("server").filter(|each| each.name.matches("^lab-[0-9]"));
        let all = servers.map(|each| each.name);
        for volume in cloud.resources("volume") {
            let holder = volume.at("attachments.0.server_id", "");
            all.push(volume.name + "@" + servers.filter(|each| each.id == holder).at("0.name", ""));
        }
        all += cloud.resources("backup").map(|each| each.name);
        all += cloud.resources("network", #{ name: "lab-net" }).map(|each| each.name);
        all.sort();
        print(`<${all.join(" ")}>`);"#;
    let printed = lab.task(&format!("{CLOUD} {body}")).exits(0).stdout;
    printed.split(['<', '>']).nth(1).unwrap().into()
}

fn plans_change_nothing(lab: &RunbookLab) {
    let state = || (inventory(lab), cinder(lab), lab.get("cephclient/cinder -n rook-ceph")["spec"].take());
    let before = state();
    for scenario in ["hypervisors", "nfs-backend"] {
        run(lab.quick_start("plan", scenario)).exits(0).never_says(&["FAIL"]);
    }
    assert_eq!(state(), before);
}

fn part_1(lab: &RunbookLab) {
    lab.runbook("controlplane apply ready verify --out part-1").exits(0).says(&["PASS the pool of ceph1"]);
    let (cinder, networks) = (cinder(lab), json!(["10.128.0.0/16", "10.96.0.0/16"]));
    assert_eq!(cinder["backends"][0]["rbd"]["networks"], networks);
    assert_eq!(cinder["backupBackend"]["rbd"]["networks"], networks);
    assert_eq!(lab.read("part-1/gateway-ca.pem").matches("BEGIN CERTIFICATE").count(), 12);
    let body = r#"write_file("password", object("Secret", "openstack/controlplane-passwords").secret_value("ADMIN_PASSWORD"), #{ credential: true });"#;
    lab.write("one.rhai", format!("task(\"one\", || {{ {body} }});"))
        .run("run one.rhai --out secret")
        .exits(0);
    assert!(!lab.all_text("part-1").contains(&lab.read("secret/password")));
}

fn parts_2_and_3(lab: &RunbookLab) {
    let generation = || {
        let client = lab.get("cephclient/cinder --namespace rook-ceph");
        client["spec"]["security"]["cephx"]["keyGeneration"].as_i64().unwrap()
    };
    let before = generation();
    lab.runbook("hypervisors").exits(0).says(&[
        "PASS ports n1 -> n2",
        "PASS a ping of one byte more does not pass",
        "PASS lab-0 reads the marker of lab-vol after the migration",
        "PASS no server is left on the evicted node",
        "PASS the image of lab-restored holds the marker",
        "PASS lab-1 reads the marker of lab-vol with the new key",
    ]);
    assert_eq!(generation(), before + 1);
    lab.runbook("nfs-backend")
        .exits(0)
        .says(&["PASS lab-0 reads the marker of lab-nfs after the migration", "PASS n2 keeps no share"]);
    assert_eq!(
        inventory(lab),
        "lab-0 lab-1 lab-bk lab-net lab-nfs-bk lab-nfs@ lab-restored@lab-0 lab-vol@lab-1"
    );
}

fn clean_up(lab: &RunbookLab) {
    lab.runbook("nfs-backend clean-up").exits(0);
    assert_eq!(cinder(lab)["backends"].as_array().unwrap().len(), 1);
    lab.runbook("hypervisors clean-up").exits(0);
    assert_eq!(inventory(lab), "");
}
