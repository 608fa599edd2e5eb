//! The NFS module load test: whether a pod can load the NFS modules on one node. It changes the node's kernel.

use std::time::Duration;

use super::variables::{self, Values, Variable};
use super::workload::{self, Workloads};
use crate::base::error::{Error, Result, bail};
use crate::base::text;
use crate::cluster::Cluster;
use crate::event::{Check, Kind, Verdict};
use crate::fault::node_image;
use crate::run::Scope;

pub const VARIABLES: &[Variable] = &[
    Variable::new("NODE_PROBE_NAMESPACE", "default", "The namespace of the Job"),
    Variable::new("NODE_PROBE_TIMEOUT", "300", "Seconds for the Job"),
    Variable::new(
        "NFS_MODULE_LOAD_IMAGE",
        "",
        "An image with bash and kmod; empty means the lab's libvirt image",
    ),
];

pub struct LoadTest {
    namespace: String,
    timeout: Duration,
    image: String,
}

impl LoadTest {
    pub fn new(values: &Values) -> Result<Self> {
        Ok(Self {
            namespace: values.get("NODE_PROBE_NAMESPACE", variables::namespace)?,
            timeout: values.get("NODE_PROBE_TIMEOUT", variables::seconds)?,
            image: values.get("NFS_MODULE_LOAD_IMAGE", variables::image)?.unwrap_or_else(libvirt_image),
        })
    }

    /// Returns what the Job printed.
    pub fn run(&self, scope: &Scope, cluster: &Cluster, name: &str) -> Result<String> {
        let nodes = scope.block_on(workload::nodes(cluster, &Default::default()))?;
        let Some(node) = nodes.iter().find(|node| node.name() == name) else {
            bail!("there is no node {name}{}", text::suggestion(name, nodes.iter().map(|node| node.name())));
        };
        if node_image::is_sandbox(node) {
            bail!(
                "{name} is a sandbox's node: it shares this machine's kernel, so no module is loaded there"
            );
        }
        let jobs = Workloads::begin(scope, cluster, &self.namespace);
        let job = jobs.job("nfs-module-load", 0, node, &self.image, self.timeout);
        jobs.create(scope, vec![job.clone()])?;
        let output = scope.block_on(async {
            jobs.output(&job, self.timeout).await.map_err(|error| Error::harness(error.message))
        })?;
        checks(name, &output).into_iter().for_each(|check| scope.events.emit(Kind::Checked(check)));
        scope.events.emit(Kind::Output { text: output.trim_end().into() });
        Ok(output)
    }
}

fn libvirt_image() -> String {
    node_image::pinned_image("kmod")
}

fn checks(node: &str, output: &str) -> Vec<Check> {
    let check = |what: String, said: Option<&str>, good: &[&str]| {
        let verdict = match said {
            None => Verdict::Inconclusive,
            Some(said) if good.contains(&said) => Verdict::Pass,
            Some(_) => Verdict::Fail,
        };
        Check {
            name: format!("{node}: {what}"),
            verdict,
            detail: said.unwrap_or("the Job did not say").into(),
        }
    };
    let loads = ["nfsd", "nfs", "nfsv4"].map(|module| {
        let said = output.lines().find_map(|line| line.strip_prefix(module)?.strip_prefix(": "));
        check(format!("{module} loads"), said, &["loaded", "already loaded"])
    });
    let restored =
        check("the modules are removed again".into(), output.lines().last(), &["module list as before"]);
    loads.into_iter().chain([restored]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn verdicts(output: &str) -> Vec<Verdict> {
        checks("n", output).iter().map(|check| check.verdict).collect()
    }

    #[test]
    fn a_failed_load_a_missing_line_and_a_leftover_do_not_pass() {
        use Verdict::*;
        assert_eq!(
            verdicts("nfsd: loaded\nnfs: already loaded\nnfsv4: loaded\nmodule list as before\n"),
            [Pass; 4]
        );
        assert_eq!(
            verdicts("nfsd: FAILED: no\nnfs: loaded\nstill loaded: nfs\n"),
            [Fail, Pass, Inconclusive, Fail]
        );
    }

    #[test]
    fn the_image_is_pinned() {
        let image = libvirt_image();
        assert!(image.contains("/libvirt:") && image.contains("@sha256:"), "{image}");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_noise_panics_or_passes(output in "((nfsd?|nfsv4)?(: )?\\PC{0,5}\n?){0,6}") {
            prop_assert!(!verdicts(&output).contains(&Verdict::Pass));
        }
    }
}
