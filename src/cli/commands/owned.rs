//! `down`, `delete` and `adopt`.

use std::sync::{Arc, Mutex};

use serde_json::json;

use super::scenarios::{self, DEPLOY, Mode};
use crate::base::error::{Error, Result, bail};
use crate::base::text;
use crate::cli::options::{Common, Controls};
use crate::cli::output;
use crate::cli::session::{self, single_task};
use crate::cluster::{Inventory, Origin};
use crate::event::{Events, Outcome, lock};
use crate::fault::Ledger;
use crate::manifest::Object;
use crate::ownership::Owner;
use crate::report::fold::summary::Summary;
use crate::run::{Pace, Run};
use crate::script::{Choice, Surroundings};
use crate::target::{Lab, Target, Wanted};

pub fn down(common: &Common, words: &[String], controls: &Controls) -> Result<u8> {
    if let Some(teardown) = common.project.own("teardown") {
        return scenarios::run(common, &teardown, words, controls, Mode::Run);
    }
    let (common, tasks) = common.with_assignments(words);
    if !tasks.is_empty() || *controls != Controls::default() {
        bail!("the project has no teardown, so `down` has no tasks to choose from: it deletes the inventory");
    }
    // The deploy says which cluster, and which inventory.
    let deploy = common.project.own(DEPLOY).map(|origin| scenarios::load(&common, &origin)).transpose()?;
    let (target, inventory) = match &deploy {
        Some(deploy) => (deploy.target()?, deploy.inventory().expect("a project's scenario has one")),
        None => (
            Target::choose(&common.flags(), &Wanted::Context)?,
            Inventory::named(&common.project.name)?.into(),
        ),
    };
    let is_stored = session::runtime()?.block_on(async {
        let cluster = Lab::new(target.clone(), false).await.cluster(&Events::new(Vec::new())).await?;
        inventory.refresh(&cluster).await.map(|()| inventory.is_stored())
    })?;
    if is_stored {
        let environment = &common.project.environment;
        return remove(&common, "down", target, &inventory, false, |owner| owner.take_down(environment));
    }
    with_unowned(&common, |_, unowned| match unowned {
        [] => {
            common.print(json!({"changes": []}), &format!("nothing of {} is deployed", common.project.name))
        }
        _ => bail!(
            "the cluster has no inventory of {}, so labrig did not make these. `labrig adopt` makes them its own\n{}",
            inventory.name,
            listing(unowned)
        ),
    })
}

pub fn delete(common: &Common, name: &str, is_plan: bool) -> Result<u8> {
    session::refuse_settings(common, "delete")?;
    let (target, inventory) = (Target::choose(&common.flags(), &Wanted::Context)?, Inventory::named(name)?);
    remove(common, "delete", target, &inventory, is_plan, |owner| {
        owner.delete(Some(common.project.environment.as_str()).filter(|name| !name.is_empty()))
    })
}

/// `work` returns whether the inventory has gone.
fn remove(
    common: &Common,
    command: &str,
    target: Target,
    inventory: &Inventory,
    is_plan: bool,
    work: impl FnOnce(&Owner) -> Result<bool>,
) -> Result<u8> {
    single_task(common, command, target, is_plan, |scope, lab| {
        let owner = Owner { scope, lab, inventory, assumes_yes: common.yes };
        let cluster = owner.cluster()?;
        let names = scope.block_on(Inventory::names(&cluster))?;
        if !names.contains(&inventory.name) {
            let suggestion = text::suggestion(&inventory.name, names.iter().map(String::as_str));
            let known = if names.is_empty() { "none".into() } else { names.join(", ") };
            bail!("there is no inventory {}: the cluster has {known}{suggestion}", inventory.name);
        }
        let ledger = (!is_plan).then(|| Ledger::open(scope, &cluster, command)).transpose()?;
        scope.block_on(inventory.refresh(&cluster))?;
        if work(&owner)? {
            ledger.iter().for_each(|ledger| ledger.leave_no_trace());
        }
        Ok(())
    })
}

pub fn adopt(common: &Common, name: Option<&str>) -> Result<u8> {
    let project = &common.project;
    if let Some(name) = name.filter(|name| *name != project.name) {
        bail!("there is nothing to adopt for {name}: the project's inventory is {}", project.name);
    }
    if let Some(own) = project.own("adopt") {
        return scenarios::run(common, &own, &[], &Controls::default(), Mode::Run);
    }
    with_unowned(common, |owner, unowned| {
        if !unowned.is_empty() {
            let endpoint = owner.cluster()?.endpoint().to_string();
            owner.confirm(&format!(
                "The deploy names these on {endpoint}:\n{}\nRecord them as labrig's, so that it may delete them?",
                listing(unowned)
            ))?;
            owner.scope.block_on(owner.inventory.take(&owner.cluster()?, unowned, Origin::Adopted))?;
        }
        let ids: Vec<_> = unowned.iter().map(|object| object.id().to_string()).collect();
        common.print(json!({"adopted": ids}), &format!("adopted {}", text::count(ids.len(), "object")))
    })
}

/// Plans the deploy in silence, and gives `work` the live objects that it would apply and are not labrig's.
fn with_unowned(common: &Common, work: impl FnOnce(&Owner, &[Object]) -> Result<()>) -> Result<u8> {
    let deploy = scenarios::load(common, &common.project.require(DEPLOY)?)?;
    let (target, steps) = (deploy.target()?, deploy.select(&Choice::default())?);
    let inventory = deploy.inventory().expect("a project's scenario has one");
    let (runtime, plan) = (session::runtime()?, Arc::new(Mutex::new(Summary::default())));
    let run = Run::start(runtime.clone(), Events::new(vec![Box::new(plan.clone())]))?;
    let surroundings = Surroundings {
        lab: runtime.block_on(Lab::new(target.clone(), true)).into(),
        run_directory: None,
        assumes_yes: true,
        pace: Pace { jobs: usize::MAX, keeps_going: false },
        purpose: DEPLOY.into(),
        soak: None,
        like: None,
        only_renders: false,
    };
    deploy.run(&run, &steps, surroundings);
    for task in lock(&plan).tasks.clone() {
        match task.outcome {
            Some(Outcome::Passed | Outcome::Skipped) => {}
            Some(Outcome::Unknown) => {
                output::warn(&format!("a plan cannot follow the task {} to its end", task.name))
            }
            _ => return Err(Error::harness(task.detail).within(format!("planning the task {}", task.name))),
        }
    }
    let (scope, lab) = (run.scope(), runtime.block_on(Lab::new(target, false)));
    let owner = Owner { scope: &scope, lab: &lab, inventory: &inventory, assumes_yes: common.yes };
    let named: std::collections::BTreeSet<_> = inventory.applied().into_iter().map(|(id, _)| id).collect();
    let mut unowned = owner.live(&named)?;
    let is_the_clusters =
        |it: &Object| it.is("", "Namespace") && (it.name() == "default" || it.name().starts_with("kube-"));
    unowned.retain(|object| !inventory.owns(object) && !is_the_clusters(object));
    let done = work(&owner, &unowned);
    run.clean_up();
    done.map(|()| 0)
}

/// All of them, since the user is to judge each.
fn listing(objects: &[Object]) -> String {
    text::indent(&objects.iter().map(|object| object.id().to_string()).collect::<Vec<_>>().join("\n"))
}
