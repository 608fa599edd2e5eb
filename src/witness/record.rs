//! What was tested: the project's commit, the platform, and the charts and images where the run has acted or looked.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use crate::base::text;
use crate::cluster::{Cluster, KindName, LabelSelector, Scope, Subject};
use crate::event::{About, Fact};
use crate::manifest::{Object, ObjectId};
use crate::process::Command;
use crate::readiness::pod;

/// For a copy of the project that is no checkout. It has the form that [`commit_of`] returns.
pub const COMMIT: &str = "LABRIG_COMMIT";
const DIRTY: &str = "-dirty";

pub const HELM_RELEASE: (&str, &str) = ("helm.toolkit.fluxcd.io", "HelmRelease");
pub const KUSTOMIZATION: (&str, &str) = ("kustomize.toolkit.fluxcd.io", "Kustomization");
pub const SOURCES: &str = "source.toolkit.fluxcd.io";

/// Each with the place of its pods' spec.
const WORKLOADS: [(&str, &str, &str); 6] = [
    ("apps", "Deployment", "/spec/template/spec"),
    ("apps", "StatefulSet", "/spec/template/spec"),
    ("apps", "DaemonSet", "/spec/template/spec"),
    ("batch", "Job", "/spec/template/spec"),
    ("batch", "CronJob", "/spec/jobTemplate/spec/template/spec"),
    ("", "Pod", "/spec"),
];

/// JSON pointers to the lists of containers, if it is a workload.
pub fn container_lists(object: &Object) -> Vec<String> {
    let specs = WORKLOADS.iter().filter(|(group, kind, _)| object.is(group, kind));
    specs.flat_map(|(.., spec)| [format!("{spec}/initContainers"), format!("{spec}/containers")]).collect()
}

/// As `git describe --dirty`, it does not count files that git does not track.
pub async fn commit_of(checkout: Option<&Path>) -> Option<String> {
    if let Some(given) = std::env::var(COMMIT).ok().filter(|given| !given.trim().is_empty()) {
        return Some(given.trim().into());
    }
    let words =
        ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"];
    let git = Command { directory: Some(checkout?.into()), ..Command::new(words) };
    let status = git.run(Duration::from_secs(10)).await.ok()?.successful().ok()?.stdout;
    let commit = status.lines().find_map(|line| line.strip_prefix("# branch.oid "))?;
    Some(format!("{commit}{}", if status.lines().all(|line| line.starts_with('#')) { "" } else { DIRTY }))
}

pub async fn of_project(checkout: Option<&Path>) -> Vec<Fact> {
    let Some(commit) = commit_of(checkout).await else { return Vec::new() };
    let (commit, state) = commit.strip_suffix(DIRTY).map_or((&*commit, "clean"), |commit| (commit, "dirty"));
    vec![Fact::new(About::Project, "commit", commit), Fact::new(About::Project, "working tree", state)]
}

pub fn unread(what: &str, why: &str) -> Fact {
    Fact::new(About::Unread, what, text::first_line(why))
}

pub async fn of_cluster(cluster: &Cluster) -> Vec<Fact> {
    let (mut facts, mut namespaces) = (Vec::new(), cluster.touched_namespaces());
    let kinds = [HELM_RELEASE, KUSTOMIZATION, (SOURCES, "OCIRepository"), (SOURCES, "GitRepository")];
    let flux = list(cluster, &kinds, &namespaces, &mut facts).await;
    facts.extend(flux.iter().filter_map(revision));
    let targets = flux.iter().map(|object| object.text("/spec/targetNamespace"));
    namespaces.extend(targets.filter(|name| !name.is_empty()).map(String::from));
    let workloads =
        list(cluster, &WORKLOADS.map(|(group, kind, _)| (group, kind)), &namespaces, &mut facts).await;
    facts.extend(images(&workloads));

    let nodes = Subject::every(KindName::exact("", "Node"), Scope::All).into();
    let (version, nodes) = futures::join!(cluster.get_path("/version"), cluster.list(&nodes));
    facts.push(match version {
        Ok(version) => {
            Fact::new(About::Platform, "Kubernetes", version["gitVersion"].as_str().unwrap_or_default())
        }
        Err(error) => unread("version", &error.message),
    });
    facts.extend(nodes.map_or_else(|error| vec![unread("Node", &error.message)], |nodes| platform(&nodes)));
    facts
}

