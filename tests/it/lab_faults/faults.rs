//! F1 to F5 on real kubelets, Nova and Neutron. The guest's probes run in a real shell.

use std::ops::Deref;

use nix::sys::signal::Signal;

use super::meshed_lab::MeshedLab;
use crate::runbooks::lab::CLOUD;
use crate::support::Running;
use crate::support::command::run;

const BRISK: &str =
    "--set LAB_FAULTS_PROBE_PAUSE=1 --set LAB_FAULTS_WINDOW=2s --set LAB_FAULTS_STATE_PAUSE=4s";

/// The lab with the backend `nfs1` and the volume type `nfs`.
struct NfsLab(MeshedLab);

impl NfsLab {
    fn turn(for_what: &str) -> Option<Self> {
        let lab = Self(MeshedLab::turn(for_what, &[])?);
        lab.runbook("nfs-backend backend").exits(0);
        let add_type = r#"if cloud.request("block-storage", "types").volume_types.all(|each| each.name != "nfs") {
            let fields = #{ name: "nfs", extra_specs: #{ volume_backend_name: "nfs1" } };
            cloud.request("block-storage", "types", #{ method: "post", json: #{ volume_type: fields } });
        }"#;
        lab.task(&format!("{CLOUD} {add_type}")).exits(0);
        Some(lab)
    }

    fn faults(&self, arguments: &str) -> Running {
        self.start(&format!("run lab-faults --yes {BRISK} {arguments}"))
    }

    fn nfs_replicas(&self) -> u64 {
        self.get("deployment/nfs-server --namespace openstack")["spec"]["replicas"].as_u64().unwrap()
    }

    #[track_caller]
    fn assert_as_found(&self) {
        self.assert_no_fault_is_left();
        assert_eq!(self.nfs_replicas(), 1);
        self.run("wait deployment/nfs-server --namespace openstack").exits(0);
        let list = r#"for kind in ["server", "volume", "network"] { print(cloud.resources(kind).map(|each| each.name)); }"#;
        self.task(&format!("{CLOUD} {list}")).exits(0).never_says(&["lab-chaos"]);
    }
}

impl Deref for NfsLab {
    type Target = MeshedLab;

    fn deref(&self) -> &MeshedLab {
        &self.0
    }
}

impl Drop for NfsLab {
    fn drop(&mut self) {
        run(self.labrig("recover"));
        self.runbook("nfs-backend clean-up");
    }
}

#[apply(full_case!)]
fn an_nfs_server_that_loses_the_guests_lock_fails_f4_and_f5_and_nothing_else() {
    let Some(lab) = NfsLab::turn("the lab's faults") else { return };
    lab.quirks(&["nfs-forgets-clients"]);
    let ran = lab.faults("--out run --set LAB_FAULTS_NFS_GATE=1s --set LAB_FAULTS_HOLD=1s").finish().exits(1);
    assert_eq!(lab.checks("run", "fail"), [""; 0], "{ran}");
    let faults = lab.json("run/verdict.json")["faults"].take();
    let verdicts: Vec<_> = faults.as_array().unwrap().iter().map(|fault| &fault["verdict"]).collect();
    assert_eq!(verdicts, ["pass", "pass", "pass", "fail", "fail"]);
    for fault in [faults[3].to_string(), faults[4].to_string()] {
        for text in
            ["outlives a restart of its NFS server", "lab-disk had not recovered", "while these stayed green"]
        {
            assert!(fault.contains(text), "{fault}");
        }
    }
    let passed = lab.checks("run", "pass");
    for check in [
        "F1: the console answers",
        "F5: the gate holds after a hard reboot",
        "after F5: a new volume becomes available",
        "the end: the volume has the disk probe's last counter",
    ] {
        assert!(passed.contains(&check.into()), "{passed:?}");
    }

    let table = lab.read("run/faults.md");
    assert!(ran.stdout.contains(table.trim_end()), "{ran}");
    assert_eq!((table.lines().count(), table.matches("; hard reboot").count()), (7, 2), "{table}");
    assert!(table.lines().nth(2).unwrap().contains("is now"), "{table}");
    assert!(lab.events("run").iter().any(|event| event["observer"] == "lab-chaos-0 lab-disk"));
    lab.assert_as_found();
}

#[apply(full_case!)]
fn an_nfs_server_that_remembers_its_clients_only_stalls_the_guest() {
    let Some(lab) = NfsLab::turn("a lab that survives") else { return };
    lab.faults("f4 f5 --out run --set LAB_FAULTS_HOLD=6s").finish().exits(0);
    let scaled = lab.json("run/verdict.json")["faults"][1].take();
    assert!(scaled["outage_ms"].as_u64() >= Some(5000), "{scaled}");
    assert!(scaled["findings"].to_string().contains("lab-disk was not served for"), "{scaled}");
    lab.assert_as_found();
}

#[apply(full_case!)]
fn f5_is_scaled_back_after_a_signal_and_by_recover_after_a_kill() {
    let Some(lab) = NfsLab::turn("an interrupted fault run") else { return };
    let interrupted = |signal| {
        let running = lab.faults("f5 --set LAB_FAULTS_HOLD=1h");
        running.until("baseline: started").until("injected: scale to 0");
        assert_eq!(lab.nfs_replicas(), 0);
        running.signal(signal).finish()
    };
    interrupted(Signal::SIGTERM).exits(143);
    lab.assert_as_found();

    interrupted(Signal::SIGKILL);
    assert_eq!(lab.nfs_replicas(), 0);
    lab.run("recover").exits(0).says(&["undone: scale to 0"]);
    lab.assert_as_found();
}

