//! The stand-in lab of `tests/data/soak`, on two real nodes.

use std::cell::Cell;
use std::ops::Deref;

use duct::Expression;
use serde_json::{Value, json};

use crate::support::cluster::OwnCluster;
use crate::support::machine::quiet_machine;
use crate::support::{Cluster, Running, Workspace, has_root, source};

pub const SOAK_ROLES: &[&str] = &["read", "fault", "soak"];

pub struct Shop {
    here: Workspace,
    pub cluster: OwnCluster,
    runs: Cell<usize>,
}

/// A step of these faults, each with its hold and its budget.
pub fn step(faults: &[(&str, u64, u64)]) -> Value {
    let fault = |&(name, hold, recovery): &(&str, u64, u64)| json!({"name": name, "target": 0, "delay": 0, "hold": hold, "recovery": recovery});
    json!({"offset": 0, "length": 0, "pause": 0, "faults": faults.iter().map(fault).collect::<Value>()})
}

/// A plan for `catalogue.rhai`, whose steps come as fast as the lab recovers.
pub fn plan(steps: &[Value], settings: Value) -> String {
    let mut steps = steps.to_vec();
    steps.iter_mut().zip(1..).for_each(|(step, index)| step["index"] = index.into());
    let mut plan = json!({"version": 1, "seed": 0, "catalogue": "catalogue.rhai", "duration": 0, "tail": 1});
    (plan["settings"], plan["steps"]) = (settings, steps.into());
    plan.to_string()
}

impl Shop {
    pub fn open(for_what: &str) -> Option<Self> {
        let cluster = Cluster::own_with_nodes(has_root(for_what).then(quiet_machine)?);
        let here = cluster.workspace();
        for file in ["lab.rhai", "catalogue.rhai"] {
            here.write(file, std::fs::read(source("tests/data/soak").join(file)).unwrap());
        }
        here.write("more.rhai", "").run("run lab.rhai").exits(0);
        here.act_as("soaker", SOAK_ROLES);
        Some(Self { here, cluster, runs: Cell::new(0) })
    }

    /// Adds faults to the catalogue. `pods(name)` selects a workload's pods.
    pub fn add_faults(&self, declarations: &str) {
        let pods = r#"fn pods(name) { objects("Pod", #{ namespace: "shop", labels: #{ app: name } }) }"#;
        self.write("more.rhai", format!("import \"lib/soak\" as soak;\n{pods}\n{declarations}"));
    }

    pub fn replay(&self, steps: &[Value], arguments: &str) -> Running {
        self.write("plan.json", plan(steps, json!({"SOAK_SETTLE": "1s", "SOAK_SAMPLE_INTERVAL": "200ms"})));
        Running::start(self.numbered(&format!("soak --replay plan.json {arguments}")))
    }

    /// A command with a new run directory, the documented roles and its result as JSON.
    pub fn numbered(&self, arguments: &str) -> Expression {
        self.runs.set(self.runs.get() + 1);
        let command =
            self.labrig_as("soaker", &format!("{arguments} --format json --out {}", self.last_run()));
        command.env("LABRIG_SANDBOX", &self.cluster.state)
    }

    pub fn last_run(&self) -> String {
        format!("runs/{}", self.runs.get())
    }

    pub fn last_events(&self, kind: &str) -> Vec<Value> {
        self.events(&self.last_run()).into_iter().filter(|event| event["event"] == kind).collect()
    }
}

impl Deref for Shop {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.here
    }
}