async fn list(
    cluster: &Cluster,
    kinds: &[(&str, &str)],
    namespaces: &BTreeSet<String>,
    facts: &mut Vec<Fact>,
) -> Vec<Object> {
    let lists =
        kinds.iter().map(|(group, kind)| cluster.list_within(KindName::exact(group, kind), namespaces));
    let mut objects = Vec::new();
    for ((_, kind), (listed, refusal)) in kinds.iter().zip(futures::future::join_all(lists).await) {
        objects.extend(listed);
        facts.extend(refusal.map(|error| unread(kind, &error.message)));
    }
    objects
}

/// Not by node, since their names differ from lab to lab.
fn platform(nodes: &[Object]) -> Vec<Fact> {
    let parts =
        [("kernel", "kernelVersion"), ("runtime", "containerRuntimeVersion"), ("kubelet", "kubeletVersion")];
    let of = |(name, field): (&str, &str)| {
        let versions = nodes.iter().filter_map(|node| node["status"]["nodeInfo"][field].as_str());
        let versions = Vec::from_iter(BTreeSet::from_iter(versions.filter(|version| !version.is_empty())));
        (!versions.is_empty()).then(|| Fact::new(About::Platform, name, versions.join(", ")))
    };
    parts.into_iter().filter_map(of).collect()
}

/// A release counts with the version that it tried last, also if that was rolled back.
fn revision(object: &Object) -> Option<Fact> {
    let (about, places) = match object.kind() {
        "HelmRelease" => {
            (About::Chart, &["/status/lastAttemptedRevision", "/status/history/0/chartVersion"][..])
        }
        "Kustomization" => return None,
        _ => (About::Source, &["/status/artifact/revision"][..]),
    };
    let value = places.iter().map(|place| object.text(place)).find(|value| !value.is_empty())?;
    Some(Fact::new(about, object.id(), value))
}

fn images(objects: &[Object]) -> Vec<Fact> {
    let pods: Vec<&Object> = objects.iter().filter(|object| object.kind() == "Pod").collect();
    let mut facts = BTreeMap::new();
    for (object, id) in objects.iter().filter_map(|object| Some((object, lasting_id(object)?))) {
        let selector = LabelSelector::of(object).ok();
        let is_its = |pod: &&&Object| match (object.kind(), &selector) {
            ("Pod", _) => pod.uid() == object.uid(),
            (_, selector) => {
                pod.namespace() == object.namespace() && selector.as_ref().is_some_and(|it| it.matches(pod))
            }
        };
        let own: Vec<_> = pods.iter().filter(is_its).collect();
        for container in containers(object) {
            let [name, image] = ["name", "image"].map(|field| container[field].as_str().unwrap_or_default());
            let new = Fact { owner: deployer(object), ..Fact::new(About::Image, &id, image).in_part(name) };
            let fact = facts.entry(new.key()).or_insert(new);
            fact.running.extend(own.iter().filter_map(|pod| image_id(pod, name, &fact.value)));
            fact.running.sort();
            fact.running.dedup();
        }
    }
    facts.into_values().collect()
}

fn containers(workload: &Object) -> Vec<&Value> {
    container_lists(workload).iter().flat_map(|list| workload.items(list)).collect()
}

/// A pod that an operator makes by itself goes by its owner. What has another name each night has none.
fn lasting_id(object: &Object) -> Option<ObjectId> {
    let owner = object.text("/metadata/ownerReferences/0/kind");
    let is_temporary =
        !object.text("/metadata/generateName").is_empty() || object.name().starts_with("labrig-");
    match (object.kind(), owner) {
        (_, "") => (!is_temporary).then(|| object.id()),
        ("Job", _) | ("Pod", "ReplicaSet" | "StatefulSet" | "DaemonSet" | "Job" | "Node") => None,
        ("Pod", _) => Some(ObjectId::new(
            "",
            owner,
            object.namespace(),
            object.text("/metadata/ownerReferences/0/name"),
        )),
        _ => Some(object.id()),
    }
}

fn deployer(workload: &Object) -> String {
    let of = |(group, kind): (&str, &str)| {
        let label = |name: &str| workload["metadata"]["labels"][format!("{group}/{name}")].as_str();
        Some(ObjectId::new(group, kind, label("namespace")?, label("name")?).to_string())
    };
    of(HELM_RELEASE).or_else(|| of(KUSTOMIZATION)).unwrap_or_default()
}

/// Not that of a pod which is left from an earlier rollout.
fn image_id(pod: &Object, container: &str, image: &str) -> Option<String> {
    containers(pod)
        .iter()
        .find(|own| own["name"] == container && own["image"] == image && !pod.is_deleting())?;
    let status = pod::container_statuses(pod).find(|status| status["name"] == container)?;
    status["imageID"].as_str()?.rsplit("://").next().filter(|id| !id.is_empty()).map(String::from)
}
