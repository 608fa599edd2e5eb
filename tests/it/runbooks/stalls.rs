//! Checks that end a run: each bound, and what the next step cannot do without.

use serde_json::json;

use super::lab::RunbookLab;
use crate::support::command::succeed;

/// A quirk, the run, the bound that it shortens, and the check that fails. Where one bound serves several
/// waits, those before the stalled one have to pass within it.
type Stall = (&'static str, &'static str, &'static str, &'static str);

#[rustfmt::skip]
const CONTROLLERS: [Stall; 19] = [
    ("stall:OVNCentral", "controlplane apply", "OVN_TIMEOUT=1", "the OVN central is Ready"),
    ("no-pools", "controlplane verify", "POOL_TIMEOUT=1", "the pool of ceph1"),
    ("stall:Hypervisor", "hypervisors onboarding", "ONBOARDING_TIMEOUT=1", "each Hypervisor is onboarded"),
    ("absent:MariaDB", "controlplane tenant", "MARIADB_TIMEOUT=1", "MariaDB exists"),
    ("stall:MariaDB", "controlplane tenant", "MARIADB_TIMEOUT=5", "MariaDB is Ready"),
    ("stall:ControlPlane", "controlplane ready", "CONTROLPLANE_TIMEOUT=1", "the ControlPlane is Ready"),
    ("stall:Image", "hypervisors fixtures", "FIXTURES_TIMEOUT=1", "the fixtures are Available"),
    ("stall:HelmRelease", "hypervisors apply", "OPERATOR_TIMEOUT=1", "the hypervisor operator is Ready"),
    ("absent:CustomResourceDefinition", "hypervisors apply", "CRD_TIMEOUT=1", "the Hypervisor CRD"),
    ("absent:Hypervisor", "hypervisors apply", "OPERATOR_TIMEOUT=5", "each node has a Hypervisor"),
    ("stall:Certificate", "hypervisors apply", "OPERATOR_TIMEOUT=10", "the Certificates are Ready"),
    ("stall:NovaCompute", "hypervisors onboarding", "ONBOARDING_TIMEOUT=5", "the chassis, the metadata agent"),
    ("absent:CinderBackend", "nfs-backend backend", "BACKEND_START_TIMEOUT=1", "the backend nfs1 exists"),
    ("stall:CinderBackend", "nfs-backend backend", "BACKEND_TIMEOUT=1", "the backend nfs1 is Ready"),
    ("stall:ControlPlane", "nfs-backend backend", "CONTROLPLANE_TIMEOUT=1", "the ControlPlane is Ready"),
    ("no-share", "nfs-backend backend", "ROLLOUT_TIMEOUT=1", "cinder-backup gets the share"),
    ("stall:backup", "nfs-backend backend", "ROLLOUT_TIMEOUT=5", "cinder-backup rolls out"),
    ("no-pools", "nfs-backend backend", "POOL_TIMEOUT=1", "the pool of nfs1"),
    ("no-roll:volume", "hypervisors rotate", "KEY_TIMEOUT=1", "the new key reaches cinder-volume"),
];

#[rustfmt::skip]
const UNDER_SERVERS: [Stall; 16] = [
    ("no-image", "hypervisors volume", "", "lab-vol is an image"),
    ("stuck:volume:creating", "hypervisors volume", "VOLUME_TIMEOUT=5", "lab-vol is available"),
    ("attach-fails", "hypervisors volume", "VOLUME_TIMEOUT=10", "lab-vol is attached"),
    ("small-disks", "hypervisors volume", "", "lab-0 sees a disk of 1 GiB"),
    ("migration-fails", "hypervisors migrate", "", "lab-0 is live-migrated"),
    ("absent:Eviction", "hypervisors evict", "EVICTION_START_TIMEOUT=1", "the Eviction appears"),
    ("stall:Eviction", "hypervisors evict", "EVICTION_TIMEOUT=1", "the Eviction succeeds"),
    ("detach-fails", "hypervisors backup", "VOLUME_TIMEOUT=10", "lab-vol is detached"),
    ("", "hypervisors volume", "", ""),
    ("stuck:backup:creating", "hypervisors backup", "BACKUP_TIMEOUT=1", "lab-bk is available"),
    ("stuck:volume:restoring-backup", "hypervisors backup", "BACKUP_TIMEOUT=5", "lab-bk is restored"),
    ("stall:volume", "hypervisors rotate", "ROLLOUT_TIMEOUT=1", "cinder-volume rolls out"),
    ("no-roll:backup", "hypervisors rotate", "ROLLOUT_TIMEOUT=20", "the new key reaches cinder-backup"),
    ("stall:backup", "hypervisors rotate", "ROLLOUT_TIMEOUT=20", "cinder-backup rolls out"),
    ("key-stays", "hypervisors rotate", "", "the Secret has a new key"),
    ("secret-refused", "hypervisors rotate", "ROLLOUT_TIMEOUT=20", "each node's libvirt has"),
];