#[apply(full_case!)]
fn a_gate_that_fails_after_the_reboot_too_ends_the_session() {
    let Some(lab) = NfsLab::turn("a guest that stays cut off") else { return };
    lab.quirks(&["nfs-forgets-clients"]);
    let running = lab.faults("f4 f5 --out run --set LAB_FAULTS_NFS_GATE=1s --set LAB_FAULTS_GATE=20s");
    running.until("baseline: started").until("injected: ").signal(Signal::SIGSTOP);
    lab.quirks(&["nfs-forgets-clients", "no-tunnel"]);
    running.signal(Signal::SIGCONT).finish().exits(1).says(&["| F5 NFS server scaled to 0 |", "| not run |"]);
    assert_eq!(lab.checks("run", "fail"), ["F4: the gate holds after a hard reboot"]);
    assert_eq!(lab.checks("run", "inconclusive"), ["F5: it runs"]);
    lab.assert_as_found();
}

#[apply(full_case!)]
fn a_stuck_volume_lost_writes_and_a_dead_console_fail_their_checks() {
    let Some(lab) = NfsLab::turn("the closing checks") else { return };
    let failures = |name: &str, arguments: &str, quirk: &str| {
        // Without the tunnel the baseline's gate waits, so the quirk begins between the set-up and the steps.
        lab.quirks(&["writes-lost", "no-tunnel"]);
        let running = lab.faults(&format!("--out {name} {arguments}"));
        running.until("baseline: started");
        lab.quirks(&["writes-lost", quirk]);
        assert_ne!(running.finish().code, Some(0));
        lab.quirks(&[]);
        lab.run("recover").exits(0);
        lab.checks(name, "fail")
    };
    assert_eq!(
        failures("stuck", "after-f5 counter --set LAB_FAULTS_VOLUME_TIMEOUT=1s", "stuck:volume:creating"),
        [
            "after F5: a new volume becomes available",
            "after F5: the new volume is deleted",
            "the end: the volume has the disk probe's last counter",
            "the end: the volume still has its marker",
            // Nor can the run delete the stuck volume, so that is left to `recover`.
            "task undo and unlock",
        ]
    );
    assert_eq!(
        failures("deaf", "f1 counter --set CONSOLE_TIMEOUT=20s", "console-dead"),
        ["F1: the console answers", "the end: the disk probe stops and the volume is detached"]
    );
    lab.assert_as_found();
}

#[apply(full_case!)]
fn a_lab_that_is_not_fit_gets_no_fault() {
    let Some(lab) = NfsLab::turn("an unfit lab") else { return };
    lab.faults("--set FAULT_NODE=elsewhere").finish().exits(2).says(&["up only on n1, n2"]);
    lab.quirks(&["domains-paused"]);
    lab.faults("--out paused --set LAB_FAULTS_GATE=15s")
        .finish()
        .exits(3)
        .says(&["domain=paused"])
        .never_says(&["injected"]);
    lab.assert_as_found();

    let foreign = r#"let volume = clouds::keep(cloud, "volume", #{ name: "foreign", size: 1, volume_type: "nfs" });
        cloud.wait_status("volume", volume.id, "available");"#;
    let with_cloud = |body: &str| {
        let script = format!("import \"lib/cloud\" as clouds;\ntask(\"t\", || {{ {CLOUD} {body} }});");
        lab.write("volume.rhai", script).run("run volume.rhai").exits(0)
    };
    with_cloud(foreign);
    let refused = lab.runbook("nfs-backend clean-up");
    with_cloud(r#"clouds::discard_named(cloud, "volume", "foreign");"#);
    refused.exits(2).says(&["without nfs1 these volumes could not be managed"]);
    lab.runbook("nfs-backend clean-up").exits(0);
    lab.quirks(&["stall:ControlPlane", "stall:HelmRelease"]);
    let namesake = r#"cloud.resources("server")[0].id"#;
    let rename = |name: &str| {
        let put = format!(r#"#{{ method: "put", json: #{{ server: #{{ name: "{name}" }} }} }}"#);
        lab.task(&format!(r#"{CLOUD} cloud.request("compute", "servers/" + {namesake}, {put});"#)).exits(0)
    };
    let second_compute = |status: &str| {
        let id = r#"cloud.resources("compute_service", #{ binary: "nova-compute", host: "n2" })[0].id"#;
        let put = format!(r#"#{{ method: "put", json: #{{ status: "{status}" }} }}"#);
        lab.task(&format!(r#"{CLOUD} cloud.request("compute", "os-services/" + {id}, {put});"#)).exits(0)
    };
    let own_name = lab.task(&format!(r#"{CLOUD} print(cloud.resources("server")[0].name);"#)).exits(0).stdout;
    rename("lab-chaos-of-a-user");
    second_compute("disabled");
    let ran = lab.faults("--out unfit --set GUEST_IMAGE=absent").finish();
    second_compute("enabled");
    rename(own_name.lines().next().unwrap());
    ran.exits(1).says(&["fails 7 of the preflight's checks"]);
    lab.quirks(&[]);
}
