//! What labrig owns.

use std::sync::Arc;

use serde_json::json;

use crate::base::error::{Result, bail};
use crate::cluster::{Inventory, Origin, Recorder, Selection, Subject};
use crate::manifest::Object;
use crate::script::host::api::Api;
use crate::script::host::convert::{Data, Handle};
use crate::script::host::declare::Declaring;
use crate::script::host::task::Task;

pub fn register(api: &mut Api) {
    api.section("Ownership");
    api.add(
        "inventory(name)",
        "Declares the [inventory](ownership.md) in which every `apply` records what it created and what it found.",
        |declaring: Declaring, name: String| {
            let mut declared = declaring.0.borrow_mut();
            match &declared.inventory {
                Some(other) if other.name != name => bail!("the inventory is {} already", other.name),
                _ => declared.inventory = Some(Arc::new(Inventory::named(&name)?)),
            }
            Ok(())
        },
    );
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
        |objects: Vec<Object>| {
            let subject = |object: &Object| match object.uid() {
                "" => bail!("{} has no UID: it was not read from the cluster", object.id()),
                uid => Ok(Subject {
                    fields: [("metadata.uid".into(), json!(uid))].into(),
                    ..Subject::from(&object.id())
                }),
            };
            objects.iter().map(subject).collect::<Result<_>>().map(|subjects| Handle(Selection(subjects)))
        },
    );
}

pub fn recorder(task: &Task) -> Option<Recorder> {
    let name = task.index.map_or("clean-up", |index| &task.host.graph.tasks[index].name);
    Some(Recorder { inventory: task.host.declared.inventory.clone()?, task: name.into() })
}

fn declared(task: &Task) -> Result<&Inventory> {
    let Some(inventory) = &task.host.declared.inventory else {
        bail!("the scenario has no inventory: declare one with inventory(name)")
    };
    Ok(inventory)
}
