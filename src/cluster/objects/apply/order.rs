//! Which manifests are applied, and which have to be there before others.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use crate::base::error::{Result, bail};
use crate::cluster::Cluster;
use crate::manifest::Object;
use crate::readiness::is_builtin;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    NamespacesAndDefinitions,
    /// What admission looks up or enforces, and what a controller wants to find.
    AccountsClassesAndLimits,
    /// What a pod reads, mounts or is allowed by when it starts.
    GrantsAndConfiguration,
    Rest,
    /// Last, or they would block objects of the same apply that their own server needs.
    Webhooks,
}

impl Phase {
    fn of(object: &Object) -> Self {
        match (object.group(), object.kind()) {
            ("", "Namespace") | ("apiextensions.k8s.io", _) => Self::NamespacesAndDefinitions,
            (group, kind) if is_builtin(group) && kind.ends_with("Class") => Self::AccountsClassesAndLimits,
            ("", "ServiceAccount" | "LimitRange" | "ResourceQuota" | "PersistentVolume")
            | ("rbac.authorization.k8s.io", "Role" | "ClusterRole")
            | ("networking.k8s.io", "NetworkPolicy" | "ServiceCIDR")
            | ("storage.k8s.io", "CSIDriver") => Self::AccountsClassesAndLimits,
            ("", "Secret" | "ConfigMap" | "PersistentVolumeClaim" | "Service")
            | ("rbac.authorization.k8s.io" | "resource.k8s.io" | "policy", _) => Self::GrantsAndConfiguration,
            ("admissionregistration.k8s.io", kind) if kind.ends_with("WebhookConfiguration") => {
                Self::Webhooks
            }
            _ => Self::Rest,
        }
    }
}

/// Each manifest with its place in the input. Within a phase the built-in kinds lead, so that
/// objects which wait for their operator do not keep it from being applied.
pub fn in_phases(manifests: Vec<Object>) -> BTreeMap<Phase, Vec<(usize, Object)>> {
    let mut manifests: Vec<_> = manifests.into_iter().enumerate().collect();
    manifests.sort_by_key(|(_, manifest)| !is_builtin(manifest.group()));
    let mut phases = BTreeMap::<_, Vec<_>>::new();
    for (place, manifest) in manifests {
        phases.entry(Phase::of(&manifest)).or_default().push((place, manifest));
    }
    phases
}

impl Cluster {
    /// The last manifest of each object, as with kubectl. With a `namespace`, all must be in it.
    pub(super) async fn distinct(
        &self,
        manifests: Vec<Object>,
        namespace: Option<&str>,
    ) -> Result<Vec<Object>> {
        let default = namespace.unwrap_or(self.endpoint().default_namespace());
        let (mut scopes, mut last) = (HashMap::new(), HashMap::new());
        for (place, manifest) in manifests.iter().enumerate() {
            let (mut id, kind) = (manifest.id(), (manifest.api_version(), manifest.kind()));
            let names_another = !id.namespace.is_empty() && id.namespace != default;
            // The namespace in a manifest of a cluster-scoped kind means nothing.
            if names_another && let Entry::Vacant(scope) = scopes.entry(kind) {
                scope.insert(self.is_namespaced(manifest, &manifests).await?);
            }
            if !(names_another && scopes[&kind]) {
                id.namespace = default.into();
            } else if namespace.is_some() {
                bail!(
                    "{id} names another namespace than {default}: take it out of the manifest, or ask for none"
                );
            }
            last.insert(id, place);
        }
        let mut manifests: Vec<_> = manifests.into_iter().map(Some).collect();
        let mut places: Vec<_> = last.into_values().collect();
        places.sort_unstable();
        Ok(places.into_iter().filter_map(|place| manifests[place].take()).collect())
    }

    async fn is_namespaced(&self, manifest: &Object, all: &[Object]) -> Result<bool> {
        let definition = all.iter().find(|other| defines(other, manifest));
        Ok(match definition {
            Some(definition) => definition.text("/spec/scope") != "Cluster",
            None => {
                let resource = self.resolve_version(manifest.api_version(), manifest.kind()).await?;
                resource.is_none_or(|resource| resource.is_namespaced)
            }
        })
    }
}

fn defines(definition: &Object, object: &Object) -> bool {
    definition.kind() == "CustomResourceDefinition"
        && object.is(definition.text("/spec/group"), definition.text("/spec/names/kind"))
}
