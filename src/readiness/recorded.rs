//! Replays what helm-controller 1.6.2 and source-controller 1.9.1 wrote into the status of releases.
//!
//! The first line of a recording has the objects as a wait finds them after the apply. Each further line
//! has one change, and the last is the one that decides.

use std::collections::HashMap;
use std::sync::Arc;

use super::{State, Status, flux, judge};
use crate::manifest::{Object, ObjectId};

/// Demands that the release is pending up to the last change, and gives its status after that.
fn replay(recording: &str, release: &str) -> Status {
    let path = format!("{}/tests/data/recorded/{recording}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let awaited = ObjectId::new("helm.toolkit.fluxcd.io", "HelmRelease", "shop", release);
    let mut objects = HashMap::new();
    let mut status = Status::pending("");
    for (index, line) in std::fs::read_to_string(path).unwrap().lines().enumerate() {
        assert_eq!(status.state, State::Pending, "decided by line {index}: {}", status.reason);
        for value in serde_json::from_str::<Vec<_>>(line).unwrap() {
            let object = Object::checked(value).unwrap();
            objects.insert(object.id(), Arc::new(object));
        }
        let (release, mut find) = (&objects[&awaited], |id: &ObjectId| objects.get(id).cloned());
        status = flux::beside_source(release, judge(release), &mut find);
        if status.state == State::Pending {
            status = flux::hopeless(release, &mut find).unwrap_or(status);
        }
    }
    status
}

#[track_caller]
fn assert_ends(recording: &str, release: &str, state: State, reason: &str) {
    let status = replay(recording, release);
    assert!(status.state == state && status.reason.contains(reason), "{status:?}");
}

#[test]
fn an_install_is_ready_once_flux_has_finished() {
    assert_ends("install", "web", State::Ready, "InstallSucceeded");
}

#[test]
fn a_failed_upgrade_fails_after_its_last_rollback() {
    assert_ends("failed-upgrade", "cart", State::Failed, "Failed to upgrade after 2 attempt(s)");
}

#[test]
fn a_stalled_dependency_fails_its_dependant() {
    assert_ends("stalled-dependency", "orders", State::Failed, "HelmRelease shop/db, which failed");
}

#[test]
fn a_missing_chart_fails_its_release() {
    assert_ends("missing-chart", "typo", State::Failed, "HelmChart shop/shop-typo, which failed");
}

#[test]
fn a_corrected_version_is_not_failed_by_the_old_chart() {
    assert_ends("corrected-version", "search", State::Ready, "InstallSucceeded");
}

#[test]
fn a_release_is_not_ready_by_what_its_source_held_before() {
    assert_ends("moved-source", "pinned", State::Failed, "Failed to upgrade after 1 attempt(s)");
}
