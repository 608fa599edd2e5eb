//! Changes that last as long as the run, whose undo is stored first.

use rhai::Dynamic;
use serde_json::Value;

use crate::cluster::Selection;
use crate::manifest::Object;
use crate::script::host::api::Api;
use crate::script::host::task::Task;

pub fn register(api: &mut Api) {
    api.add(
        "temporary(object)",
        "Creates an object that is removed when the run ends, or by `labrig recover`.",
        |task: Task, object: Object| {
            task.unless_planning(format!("create {} for the length of the run", object.id()), || {
                let ledger = task.ledger()?;
                task.with_cluster(async |cluster| ledger.create_temporary(&cluster, object).await)
                    .map(Dynamic::from)
            })
        },
    );
    api.add(
        "temporary_field(object, pointer, value) -> ()",
        "Sets the field at this JSON pointer of one object, or with `()` removes it. That is \
         taken back likewise, unless someone else has changed the field by then.",
        |task: Task, object: Selection, pointer: String, value: Value| {
            task.unless_planning(format!("change {pointer} of {object} for the length of the run"), || {
                let ledger = task.ledger()?;
                task.with_cluster(async |cluster| {
                    ledger.change_field(&cluster, &cluster.get(&object).await?, &pointer, &value).await
                })
                .map(Dynamic::from)
            })
        },
    );
    api.add(
        "revert(objects) -> ()",
        "Takes back now what this run has changed in them for a time.",
        |task: Task, objects: Selection| {
            task.unless_planning(format!("take back the changes to {objects}"), || {
                let ledger = task.ledger()?;
                task.with_cluster(async |cluster| {
                    for object in cluster.list(&objects).await? {
                        ledger.revert(&cluster, &object.id()).await?;
                    }
                    Ok(Dynamic::UNIT)
                })
            })
        },
    );
}
