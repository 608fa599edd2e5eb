//! Who still needs a ConfigMap or a Secret that no manifest has any more.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::base::error::Result;
use crate::cluster::{Cluster, KindName, Scope, Selection, Subject};
use crate::manifest::Object;
use crate::readiness;

const KINDS: [(&str, &str); 7] = [
    ("apps", "Deployment"),
    ("apps", "StatefulSet"),
    ("apps", "DaemonSet"),
    ("batch", "CronJob"),
    ("batch", "Job"),
    ("apps", "ReplicaSet"),
    ("", "Pod"),
];

/// All that runs pods in the namespaces of such objects, and is not to be deleted with them.
pub struct Users(Vec<Object>);

impl Users {
    pub async fn around(cluster: &Cluster, doomed: &[Object]) -> Result<Self> {
        let namespaces: HashSet<_> =
            doomed.iter().filter(|it| is_configuration(it)).map(Object::namespace).collect();
        let subjects = namespaces.into_iter().flat_map(|namespace| {
            KINDS.map(|(group, kind)| Subject::every(KindName::exact(group, kind), Scope::of(namespace)))
        });
        let mut users = cluster.list(&Selection(subjects.collect())).await?;
        let owner = |object: &Object| object.text("/metadata/ownerReferences/0/uid").to_string();
        let owners: HashMap<_, _> = users.iter().map(|user| (user.uid().to_string(), owner(user))).collect();
        users.retain(|user| {
            let chain = std::iter::successors(Some(user.uid()), |uid| owners.get(*uid).map(String::as_str));
            is_alive(user) && !chain.take(KINDS.len()).any(|uid| doomed.iter().any(|it| it.uid() == uid))
        });
        Ok(Self(users))
    }

    pub fn of(&self, object: &Object) -> Option<&Object> {
        is_configuration(object).then_some(())?;
        let stem = |name: &str| name.rsplit_once('-').map(|(stem, _hash)| stem.to_string());
        self.0.iter().filter(|user| user.namespace() == object.namespace()).find(|user| {
            let mut names = Vec::new();
            references(&user["spec"], object.kind(), &mut names);
            // Until it has rolled to the successor, it may have to go back.
            let has_successor =
                names.iter().any(|name| stem(name).is_some() && stem(name) == stem(object.name()));
            let is_rolling =
                user.group() == "apps" && user.kind() != "ReplicaSet" && !readiness::rollout(user).is_ready();
            names.contains(&object.name()) || (has_successor && is_rolling)
        })
    }
}

fn is_configuration(object: &Object) -> bool {
    object.is("", "ConfigMap") || object.is("", "Secret")
}

fn is_alive(user: &Object) -> bool {
    let is_retired = user.kind() == "ReplicaSet" && user.int("/spec/replicas") == Some(0);
    !user.is_deleting() && !is_retired && readiness::outcome(user).is_none()
}

/// From `env`, `envFrom`, `imagePullSecrets`, and plain and projected volumes.
fn references<'a>(value: &'a Value, kind: &str, names: &mut Vec<&'a str>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| references(item, kind, names)),
        Value::Object(fields) => {
            for (key, field) in fields {
                if key.to_lowercase().contains(&kind.to_lowercase()) {
                    let each = field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice);
                    names.extend(
                        each.iter().filter_map(|it| it["name"].as_str().or(it["secretName"].as_str())),
                    );
                }
                references(field, kind, names);
            }
        }
        _ => {}
    }
}
