//! What the catalogue refuses before its first fault, and the quotas of real Nova and Neutron.

use crate::runbooks::lab::{CLOUD, RunbookLab};
use crate::soak::shop::{plan, step};
use crate::support::command::succeed;

const PROJECT: &str =
    r#"let project = cloud.request("identity", "projects", #{ query: #{ name: "admin" } }).projects[0].id;"#;

/// The lab is shared, so it is put right however the test ends.
struct Restoring(RunbookLab);

impl Restoring {
    fn as_admin(&self, body: &str) {
        self.0.task(&format!("{CLOUD} {PROJECT} {body}")).exits(0);
    }

    fn leave_room_for_servers(&self, count: u32) {
        self.as_admin(&format!(
            r#"let instances = cloud.request("compute", "limits").limits.absolute.totalInstancesUsed + {count};
            cloud.request("compute", `os-quota-sets/${{project}}`, #{{ method: "put", json: #{{ quota_set: #{{ instances: instances }} }} }});"#
        ));
    }

    fn rename_filters(&self, from: &str, to: &str) {
        let script = format!(
            "cd /usr/sbin; for each in nft iptables; do [ ! -e $each{from} ] || mv $each{from} $each{to}; done"
        );
        for node in ["n1", "n2"] {
            succeed(self.0.cluster.sandbox(&["exec", node, "--", "sh", "-ec", &script]));
        }
    }
}

impl Drop for Restoring {
    fn drop(&mut self) {
        self.rename_filters(".hidden", "");
        self.as_admin(
            r#"cloud.request("compute", `os-quota-sets/${project}`, #{ method: "delete" });
            cloud.request("network", `quotas/${project}`, #{ method: "delete" });"#,
        );
    }
}

#[apply(full_case!)]
fn nodes_without_a_packet_filter_are_refused_before_any_fault() {
    let Some(restoring) = RunbookLab::quiet_turn("the lab with OpenStack").map(Restoring) else { return };
    let lab = &restoring.0;
    restoring.rename_filters("", ".hidden");
    let steps = [step(&[("northd-kill", 0, 30)]), step(&[("southbound-partition", 1, 120)])];
    lab.write("plan.json", plan(&steps, serde_json::json!({"SOAK_NAMESPACES": "openstack"})));
    for run in ["fault run northd-kill southbound-partition", "soak --replay plan.json --catalogue metadata"]
    {
        lab.run(run).exits(2).says(&["neither a working nft nor iptables"]).never_says(&["injected: "]);
    }
}

#[apply(full_case!)]
fn a_quota_refuses_a_storm_beforehand_and_fails_nothing() {
    let Some(restoring) = RunbookLab::quiet_turn("the lab with OpenStack").map(Restoring) else { return };
    let lab = &restoring.0;
    restoring.leave_room_for_servers(2);
    lab.run("fault run northd-kill boot-storm")
        .exits(2)
        .says(&["does not fit the project's quota", " instances with ", "--set STORM_NETWORKS="])
        .never_says(&["injected: "]);

    restoring.leave_room_for_servers(0);
    let refused = lab.run("fault run ovn-controller-down --hold 1 --format json").exits(3);
    assert!(
        refused.json()["faults"][0]["detail"].as_str().unwrap().contains("Quota exceeded for instances"),
        "{refused}"
    );
    lab.run("fault run northd-kill --set FAULT_GUESTS=nova").exits(3).says(&["Quota exceeded for instances"]);

    restoring.as_admin(r#"cloud.request("network", `quotas/${project}`, #{ method: "put", json: #{ quota: #{ network: 0, force: true } } });"#);
    lab.task(&format!(r#"{CLOUD} cloud.create("network", #{{ name: "one-more" }});"#))
        .exits(3)
        .says(&["Quota exceeded for resources"]);
    lab.task(r#"objects("DaemonSet", #{ namespace: "openstack" }).wait_ready();"#).exits(0);
}
