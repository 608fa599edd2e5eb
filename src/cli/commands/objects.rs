//! `apply` and `wait`: runs of one task that needs no script.

use std::time::Duration;

use crate::base::error::{Result, bail};
use crate::cli::arguments::{ApplyArguments, Common, WaitArguments};
use crate::cli::session::single_task;
use crate::cluster::{
    ApplyOptions, Cluster, DEFAULT_TIMEOUT, Goal, KindName, LabelSelector, Scope, Selection, Subject,
};
use crate::event::Kind;
use crate::manifest::{self, Kustomize, Object};
use crate::readiness::{self, Status};

pub fn apply(common: &Common, arguments: ApplyArguments) -> Result<u8> {
    // Read before the run takes over the signals, so that Ctrl-C ends a wait for standard input.
    let mut objects = Vec::new();
    for path in &arguments.files {
        objects.extend(manifest::read(path)?);
    }
    let is_plan = arguments.dry_run;
    let work = async |connect: Connecting| {
        let builds =
            arguments.kustomize.iter().map(async |directory| Kustomize::find(None)?.build(directory).await);
        let (rendered, cluster) = futures::join!(futures::future::try_join_all(builds), connect);
        objects.extend(rendered?.into_iter().flatten());
        if objects.is_empty() {
            bail!("the input holds no object");
        }
        let (cluster, default) = (cluster?, ApplyOptions::default());
        let patience = arguments.timeout.unwrap_or(default.patience);
        let namespace = arguments.namespace.clone().filter(|namespace| !namespace.is_empty());
        let applied = cluster.apply(objects, &ApplyOptions { patience, namespace, ..default }).await?;
        if arguments.wait {
            let rule = |object: &Object| {
                Ok(readiness::suspended(object)
                    .map_or_else(|| readiness::judge(object), |suspended| Status::ready(suspended.reason)))
            };
            let ready = cluster
                .wait_with_reasons(
                    &applied,
                    &Goal::ReadyBy(&rule),
                    arguments.timeout.unwrap_or(DEFAULT_TIMEOUT),
                )
                .await?;
            print_states(&cluster, &ready);
        }
        Ok(())
    };
    connected_task(common, "apply", is_plan, arguments.timeout.unwrap_or(DEFAULT_TIMEOUT), work)
}

pub fn wait(common: &Common, arguments: WaitArguments) -> Result<u8> {
    let selection = selection(&arguments)?;
    let (word, condition) = arguments.goal.split_once('=').unwrap_or((&arguments.goal, ""));
    let goal = match (word.trim().to_lowercase().as_str(), condition.trim()) {
        ("ready", "") => Goal::Ready,
        ("delete", "") => Goal::Gone,
        ("condition", condition) if !condition.is_empty() => Goal::condition(condition),
        _ => bail!("--for {}: expected ready, condition=TYPE or delete", arguments.goal),
    };
    let work = async |connect: Connecting| {
        let cluster = connect.await?;
        let objects = cluster.wait_with_reasons(&selection, &goal, arguments.timeout).await?;
        let say = |text| cluster.events().emit(Kind::Output { text });
        match &goal {
            Goal::Ready => print_states(&cluster, &objects),
            Goal::Gone => selection.0.iter().for_each(|subject| say(format!("gone {subject}"))),
            _ => {
                objects.iter().for_each(|(object, _)| say(format!("met {}: {}", object.id(), arguments.goal)))
            }
        }
        Ok(())
    };
    connected_task(common, "wait", false, arguments.timeout, work)
}

fn selection(arguments: &WaitArguments) -> Result<Selection> {
    let scope = if arguments.all_namespaces {
        Scope::All
    } else {
        Scope::of(arguments.namespace.as_deref().unwrap_or_default())
    };
    let named = |kind: &str, name: &str| match (kind, name) {
        ("", _) | (_, "") => bail!("expected KIND/NAME, not \"{kind}/{name}\""),
        _ => Ok(Subject::named(KindName::parse(kind), scope.clone(), name)),
    };
    let subjects = match (&arguments.selector, arguments.objects.as_slice()) {
        (Some(selector), [kind]) if !kind.contains('/') => Ok(vec![Subject {
            labels: LabelSelector::parse(selector)?,
            ..Subject::every(KindName::parse(kind), scope.clone())
        }]),
        (Some(_), _) => bail!("--selector goes with one KIND, not with names"),
        (None, [kind]) if !kind.contains('/') => {
            bail!("name the objects as {kind}/NAME, or select them with -l")
        }
        (None, [kind, names @ ..]) if !kind.contains('/') => {
            names.iter().map(|name| named(kind, name)).collect()
        }
        (None, objects) => objects
            .iter()
            .map(|object| object.split_once('/').unwrap_or((object, "")))
            .map(|(kind, name)| named(kind, name))
            .collect(),
    };
    subjects
        .map(Selection)
        .map(|selection| if arguments.if_served { selection.if_served() } else { selection })
}

fn print_states(cluster: &Cluster, objects: &[(Object, Status)]) {
    for (object, status) in objects {
        cluster.events().emit(Kind::Output { text: status.line(object) });
    }
}

type Connecting<'a> = futures::future::LocalBoxFuture<'a, Result<Cluster>>;

/// `work` gets the connection still under way, so that it can render meanwhile.
fn connected_task(
    common: &Common,
    name: &str,
    is_plan: bool,
    timeout: Duration,
    work: impl AsyncFnOnce(Connecting) -> Result<()>,
) -> Result<u8> {
    single_task(common, name, is_plan, |scope, lab| {
        scope.block_on(work(Box::pin(lab.cluster_within(&scope.events, timeout))))
    })
}
