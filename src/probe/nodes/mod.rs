//! The node probe: a read-only Job on every worker at once, and the grades of what it finds.

mod facts;
mod grade;
mod view;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::future::join_all;
use serde::Serialize;

use facts::Facts;
use grade::{CLUSTER, Status};
pub use grade::{ClusterCheck, Finding, Grade, Grading};

use super::variables::{self, Values, Variable};
use super::workload::{self, Workloads};
use crate::base::error::{Error, Result, bail};
use crate::base::{paths, text};
use crate::cluster::{Cluster, LabelSelector};
use crate::event::{Check, Events, Kind, Verdict, secrets};
use crate::fault::node_image;
use crate::manifest::Object;
use crate::run::Scope;

const WORKERS: &str = "!node-role.kubernetes.io/control-plane,!node-role.kubernetes.io/master";

pub const VARIABLES: &[Variable] = &[
    Variable {
        keeps_empty: true,
        ..Variable::new(
            "NODE_PROBE_NODE_SELECTOR",
            WORKERS,
            "A label selector for the nodes; empty means all",
        )
    },
    Variable::new("NODE_PROBE_NAMESPACE", "default", "The namespace of the node probe's Jobs"),
    Variable::new("NODE_PROBE_TIMEOUT", "300", "Seconds for a Job"),
    Variable::new("NODE_PROBE_IMAGE", "", "An image with bash and coreutils; empty means the pinned Debian"),
    Variable::new(
        "NODE_PROBE_OUTPUT_DIR",
        "",
        "A new directory for logs and summaries; empty means in the run's",
    ),
];

/// With the flags that the project's grades depend on.
pub fn variables(grading: &dyn Grading) -> Vec<Variable> {
    let flags =
        grading.flags().into_iter().map(|(name, help)| Variable::new(name.leak(), "false", help.leak()));
    VARIABLES.iter().copied().chain(flags).collect()
}

pub struct NodeProbe<'a> {
    grading: &'a dyn Grading,
    selector: LabelSelector,
    namespace: String,
    timeout: Duration,
    image: Option<String>,
    output_directory: Option<PathBuf>,
    flags: BTreeMap<String, bool>,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub ok: bool,
    nodes: BTreeMap<String, Facts>,
    grades: Vec<Grade>,
    /// What the probe printed on each node.
    #[serde(skip)]
    pub raw: BTreeMap<String, String>,
}

impl<'a> NodeProbe<'a> {
    pub fn new(values: &Values, grading: &'a dyn Grading) -> Result<Self> {
        let flag = |name: String| values.get(&name, variables::flag).map(|is_on| (name, is_on));
        Ok(Self {
            grading,
            selector: values.get("NODE_PROBE_NODE_SELECTOR", variables::selector)?,
            namespace: values.get("NODE_PROBE_NAMESPACE", variables::namespace)?,
            timeout: values.get("NODE_PROBE_TIMEOUT", variables::seconds)?,
            image: values.get("NODE_PROBE_IMAGE", variables::image)?,
            output_directory: values.get("NODE_PROBE_OUTPUT_DIR", new_directory)?,
            flags: grading.flags().into_keys().map(flag).collect::<Result<_>>()?,
        })
    }

    /// What goes wrong on one node is that node's grade. [`Self::publish`] makes it an error.
    pub fn run(&self, scope: &Scope, cluster: &Cluster) -> Result<Report> {
        let nodes = scope.block_on(workload::nodes(cluster, &self.selector))?;
        let mut report = Report::default();
        for ClusterCheck { name, selection, judge } in self.grading.cluster_checks() {
            let finding = match scope.block_on(async { Ok(cluster.list(selection).await) })? {
                Ok(found) => judge(&found)?,
                Err(error) => (Status::Error, error.message),
            };
            report.grades.push(Grade::new(CLUSTER, name, finding));
        }
        report.grades.extend(nodes.iter().flat_map(grade::of_node));

        let ready: Vec<_> = nodes.iter().filter(|node| grade::is_ready(node)).collect();
        let jobs = Workloads::begin(scope, cluster, &self.namespace);
        let outputs = self.outputs(scope, &jobs, &ready)?;
        let removal = scope.block_on(async { Ok(jobs.remove().await) })?;

        for (node, output) in ready.iter().map(|node| node.name()).zip(outputs) {
            report.raw.extend(output.iter().map(|raw| (node.into(), raw.clone())));
            match output.and_then(|raw| Facts::parse(&raw)) {
                Ok(facts) => _ = report.nodes.insert(node.into(), facts),
                Err(error) => report.grades.push(Grade::new(node, "probe", (Status::Error, error.message))),
            }
        }
        let lab = serde_json::json!({"nodes": nodes, "facts": report.nodes, "flags": self.flags});
        report.grades.extend(self.grading.of_nodes(lab)?);
        if nodes.is_empty() && report.grades.iter().all(|grade| grade.status > Status::Block) {
            bail!("NODE_PROBE_NODE_SELECTOR matches no node");
        }
        report.grades.extend(
            removal.err().map(|error| Grade::new(CLUSTER, "clean-up", (Status::Error, error.message))),
        );
        report.ok = report.grades.iter().all(|grade| grade.status > Status::Block);
        Ok(report)
    }

