//! Telling a quota's refusal from a failure. A cloud that enforces its quotas works as it should.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::error::{Blame, Error};

/// The statuses (403, 409, 413) have other causes too, and a server that is refused late has only a text.
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let wordings = [
        "Quota exceeded",
        r"Maximum number of [A-Za-z ]+(\(-?\d+\) )?exceed",
        r"exceeds allowed [^.]+ quota",
        "is larger than maximum allowed limit",
        "is over a limit",
    ];
    Regex::new(&wordings.join("|")).expect("the pattern is valid")
});

/// What OpenStack has said against a request or a resource. A quota's refusal says nothing about the lab.
pub(super) fn classified(complaint: impl std::fmt::Display) -> Error {
    let message = complaint.to_string();
    Error::new(if REFUSAL.is_match(&message) { Blame::Inconclusive } else { Blame::Lab }, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_refusals_of_nova_neutron_and_cinder_are_inconclusive() {
        for refusal in [
            "Quota exceeded for instances: Requested 1, but already used 10 of 10 instances",
            "Maximum number of ports exceeded",
            "Maximum number of floating IPs exceeded",
            "Maximum number of metadata items exceeds 128",
            "Project 1f is over a limit for [Resource servers is over limit of 10]",
            "Quota exceeded for resources: ['network'].",
            "VolumeLimitExceeded: Maximum number of volumes allowed (10) exceeded for quota 'volumes'.",
            "Requested volume or snapshot exceeds allowed gigabytes_nfs quota. Requested 1G",
            "Requested backup exceeds allowed Backup gigabytes quota. Requested 1G",
            "Requested volume size 2G is larger than maximum allowed limit 1G.",
        ] {
            assert!(classified(refusal).is(Blame::Inconclusive), "{refusal}");
        }
    }

    #[test]
    fn what_only_sounds_like_one_is_the_labs_failure() {
        for failure in [
            "Exceeded maximum number of retries. Exhausted all hosts available",
            "[Errno 122] Disk quota exceeded",
            "Policy doesn't allow os_compute_api:os-quota-sets:update to be performed.",
        ] {
            assert!(classified(failure).is(Blame::Lab), "{failure}");
        }
    }
}
