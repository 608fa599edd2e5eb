//! What a run saw of its lab beside its results: what was tested, what the cluster did, and the evidence of a failure.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// In the order in which a change is likely to explain a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum About {
    Image,
    Chart,
    /// The revision of a Flux source.
    Source,
    /// The digest of an applied manifest.
    Object,
    Setting,
    Project,
    Platform,
    /// A kind that the run could not list, so that its facts are missing.
    Unread,
}

/// One entry of the record. A later one with the same `about`, `object` and `part` takes its place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub about: About,
    pub object: String,
    /// Such as a container.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub part: String,
    pub value: String,
    /// The image IDs that run, as the kubelets report them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub running: Vec<String>,
    /// The Flux object that deploys it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub owner: String,
}

pub type FactKey = (About, String, String);

/// A Kubernetes event, or a container's restart. It has no message, since that may repeat a password.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Happening {
    /// By the cluster's clock.
    pub when: jiff::Timestamp,
    pub gravity: Gravity,
    pub object: String,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gravity {
    Restart,
    Warning,
    Normal,
}

/// What was saved when something failed. Paths are relative to the run directory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub failed_ms: u64,
    pub files: Vec<String>,
    /// The most telling first.
    pub logs: Vec<SavedLog>,
    /// The last lines of the first log.
    pub excerpt: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedLog {
    pub path: String,
    pub pod: String,
    pub container: String,
    pub is_previous: bool,
    /// The pod was not ready, had restarted, or was named by the failure.
    pub is_suspect: bool,
}

impl About {
    pub fn is_pinnable(self) -> bool {
        matches!(self, Self::Image | Self::Chart | Self::Source)
    }
}

impl Fact {
    pub fn new(about: About, object: impl Display, value: impl Display) -> Self {
        let (part, running, owner) = Default::default();
        Self { about, object: object.to_string(), part, value: value.to_string(), running, owner }
    }

    pub fn in_part(self, part: &str) -> Self {
        Self { part: part.into(), ..self }
    }

    pub fn key(&self) -> FactKey {
        (self.about, self.object.clone(), self.part.clone())
    }

    pub fn subject(&self) -> String {
        format!("{} {}", self.object, self.part).trim_end().into()
    }

    /// Those that run, else the one that is asked for.
    fn digests(&self) -> Vec<&str> {
        let asked = Some(&self.value).filter(|value| self.running.is_empty() && value.contains('@'));
        self.running.iter().chain(asked).filter_map(|id| id.rsplit(':').next()).collect()
    }

    /// With the start of each running digest that the value does not have itself.
    pub fn shown(&self) -> String {
        let digests = self.digests().into_iter().filter(|digest| !self.value.contains(digest));
        digests.fold(self.value.clone(), |shown, digest| format!("{shown} @{digest:.12}"))
    }

    /// An image that was asked for by its digest is the one that ran under its tag.
    pub fn is_like(&self, other: &Self) -> bool {
        match (&self.digests()[..], &other.digests()[..]) {
            ([], _) | (_, []) => self.value == other.value,
            (own, others) => own == others && self.value.split('@').next() == other.value.split('@').next(),
        }
    }
}

impl Display for About {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Display for SavedLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", self.pod, self.container, if self.is_previous { " (previous)" } else { "" })
    }
}