#[apply(full_case!)]
fn a_controller_that_stalls_fails_its_bound() {
    let Some(lab) = RunbookLab::turn("the quick start's bounds") else { return };
    CONTROLLERS.iter().for_each(|stall| provoke(&lab, stall));
    lab.quirks(&[]);
}

#[apply(full_case!)]
fn pods_that_do_not_come_fail_their_bounds() {
    let Some(lab) = RunbookLab::turn("the quick start's bounds") else {
        return;
    };
    // No pod of a workload starts once its template waits for a scheduler that does not exist.
    let with_scheduler = |workload: &str, name: &str| {
        lab.patch(workload, json!({"spec": {"template": {"spec": {"schedulerName": name}}}}));
    };
    for (workload, stall) in [
        (
            "daemonset/migration-port-reservation -n hypervisor-system",
            ("", "hypervisors nodes", "RESERVATION_TIMEOUT=1", "the migration ports are reserved"),
        ),
        (
            "deployment/nfs-server -n openstack",
            ("", "nfs-backend backend", "NFS_SERVER_TIMEOUT=1", "the NFS server is ready"),
        ),
    ] {
        with_scheduler(workload, "nobody");
        provoke(&lab, &stall);
        with_scheduler(workload, "default-scheduler");
    }
    succeed(lab.kubectl("label node n2 openstack.c5c3.io/nova-compute-pool-"));
    let filter = |rule: &str| succeed(lab.cluster.sandbox(&["exec", "n2", "--", "nft", rule]));
    filter("table inet test { chain in { type filter hook input priority 0; tcp dport 16515 drop; }; }");
    let closed =
        lab.runbook("hypervisors nodes --set NODE_PORTS_TCP=16515 --set NODE_PORTS_CONNECT_TIMEOUT=1");
    filter("delete table inet test");
    closed.exits(1).says(&["closed: 16515", "no node was labelled"]);
    assert!(lab.get("node/n2")["metadata"]["labels"]["openstack.c5c3.io/nova-compute-pool"].is_null());
    let libvirt = "pods -n openstack -l app.kubernetes.io/name=libvirt --field-selector spec.nodeName=n2";
    succeed(lab.kubectl(&format!("delete {libvirt}")));
    provoke(&lab, &("", "hypervisors apply", "LIBVIRT_TIMEOUT=1", "each node's libvirt pod is Ready"));
    lab.runbook("hypervisors nodes apply onboarding").exits(0);
}

#[apply(full_case!)]
fn a_step_that_fails_under_servers_ends_the_run_and_the_next_run_mends_it() {
    let Some(lab) = RunbookLab::turn("the quick start's bounds") else {
        return;
    };
    lab.runbook("hypervisors clean-up").exits(0);
    lab.quirks(&["boot-fails"]);
    lab.runbook("hypervisors boot").exits(1).says(&["is ACTIVE: the server", "in the state error"]);
    lab.quirks(&[]);
    lab.with_servers();
    for stall in &UNDER_SERVERS {
        provoke(&lab, stall);
        assert_eq!(lab.get("hypervisor/n1")["spec"]["maintenance"].as_str().unwrap_or_default(), "");
    }
    lab.quirks(&[]);
    lab.runbook("hypervisors volume").exits(0);
    lab.quirks(&["eviction-lies", "stays-disabled"]);
    let back = ["no server is left", "the evicted node is back in service"];
    lab.fails_checks("hypervisors evict --set EVICTION_START_TIMEOUT=5", &back);
    lab.quirks(&[]);
    lab.runbook("hypervisors clean-up").exits(0);
}

#[apply(full_case!)]
fn a_maintenance_that_a_killed_run_left_is_over_only_when_the_scheduler_takes_the_node() {
    let Some(lab) = RunbookLab::turn("the quick start's eviction") else { return };
    let maintenance = json!({"spec": {"maintenance": "manual", "maintenanceReason": "lab eviction check"}});
    lab.with_servers().patch("hypervisor/n2", maintenance);
    lab.task(r#"object("Eviction", "n2").wait_reason("Evicting", "Succeeded");"#).exits(0);
    lab.quirks(&["disabled-trait-lingers"]);
    lab.runbook("hypervisors boot").exits(0).says(&[
        "PASS the evicted node is back in service",
        "PASS lab-1 is live-migrated: the migration from n1 ended as completed",
    ]);
}

/// With no check named, the run has to pass.
#[track_caller]
fn provoke(lab: &RunbookLab, (quirk, run, bound, check): &Stall) {
    lab.quirks(&[quirk]);
    let arguments = if bound.is_empty() { run.to_string() } else { format!("{run} --set {bound}") };
    if check.is_empty() {
        lab.runbook(&arguments).exits(0);
    } else {
        lab.fails_checks(&arguments, &[check]);
    }
}
