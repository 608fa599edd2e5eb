//! Carrying out each kind of fault: store its undo, act, and prove that it landed.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::{try_join, try_join_all};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::chaos_mesh;
use super::helper::{self, Mode};
use super::injection::{Evidence, Fault, InjectOptions, Injection};
use crate::base::error::{Error, Result};
use crate::cluster::{Cluster, DeleteOptions, ExecOptions, Goal, KindName, Scope, Selection, Subject};
use crate::event::lock;
use crate::fault::undo::kinds::{Helper, NodeAction, Swap};
use crate::fault::undo::kinds::{Successors, Undo};
use crate::fault::undo::ledger::Ledger;
use crate::fault::undo::record::Record;
use crate::fault::undo::saved::Saved;
use crate::manifest::Object;
use crate::readiness::pod;
use crate::target::Target;

/// One injection under way.
pub(in crate::fault) struct Landing<'a> {
    pub injection: &'a Injection,
    pub cluster: &'a Cluster,
    pub target: &'a Target,
    pub ledger: &'a Ledger,
    pub options: &'a InjectOptions,
}

impl Landing<'_> {
    pub async fn land(&self) -> Result<()> {
        match &self.injection.fault {
            Fault::DeletePods { grace_seconds, .. } => self.delete_targets(*grace_seconds).await,
            Fault::EvictPods(_) => {
                let pods = self.injection.targets.iter().filter(|_| self.options.acts);
                try_join_all(pods.map(|pod| self.cluster.evict(pod, self.options.landing))).await?;
                self.await_gone(None).await
            }
            Fault::HoldDown(_) => self.hold_down().await,
            Fault::Scale { replicas, .. } => self.swap("/spec/replicas", (*replicas).into()).await,
            Fault::SwapSecret { pointer, key, .. } => self.swap_secret(pointer, key).await,
            Fault::PatchField { pointer, value, .. } => self.patch_field(pointer, value).await,
            Fault::DeleteObjects(_) => self.delete_objects().await,
            Fault::OnNode { container, action, .. } => {
                let pods = &self.injection.targets;
                // Each helper refuses for its own node, which would leave the others half a partition.
                if matches!(action, NodeAction::Drop { .. }) && pods.len() > 1 {
                    self.injection.check_nodes(self.cluster, self.ledger, &self.options.helper_image).await?;
                }
                let landings = pods.iter().map(|pod| self.on_node(pod, container.as_deref(), action.clone()));
                try_join_all(landings).await.map(drop)
            }
            Fault::ChaosMesh { kind, spec, .. } => self.experiment(kind, spec).await,
        }
    }

    async fn delete_targets(&self, grace_seconds: Option<u32>) -> Result<()> {
        let targets = &self.injection.targets;
        if self.options.acts {
            let options = DeleteOptions { grace_seconds, wait: false, ..DeleteOptions::default() };
            let (cluster, pods) = (self.cluster.clone(), Selection::of(targets));
            let deleted =
                self.ledger.under_way.finish(async move |_| cluster.delete(&pods, &options).await).await?;
            if deleted.len() < targets.len() {
                return Err(Error::lab("a pod went away before it could be deleted"));
            }
        }
        self.await_gone(grace_seconds).await
    }

    async fn await_gone(&self, grace_seconds: Option<u32>) -> Result<()> {
        let targets = &self.injection.targets;
        let grace = targets
            .iter()
            .filter_map(|pod| pod.int("/spec/terminationGracePeriodSeconds"))
            .max()
            .filter(|_| grace_seconds.is_none());
        let gone = Goal::Deleted(targets.iter().map(|pod| pod.uid().into()).collect());
        self.cluster
            .wait(
                &Selection::of(targets),
                &gone,
                self.options.landing + Duration::from_secs(grace.unwrap_or(0) as u64),
            )
            .await
            .map(drop)
    }

    /// The scheduler places no pod beside one whose anti-affinity repels it. No object of the target's operator
    /// is changed, so its next apply has nothing to take back, and the hold ends when the repelling pod does.
    async fn hold_down(&self) -> Result<()> {
        let targets = &self.injection.targets;
        let image = self.image()?;
        let mut held: Vec<Successors> = targets.iter().map(Successors::of).collect::<Result<_>>()?;
        held.dedup();
        let mut terms = Vec::new();
        for successors in held {
            let labels = json!({"matchLabels": successors.labels});
            terms.push(json!({
                "labelSelector": labels,
                "namespaces": [successors.namespace],
                "topologyKey": "kubernetes.io/hostname",
            }));
            self.store(self.ledger.next_id(), Undo::Requeue(successors)).await?;
        }
        let is_pinned = |pod: &Object| pod.text("/metadata/ownerReferences/0/kind") == "DaemonSet";
        let nodes: BTreeSet<String> = if targets.iter().all(is_pinned) {
            targets.iter().map(|pod| pod.text("/spec/nodeName").into()).collect()
        } else {
            let nodes =
                self.cluster.list(&Subject::every(KindName::exact("", "Node"), Scope::All).into()).await?;
            nodes.iter().map(|node| node.name().into()).collect()
        };
        let blockers = nodes.iter().map(async |node| {
            let name = self.ledger.next_id();
            let container = json!({
                "name": "blocker",
                "image": image,
                "command": ["sleep", self.options.lifetime().as_secs().to_string()],
            });
            let mut blocker = helper::pod(&name, node, container);
            blocker["spec"]["terminationGracePeriodSeconds"] = 0.into();
            blocker["spec"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
                terms.clone().into();
            self.create(name.clone(), blocker).await?;
            lock(&self.injection.evidence).push(Evidence::PodRuns(name.clone()));
            helper::await_start(self.cluster, &name).await
        });
        let witnesses = targets.iter().filter(|pod| has_process(pod)).map(|pod| self.witness(pod, image));
        let (_, witnesses) = try_join(try_join_all(blockers), try_join_all(witnesses)).await?;
        self.delete_targets(Some(0)).await?;
        let endings = witnesses
            .iter()
            .map(|(id, witness, patience)| witness.await_word(self.cluster, id, "landed", *patience));
        try_join_all(endings).await.map(drop)
    }

    /// A killed pod's processes outlive it, at worst by its grace period, and only its node knows for how long.
    /// Returns a helper that has seen them, with its name and the time that they have to end.
    async fn witness(&self, pod: &Object, image: &str) -> Result<(String, Helper, Duration)> {
        let id = self.ledger.next_id();
        let witness = Helper::on(pod, "", image, NodeAction::Kill { process: String::new() });
        let grace = Duration::from_secs(pod.int("/spec/terminationGracePeriodSeconds").unwrap_or(0) as u64);
        let patience = self.options.landing + grace;
        let manifest = witness.manifest(&id, &id, Mode::Witness, helper::START_TIMEOUT + patience);
        self.create(id.clone(), manifest).await?;
        witness.await_word(self.cluster, &id, "seen", helper::START_TIMEOUT).await?;
        Ok((id, witness, patience))
    }

    async fn swap(&self, pointer: &str, injected: Value) -> Result<()> {
        let mut stored = Vec::new();
        for target in &self.injection.targets {
            let swap = differing(Swap::of(target, pointer, injected.clone())?)?;
            stored.push((self.store(self.ledger.next_id(), Undo::Restore(swap.clone())).await?, swap));
        }
        self.make(stored).await
    }

    async fn patch_field(&self, pointer: &str, value: &Value) -> Result<()> {
        let mut stored = Vec::new();
        for target in &self.injection.targets {
            let swap = differing(Swap::of_any(self.cluster, target, pointer, value).await?)?;
            stored.push((self.save(Saved::Field(swap.clone())).await?, swap));
        }
        self.make(stored).await
    }

    async fn delete_objects(&self) -> Result<()> {
        let (targets, mut records) = (&self.injection.targets, Vec::new());
        for target in targets {
            records.push(self.save(Saved::whole(target)).await?);
        }
        let _landing = self.let_expire(records)?;
        for target in targets.iter().filter(|_| self.options.acts) {
            self.ledger.delete(self.cluster, target).await?;
        }
        self.await_gone(None).await
    }

    async fn save(&self, saved: Saved) -> Result<Record> {
        let record = self.ledger.save(self.cluster, self.injection.describe(), saved).await?;
        lock(&self.injection.records).push(record.clone());
        Ok(record)
    }

    fn let_expire(&self, records: Vec<Record>) -> Result<Option<oneshot::Sender<()>>> {
        self.options
            .expiry
            .map(|after| self.ledger.let_expire(self.cluster, self.target, records, after))
            .transpose()
    }

    async fn make(&self, stored: Vec<(Record, Swap)>) -> Result<()> {
        let _landing = self.let_expire(stored.iter().map(|(record, _)| record.clone()).collect())?;
        for (record, swap) in stored {
            if self.options.acts {
                swap.make(self.cluster, &record).await?;
            }
            if !swap.stands(self.cluster).await? {
                return Err(Error::lab(format!(
                    "{} does not have the injected {}",
                    swap.object, swap.pointer
                )));
            }
            lock(&self.injection.evidence).push(Evidence::Field(swap));
        }
        Ok(())
    }

    async fn swap_secret(&self, pointer: &str, key: &str) -> Result<()> {
        let name = self.ledger.next_id();
        let metadata = json!({"namespace": self.injection.targets[0].namespace(), "name": name});
        let wrong = hex::encode(rand::random::<[u8; 32]>());
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {key: wrong}});
        self.create(name.clone(), Object(secret)).await?;
        self.swap(pointer, name.into()).await
    }

    async fn on_node(&self, pod: &Object, container: Option<&str>, mut action: NodeAction) -> Result<()> {
        let container = helper::container(pod, container)?;
        if let NodeAction::SystemId { prior, .. } = &mut action {
            let command = ["ovs-vsctl", "--no-wait", "get", "Open_vSwitch", ".", "external_ids:system-id"]
                .map(String::from);
            let options =
                ExecOptions { container: Some(container.into()), stdin: None, timeout: self.options.landing };
            *prior = self
                .cluster
                .exec(pod, &command, &options)
                .await?
                .successful()
                .map_err(Error::lab)?
                .stdout
                .trim()
                .trim_matches('"')
                .into();
        }
        let (id, helper) = (self.ledger.next_id(), Helper::on(pod, container, self.image()?, action));
        let record = self.store(id.clone(), Undo::Lift(helper.clone())).await?;
        let held = if self.injection.fault.is_held() { self.options.lifetime() } else { Duration::ZERO };
        let mode = if self.options.acts { Mode::Inject } else { Mode::Look };
        self.ledger.create(&self.cluster.silent(), &record, helper.manifest(&id, &id, mode, held)).await?;
        helper.await_word(self.cluster, &id, "landed", helper::START_TIMEOUT).await?;
        lock(&self.injection.evidence).push(Evidence::PodRuns(id));
        Ok(())
    }

    async fn experiment(&self, kind: &str, spec: &Value) -> Result<()> {
        let (name, Injection { targets, peers, .. }) = (self.ledger.next_id(), self.injection);
        let experiment = chaos_mesh::experiment(
            self.cluster,
            &name,
            kind,
            spec.clone(),
            [&self.injection.targets, &self.injection.peers],
            self.options.lifetime(),
        )
        .await?;
        let id = experiment.id();
        if self.options.acts {
            self.create(name, experiment).await?;
        }
        let is_injected = |experiment: &Object| Ok(chaos_mesh::injected_into(experiment, targets, peers));
        let injected = Goal::Predicate { what: "it is injected".into(), judge: &is_injected };
        self.cluster.wait(&Subject::from(&id).into(), &injected, self.options.landing).await?;
        lock(&self.injection.evidence).push(Evidence::Experiment(id));
        Ok(())
    }

    async fn store(&self, id: String, undo: Undo) -> Result<Record> {
        let record = self.ledger.store(self.cluster, id, self.injection.describe(), undo).await?;
        lock(&self.injection.records).push(record.clone());
        Ok(record)
    }

    async fn create(&self, id: String, object: Object) -> Result<()> {
        let record = self.ledger.cover(self.cluster, id, self.injection.describe(), &object).await?;
        lock(&self.injection.records).push(record.clone());
        self.ledger.create(&self.cluster.silent(), &record, object).await
    }

    fn image(&self) -> Result<&str> {
        helper::image(&self.options.helper_image)
    }
}

fn differing(swap: Swap) -> Result<Swap> {
    if swap.prior == swap.injected {
        return Err(Error::lab(format!("{} has that value already", swap.object)));
    }
    Ok(swap)
}

fn has_process(pod: &Object) -> bool {
    pod::container_statuses(pod).any(|status| status["state"]["running"].is_object())
}
