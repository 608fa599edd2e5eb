//! A lab that answers in time and wrongly. These checks let a run go on, so one run fails many.

use super::lab::{CLOUD, RunbookLab};
use crate::support::command::succeed;

#[apply(case!)]
fn part_1_finds_what_is_missing() {
    let Some(lab) = RunbookLab::turn("the quick start's checks") else { return };
    let set_glance = |is_enabled: bool| {
        let body = format!(
            r#"let id = cloud.request("identity", "services", #{{ query: #{{ type: "image" }} }}).services[0].id;
            cloud.request("identity", `services/${{id}}`, #{{ method: "patch", json: #{{ service: #{{ enabled: {is_enabled} }} }} }});"#
        );
        lab.task(&format!("{CLOUD} {body}")).exits(0);
    };
    lab.quirks(&["cinder-down"]);
    succeed(lab.kubectl("delete novacompute/lab --namespace openstack"));
    set_glance(false);
    let ran = lab.runbook("controlplane verify --set GATEWAY_CERTIFICATES=13");
    set_glance(true);
    lab.runbook("hypervisors apply").exits(0);
    ran.exits(1).says(&[
        "FAIL each host name has a certificate: 12 of 13",
        "FAIL the admin's catalogue has the services",
        "FAIL Cinder's scheduler, backup and ceph1 are up",
        "FAIL there is no hypervisor yet",
    ]);
}

#[apply(full_case!)]
fn parts_2_and_3_find_what_a_guest_would_suffer() {
    let Some(lab) = RunbookLab::turn("the quick start's checks") else { return };
    lab.quirks(&["no-libvirt", "no-aggregate", "domains-paused", "no-metadata", "jumbo-frames"]);
    lab.fails_checks(
        "hypervisors onboarding boot console --set NETWORK_MTU=1400",
        &[
            "the agent on n1 reports",
            "the agent on n2 reports",
            "each node is in its zone's aggregate",
            "lab-net has the lab's MTU",
            "lab-0 runs in libvirt",
            "lab-1 runs in libvirt",
            "metadata gives",
            "a ping of one byte more",
        ],
    );
    lab.quirks(&["no-tunnel", "other-secret", "writes-lost", "eviction-lies", "no-backup-image"]);
    lab.fails_checks(
        "hypervisors console volume evict backup",
        &[
            "lab-1 answers",
            "QEMU on n1 opens lab-vol",
            "lab-0 reads the marker of lab-vol that it wrote",
            "no server is left",
            "the image of lab-vol",
            "lab-bk is in Ceph's pool",
            "the image of lab-restored",
        ],
    );
    lab.fails_checks("hypervisors evict", &["no server is left", "lab-vol has stayed"]);

    lab.quirks(&["dynamic-ownership", "writes-lost", "share-stays"]);
    lab.fails_checks(
        "nfs-backend backend volume backup",
        &[
            "n1 mounts the share",
            "lab-0 reads the marker of lab-nfs",
            "n1 keeps no share",
            "Cinder still owns",
        ],
    );
    // The next detach takes the leftover mount along.
    lab.quirks(&[]);
    lab.runbook("nfs-backend volume").exits(0);
    a_migration_loses_the_markers(&lab);
    lab.runbook("hypervisors clean-up").exits(0);
}

fn a_migration_loses_the_markers(lab: &RunbookLab) {
    lab.runbook("hypervisors volume").exits(0);
    lab.quirks(&["migration-loses-disks"]);
    lab.fails_checks("nfs-backend migrate", &["lab-0 reads the marker of lab-nfs after the migration"]);
    lab.fails_checks(
        "hypervisors migrate backup rotate",
        &["lab-0 reads the marker of lab-vol after the migration", "lab-0 reads the marker of lab-restored"],
    );
}
