//! What a plan has changed so far, on paper. The server knows nothing of it, and so refuses the
//! dry run of an object that needs any of it.

use std::collections::HashSet;
use std::sync::Mutex;

use crate::cluster::transport::api_error::ApiError;
use crate::event::lock;
use crate::manifest::{Object, ObjectId};
use crate::readiness::is_builtin;

#[derive(Default)]
pub struct Forecast(Mutex<State>);

#[derive(Default)]
struct State {
    /// Kinds in lower case, and names.
    objects: HashSet<(String, String)>,
    /// API versions and kinds.
    kinds: HashSet<(String, String)>,
    runs_software: bool,
}

impl Forecast {
    pub(super) fn add(&self, object: &Object) {
        let mut state = lock(&self.0);
        state.objects.insert((object.kind().to_lowercase(), object.name().into()));
        state.runs_software |=
            matches!(object.group(), "apps" | "batch") || object.is("", "Pod") || !is_builtin(object.group());
        if object.kind() == "CustomResourceDefinition" {
            for version in object.items("/spec/versions").iter().filter(|version| version["served"] == true) {
                let version = version["name"].as_str().unwrap_or_default();
                let api_version = format!("{}/{version}", object.text("/spec/group"));
                state.kinds.insert((api_version, object.text("/spec/names/kind").into()));
            }
        }
    }

    pub fn has(&self, id: &ObjectId) -> bool {
        lock(&self.0).objects.contains(&(id.kind.to_lowercase(), id.name.clone()))
    }

    /// Whether a workload or a custom resource is among it, such as a release, which may bring anything.
    pub(super) fn runs_software(&self) -> bool {
        lock(&self.0).runs_software
    }

    /// Whether the plan makes what the server lacked for `manifest`.
    pub(super) fn brings(&self, manifest: &Object, lack: &ApiError) -> bool {
        let state = lock(&self.0);
        let reason = lack.message.rsplit("is forbidden: ").next().unwrap_or_default().to_lowercase();
        let is_named = |(kind, name): &(String, String)| {
            reason.contains(kind) && reason.split([' ', '"']).any(|word| word == name)
        };
        state.kinds.contains(&(manifest.api_version().into(), manifest.kind().into()))
            || state.objects.iter().any(is_named)
    }
}
