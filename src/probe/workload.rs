//! The probes' pods and Jobs: made from `probes/`, marked as one run's own, and removed on every path.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::base::error::{Error, Result, bail};
use crate::cluster::{
    self, ApplyOptions, Cluster, DeleteOptions, Goal, KindName, LabelSelector, LogOptions, Selection, Subject,
};
use crate::manifest::{self, Object};
use crate::run::Scope;
use crate::{bundle, readiness};

const RUN_LABEL: &str = "labrig.dev/probe-run";
const REMOVAL_TIMEOUT: Duration = Duration::from_secs(90);

/// What one run of a probe creates.
#[derive(Clone)]
pub struct Workloads {
    cluster: Cluster,
    namespace: String,
    run: String,
    has_jobs: Arc<AtomicBool>,
    has_pods: Arc<AtomicBool>,
}

/// By name.
pub async fn nodes(cluster: &Cluster, labels: &LabelSelector) -> Result<Vec<Object>> {
    let every = Subject::every(KindName::exact("", "Node"), cluster::Scope::All);
    let mut nodes = cluster.list(&Subject { labels: labels.clone(), ..every }.into()).await?;
    nodes.sort_by(|a, b| a.name().cmp(b.name()));
    Ok(nodes)
}

pub fn template(file: &str) -> Object {
    manifest::parse(bundle::probe(file), file).expect("a valid bundled manifest").remove(0)
}

/// Pins a pod's spec to a node. The pod ends by itself after `lifetime`, should labrig be killed.
pub fn place(spec: &mut Value, node: &Object, image: &str, command: &[&str], lifetime: Duration) {
    spec["nodeName"] = node.name().into();
    spec["activeDeadlineSeconds"] = lifetime.as_secs().into();
    spec["containers"][0]["image"] = image.into();
    // The kubelet expands `$(NAME)` and `$$`.
    spec["containers"][0]["command"] = command.iter().map(|word| word.replace('$', "$$")).collect();
}

impl Workloads {
    /// Their removal is deferred from here on, for a run that is cancelled before it calls [`Self::remove`].
    pub fn begin(scope: &Scope, cluster: &Cluster, namespace: &str) -> Self {
        let run = hex::encode(rand::random::<[u8; 4]>());
        let (has_jobs, has_pods) = Default::default();
        let workloads =
            Self { cluster: cluster.clone(), namespace: namespace.into(), run, has_jobs, has_pods };
        let left = workloads.clone();
        scope.defer("remove the probe's pods".into(), REMOVAL_TIMEOUT * 2, move |scope| {
            scope.block_on(left.remove())
        });
        workloads
    }

    /// No signal cuts this off: an object that arrived after the removal would stay.
    pub fn create(&self, scope: &Scope, mut objects: Vec<Object>) -> Result<()> {
        if scope.is_cancelled() {
            return Err(Error::cancelled());
        }
        for object in &mut objects {
            self.has_pods.store(true, Ordering::Relaxed);
            self.has_jobs.fetch_or(object.kind() == "Job", Ordering::Relaxed);
            object["metadata"]["namespace"] = self.namespace.as_str().into();
            object["metadata"]["labels"][RUN_LABEL] = self.run.as_str().into();
        }
        let options = ApplyOptions { patience: Duration::from_secs(5), ..ApplyOptions::default() };
        let applied = scope.block_to_the_end(self.cluster.silent().apply(objects, &options));
        applied.map(drop).map_err(|error| Error::harness(error.message))
    }

    pub async fn remove(&self) -> Result<()> {
        let options = DeleteOptions { timeout: REMOVAL_TIMEOUT / 2, ..DeleteOptions::default() };
        // Jobs first, or they would replace their pods.
        for (exist, group, kind) in [(&self.has_jobs, "batch", "Job"), (&self.has_pods, "", "Pod")] {
            if exist.load(Ordering::Relaxed) {
                let deleted = self.cluster.silent().delete(&self.own(group, kind)?.into(), &options).await;
                deleted.map_err(|error| {
                    Error::harness(error.message).within("cannot remove the probe's pods")
                })?;
                exist.store(false, Ordering::Relaxed);
            }
        }
        Ok(())
    }

    /// Never a pod of the same name that another run made.
    pub fn pod(&self, name: &str) -> Result<Selection> {
        Ok(Subject { name: Some(name.into()), ..self.own("", "Pod")? }.into())
    }

    /// The Job of `probes/PROBE.yaml`, which runs `probes/PROBE.sh` on a node.
    pub fn job(&self, probe: &str, number: usize, node: &Object, image: &str, timeout: Duration) -> Object {
        let mut job = template(&format!("{probe}.yaml"));
        job["metadata"]["name"] = format!("{probe}-{}-{number}", self.run).into();
        job["spec"]["activeDeadlineSeconds"] = json!((timeout * 2).as_secs() + 60);
        let pod = &mut job["spec"]["template"];
        pod["metadata"]["labels"][RUN_LABEL] = self.run.as_str().into();
        let script = bundle::probe(&format!("{probe}.sh"));
        place(&mut pod["spec"], node, image, &["bash", "-c", script], timeout * 2);
        job
    }

    /// What the Job's pod printed, once that has ended well.
    pub async fn output(&self, job: &Object, timeout: Duration) -> Result<String> {
        let own = format!("{RUN_LABEL}={},batch.kubernetes.io/job-name={}", self.run, job.name());
        let pods = Subject::pods(&self.namespace, LabelSelector::parse(&own)?);
        // The Job's own events say why it has no pod.
        let named = Subject { name: Some(job.name().into()), ..self.own("batch", "Job")? };
        self.cluster.wait(&named.into(), &Goal::Ready, timeout).await?;
        let pod = self.cluster.get(&pods.into()).await?;
        if readiness::pod::exit_code(&pod) != Some(0) {
            bail!("{}: {}", pod.id(), readiness::judge(&pod).reason);
        }
        self.cluster.logs(&pod, &LogOptions::default()).await
    }

    fn own(&self, group: &str, kind: &str) -> Result<Subject> {
        let labels = LabelSelector::parse(&format!("{RUN_LABEL}={}", self.run))?;
        Ok(Subject {
            labels,
            ..Subject::every(KindName::exact(group, kind), cluster::Scope::of(&self.namespace))
        })
    }
}
