//! What every lab must show: a second deploy and a plan change nothing, and a teardown leaves nothing.

use std::collections::BTreeSet;

use super::lab::Lab;
use super::snapshot::{Snapshot, assert_kept};
use crate::support::{Ran, eventually};

pub const NOTHING_LEFT: &str =
    "Stack CRDs left: 0; stack namespaces left: 0; cluster-scoped chart objects left: 0";

/// Returns the lab as the second run left it.
#[track_caller]
pub fn deploy_twice(lab: &Lab, flags: &str) -> Snapshot {
    lab.run(&format!("up {flags}")).exits(0).says(&["The infrastructure is deployed."]);
    let first = Snapshot::take(lab);
    lab.run(&format!("up {flags}")).exits(0);
    let second = Snapshot::take(lab);
    assert!(first.generations().len() > 100 && first.secrets().len() > 10);
    assert_kept("the second deploy changed a generation", &first.generations(), &second.generations());
    assert_kept("the second deploy changed a Secret", &first.secrets(), &second.secrets());
    assert_eq!(changed(lab, "created"), BTreeSet::new());
    second
}

/// Runs a plan, and checks in the audit log that it wrote nothing.
#[track_caller]
pub fn plan(lab: &Lab, arguments: &str) -> Ran {
    let before = lab.writes().len();
    let ran = lab.run(&format!("plan {arguments}")).exits(0);
    assert_eq!(lab.writes()[before..], [] as [String; 0]);
    ran
}

/// Afterwards the cluster holds what it held when it was `bare`, and no more.
#[track_caller]
pub fn tear_down_twice(lab: &Lab, flags: &str, bare: &Snapshot) {
    let ran = lab.run(&format!("down {flags}")).exits(0);
    assert!(ran.stdout.lines().any(|line| line == NOTHING_LEFT), "{ran}");

    let writes = lab.writes().len();
    lab.run(&format!("down {flags}")).exits(0).says(&[NOTHING_LEFT]);
    assert_eq!(lab.writes()[writes..], [] as [String; 0]);

    // The pods of a release in kube-system, and released volumes, are collected a moment later.
    eventually("the collectors", || {
        let slow = Snapshot::of(lab, "pods,replicasets,persistentvolumes,endpointslices,ipaddresses");
        slow.0.keys().all(|id| bare.0.contains_key(id))
    });
    let after = Snapshot::take(lab);
    let added: Vec<_> =
        after.0.keys().filter(|id| !bare.0.contains_key(*id) && !is_kubernetes_own(id)).collect();
    let lost: Vec<_> = bare.0.keys().filter(|id| !after.0.contains_key(*id)).collect();
    assert_eq!((added, lost), (vec![], vec![]), "added and lost");
    assert_kept("the platform was changed", &bare.platform(), &after.platform());
}

/// No value of a Secret in `deployed` is in what any run has printed or written.
#[track_caller]
pub fn assert_no_secret_shown(lab: &Lab, deployed: &Snapshot) {
    let (shown, secrets) = (lab.all_text("runs"), deployed.secret_texts());
    assert!(secrets.iter().any(|secret| secret.starts_with("hvs.")), "the root token is among them");
    let leaked: Vec<_> = secrets.iter().filter(|secret| shown.contains(*secret)).collect();
    assert!(leaked.is_empty(), "{leaked:?}");
}

/// The objects that the last run reported with this action.
pub fn changed(lab: &Lab, action: &str) -> BTreeSet<String> {
    let events = lab.events(&lab.last_run());
    let matching = events.iter().filter(|event| event["event"] == "changed" && event["action"] == action);
    matching.map(|event| event["object"].as_str().unwrap().to_owned()).collect()
}

/// What a young cluster's controllers may not yet have made when it was first read.
fn is_kubernetes_own(id: &str) -> bool {
    id.ends_with("/kube-root-ca.crt")
        || id.starts_with("ServiceAccount/") && id.ends_with("/default")
        || id.contains("/kube-node-lease/")
}