    /// Records the grades as checks, prints them and writes the files. A grade of ERROR is then an error.
    pub fn publish(&self, report: &Report, events: &Events, run_directory: Option<&Path>) -> Result<()> {
        report.grades.iter().filter_map(check).for_each(|check| events.emit(Kind::Checked(check)));
        let summary = format!("{}\n\n{}", view::side_by_side(&report.nodes), view::grades(&report.grades));
        events.emit(Kind::Output { text: summary.clone() });
        if let Some(directory) =
            self.output_directory.clone().or(run_directory.map(|run| run.join("node-probe")))
        {
            let logs = report.raw.iter().map(|(node, raw)| (format!("{node}.log"), raw.clone()));
            let summaries =
                [("summary.txt".into(), summary + "\n"), ("summary.tsv".into(), view::tsv(&report.grades))];
            for (name, content) in logs.chain(summaries) {
                paths::write(&directory.join(name), secrets::redact(&content).as_bytes())?;
            }
            events.note(format!("each node's output is in {}", directory.display()));
        }
        match report.grades.iter().filter(|grade| grade.status == Status::Error).count() {
            0 => Ok(()),
            errors => bail!("the node probe is incomplete: {}", text::count(errors, "error")),
        }
    }

    fn outputs(&self, scope: &Scope, jobs: &Workloads, nodes: &[&Object]) -> Result<Vec<Result<String>>> {
        let manifests = nodes.iter().enumerate().map(|(number, node)| {
            jobs.job(
                "node-probe",
                number,
                node,
                &node_image::image_for(node, self.image.as_deref()),
                self.timeout,
            )
        });
        let manifests: Vec<_> = manifests.collect();
        let created = jobs.create(scope, manifests.clone());
        let outputs = manifests.iter().map(async |job| {
            created.clone()?;
            jobs.output(job, self.timeout).await
        });
        scope.block_on(async { Ok(join_all(outputs).await) })
    }
}

fn check(grade: &Grade) -> Option<Check> {
    let verdict = match grade.status {
        Status::Skip => return None,
        Status::Error => Verdict::Inconclusive,
        Status::Block => Verdict::Fail,
        Status::Warn | Status::Auto | Status::Pass => Verdict::Pass,
    };
    let (name, detail) =
        (format!("{}: {}", grade.scope, grade.check), format!("{} {}", grade.status, grade.detail));
    Some(Check { name, verdict, detail })
}

fn new_directory(typed: &str) -> Result<Option<PathBuf>> {
    match Path::new(typed).symlink_metadata() {
        _ if typed.is_empty() => Ok(None),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Some(typed.into())),
        Err(error) => Err(Error::harness(error)),
        Ok(_) => bail!("it exists already, and is not overwritten"),
    }
}

#[cfg(test)]
mod tests {
    use regex::Regex;

    use super::*;
    use crate::bundle;

    #[test]
    fn the_script_only_reads() {
        let script = bundle::probe("node-probe.sh").replace("2>/dev/null", "");
        let changes =
            r"\b(nsenter|chroot|modprobe|insmod|rmmod|u?mount|sysctl|apt|apt-get|tee|dd|mknod|rm)\b|[<>]";
        assert_eq!(Regex::new(changes).unwrap().find(&script).map(|found| found.as_str()), None);
    }

    #[test]
    fn the_image_is_a_pinned_debian() {
        let image = node_image::image_for(&Object(serde_json::json!({})), None);
        assert!(image.starts_with("docker.io/library/debian:") && image.contains("@sha256:"), "{image}");
    }
}
