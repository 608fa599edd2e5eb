//! Kubernetes' events and the restarts of containers, for the timeline.

use std::collections::HashSet;

use jiff::Timestamp;

use crate::cluster::{Cluster, KindName};
use crate::event::{Gravity, Happening};
use crate::manifest::{Object, ObjectId};
use crate::readiness::pod;

/// At each look, the gravest first.
const MOST: usize = 200;

pub struct Happenings {
    since: Timestamp,
    /// What the cluster still had at the last look.
    seen: HashSet<(Timestamp, String, String)>,
}

impl Happenings {
    pub fn since(since: Timestamp) -> Self {
        Self { since, seen: HashSet::new() }
    }

    pub async fn news(&mut self, cluster: &Cluster) -> Vec<Happening> {
        let namespaces = cluster.touched_namespaces();
        let list = |kind| cluster.list_within(KindName::exact("", kind), &namespaces);
        let ((events, no_events), (pods, no_pods)) = futures::join!(list("Event"), list("Pod"));
        let mut all: Vec<_> =
            events.iter().filter_map(of_event).chain(pods.iter().flat_map(restarts)).collect();
        all.retain(|happening| happening.when > self.since);
        let key = |it: &Happening| (it.when, it.object.clone(), it.reason.clone());
        let present: HashSet<_> = all.iter().map(key).collect();
        all.retain(|happening| self.seen.insert(key(happening)));
        if no_events.or(no_pods).is_none() {
            self.seen = present;
        }
        all.sort_by_key(|happening| happening.gravity);
        all.truncate(MOST);
        all.sort_by_key(|happening| happening.when);
        all
    }
}

fn of_event(event: &Object) -> Option<Happening> {
    let times = ["/series/lastObservedTime", "/lastTimestamp", "/eventTime"];
    let [kind, namespace, name] = ["kind", "namespace", "name"]
        .map(|field| event["involvedObject"][field].as_str().unwrap_or_default());
    Some(Happening {
        when: times.iter().find_map(|time| event.text(time).parse().ok())?,
        gravity: if event.text("/type") == "Warning" { Gravity::Warning } else { Gravity::Normal },
        object: ObjectId::new("", kind, namespace, name).to_string(),
        reason: event.text("/reason").into(),
    })
}

fn restarts(pod: &Object) -> Vec<Happening> {
    let of = |status: &serde_json::Value| {
        let ended = &status["lastState"]["terminated"];
        let [name, reason] =
            [&status["name"], &ended["reason"]].map(|text| text.as_str().unwrap_or_default());
        Some(Happening {
            when: pod::last_ended(status)?,
            gravity: Gravity::Restart,
            object: pod.id().to_string(),
            reason: format!("{name} ended with exit code {} ({reason})", ended["exitCode"]),
        })
    };
    pod::container_statuses(pod).filter_map(of).collect()
}
