//! Soaks on real OVN, the real agent, and real Neutron, Nova and Placement.

use serde_json::json;

use super::checks::{CONTAINMENT, RECOVERY};
use super::shop::{SOAK_ROLES, plan, step};
use crate::runbooks::lab::RunbookLab;
use crate::support::command::{run, succeed};
use crate::support::verdict::assert_check;

const RESOURCES: &str = "no leaked OpenStack resource";
const NAMESPACES: &str = "no leaked ovnmeta namespace";

/// Other tests share this lab, so the checks of all that is in it are left to the soaks of `shop`.
pub fn a_short_soak_passes_and_a_fault_that_leaks_fails(lab: &RunbookLab) {
    let soak = "soak --duration 30s --seed 12 --set SOAK_NAMESPACES=openstack --format json";
    let soak = lab.act_as("soaker", SOAK_ROLES).labrig_as("soaker", soak);
    let verdict = run(soak).says(&["seed 12: 1 fault in 30s"]).json();
    for check in [RECOVERY, CONTAINMENT, RESOURCES, NAMESPACES, "the plan runs to its end"] {
        assert_check(&verdict, check, "pass", "");
    }
    assert!(verdict["faults"][0]["outage_ms"].as_u64().unwrap() > 0, "{verdict:#}");
    assert_eq!(verdict["replay"], "labrig soak --seed 12 --duration 30s --set SOAK_NAMESPACES=openstack");

    let catalogue = r#"import "soak"; import "lib/lab" as lab;
        task("leak", #{ soak: #{ recovery: "60s" } }, || observe("leak", [], #{}, || {
            let script = `sh /scripts/guest.sh create-network lost; sh /scripts/guest.sh plug lost lost 20
                sh /scripts/guest.sh ask lost --within 120`;
            disturb("boot a guest", || lab::guest_pods("n1").exec(["sh", "-ec", script]), || true);
        }));"#;
    let settings = json!({"SOAK_NAMESPACES": "openstack", "SOAK_PATIENCE": "10s", "SOAK_SETTLE": "1s"});
    lab.write("catalogue.rhai", catalogue).write("plan.json", plan(&[step(&[("leak", 0, 60)])], settings));
    let leaked = lab.run("soak --replay plan.json --format json");
    let guest = succeed(lab.kubectl(
        "-n openstack get pods -l app.kubernetes.io/name=labrig-guest --field-selector spec.nodeName=n1 -o name",
    ));
    succeed(lab.kubectl(&format!("-n openstack exec {guest} -- sh /scripts/guest.sh purge")));
    let verdict = leaked.exits(1).json();
    assert_check(&verdict, RESOURCES, "fail", "the network ");
    assert_check(&verdict, NAMESPACES, "fail", " on n1");
}
