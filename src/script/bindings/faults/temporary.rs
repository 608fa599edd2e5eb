//! Changes that last as long as the run, whose undo is stored first.

use rhai::{Dynamic, Engine};
use serde_json::Value;

use crate::cluster::Selection;
use crate::fault::Record;
use crate::manifest::Object;
use crate::script::host::api::Api;
use crate::script::host::convert::Handle;
use crate::script::host::task::Task;

pub fn register(api: &mut Api, engine: &mut Engine) {
    engine.register_type_with_name::<Record>("Change");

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
        "temporary_field(object, pointer, value)",
        "Sets the field at this JSON pointer of one object, or with `()` removes it, and returns the change. It is \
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
    api.add("revert(change)", "Takes it back now.", |task: Task, Handle(record): Handle<Record>| {
        let ledger = task.ledger()?;
        task.with_cluster(async |cluster| match ledger.is_pending(&record) {
            true => ledger.settle(&cluster, &record).await,
            false => Ok(()),
        })
    });
}
