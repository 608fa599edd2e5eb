//! Whether a cluster and its nodes can carry a lab. What a lab needs, its project says.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::error::Result;
use crate::cluster::Selection;
use crate::manifest::Object;
use crate::readiness::condition::Condition;

pub const CLUSTER: &str = "cluster";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    Error,
    Block,
    Warn,
    /// The deploy sees to it.
    Auto,
    Skip,
    Pass,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grade {
    /// A node's name, or `cluster`.
    pub scope: String,
    pub status: Status,
    pub check: String,
    pub detail: String,
}

pub type Finding = (Status, String);

pub trait Grading {
    /// The settings that its grades depend on, each with its help.
    fn flags(&self) -> BTreeMap<String, String>;

    fn cluster_checks(&self) -> Vec<ClusterCheck<'_>>;

    fn of_nodes(&self, lab: Value) -> Result<Vec<Grade>>;
}

type Judge<'a> = Box<dyn Fn(&[Object]) -> Result<Finding> + 'a>;

pub struct ClusterCheck<'a> {
    pub name: &'a str,
    pub selection: &'a Selection,
    pub judge: Judge<'a>,
}

impl Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_uppercase())
    }
}

impl Grade {
    pub fn new(scope: &str, check: &str, (status, detail): Finding) -> Self {
        Self { scope: scope.into(), status, check: check.into(), detail }
    }
}

pub fn is_ready(node: &Object) -> bool {
    Condition::find(node, "Ready").is_some_and(|ready| ready.is_true())
}

pub fn of_node(node: &Object) -> [Grade; 2] {
    let schedulable = match node.flag("/spec/unschedulable") {
        true => (Status::Warn, "it is cordoned".into()),
        false => (Status::Pass, "not cordoned".into()),
    };
    let ready = match is_ready(node) {
        true => (Status::Pass, "Ready".into()),
        false => (Status::Block, "it is not Ready, and was not probed".into()),
    };
    [Grade::new(node.name(), "ready", ready), Grade::new(node.name(), "schedulable", schedulable)]
}
