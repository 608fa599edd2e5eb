//! What labrig owns.

use std::sync::Arc;

use serde::Deserialize;

use crate::base::error::{Result, bail};
use crate::cluster::{Inventory, Origin, Recorder, Selection};
use crate::manifest::Object;
use crate::ownership::{CLEAN_UP, Owner};
use crate::script::host::api::Api;
use crate::script::host::convert::{Data, Handle};
use crate::script::host::declare::Declaring;
use crate::script::host::task::Task;

pub fn register(api: &mut Api) {
    api.section("Ownership");
    api.add(
        "inventory(name, options)",
        "Declares the [inventory](../guide/ownership.md) in which every `apply` records what it created and what it found, in \
         place of the project's. With `prune: false`, only the tasks that have `prune: true` prune.",
        |declaring: Declaring, name: String, Data(Options { prune })| {
            declaring.0.borrow_mut().prunes = prune;
            declare(declaring, name)
        },
    );
    api.add("inventory(name)", "The same, where every task prunes.", declare);
    api.add(
        "inventory()",
        "Reads it: `since`, the time at which it was made, and `entries`, each with `group`, `kind`, \
         `namespace`, `name`, `uid`, `origin` and `tasks`. It is `()` if the cluster has none.",
        |task: Task| task.with_cluster(async |cluster| declared(&task)?.read(&cluster).await).map(Data),
    );
    api.add(
        "own(objects, origin)",
        "Records live objects as labrig's: as `adopted`, or as `derived`, which an operator made for one that is.",
        |task: Task, objects: Vec<Object>, Data(origin): Data<Origin>| {
            if !matches!(origin, Origin::Adopted | Origin::Derived) {
                bail!("the origin is adopted or derived: only an apply can tell the others");
            }
            task.changing(async |cluster| declared(&task)?.take(&cluster, &objects, origin).await)
        },
    );
    api.add(
        "drop_inventory()",
        "Deletes the inventory, and none of its objects. If nothing else needs `labrig-system`, that goes \
         when the run ends.",
        |task: Task| {
            if !task.is_plan() {
                task.ledger()?.leave_no_trace();
            }
            task.with_cluster(async |cluster| declared(&task)?.remove(&cluster).await)
        },
    );
    api.add(
        "exactly(objects)",
        "Selects these live objects by their UIDs, and no successor that has the name of one.",
        |objects: Vec<Object>| Selection::exactly(&objects).map(Handle),
    );
    api.add(
        "delete_owned()",
        "Deletes what the inventory has as labrig's, as `labrig down` does in a project without a teardown.",
        |task: Task| {
            let (inventory, lab, assumes_yes) =
                (declared(&task)?, task.lab(), task.host.surroundings.assumes_yes);
            let owner = Owner { scope: &task.scope, lab, inventory, assumes_yes };
            task.changing(async |cluster| inventory.refresh(&cluster).await)?;
            if owner.take_down(&task.host.declared.inputs.project.environment)? && !task.is_plan() {
                task.ledger()?.leave_no_trace();
            }
            Ok(())
        },
    );
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    prune: bool,
}

fn declare(declaring: Declaring, name: String) -> Result<()> {
    let mut declared = declaring.0.borrow_mut();
    match &declared.inventory {
        Some(other) if other.name != name => bail!("the inventory is {} already", other.name),
        _ => declared.inventory = Some(Arc::new(Inventory::named(&name)?)),
    }
    Ok(())
}

/// A task that asks for an object by name still wants it, as one does that applies it only where it is absent.
pub fn keep_named(task: &Task, selection: &Selection, found: &[Object]) {
    let is_named = |object: &&Object| selection.0.iter().any(|it| it.name.as_deref() == Some(object.name()));
    if let Some(recorder) = recorder(task) {
        found.iter().filter(is_named).for_each(|object| recorder.spare(&object.id()));
    }
}

pub fn recorder(task: &Task) -> Option<Recorder> {
    let name = task.index.map_or(CLEAN_UP, |index| &task.host.graph.tasks[index].name);
    Some(Recorder { inventory: task.host.declared.inventory.clone()?, task: task.host.declared.claim(name) })
}

fn declared(task: &Task) -> Result<&Inventory> {
    let Some(inventory) = &task.host.declared.inventory else {
        bail!("the scenario has no inventory: run it in a project, or declare one with inventory(name)")
    };
    Ok(inventory)
}
