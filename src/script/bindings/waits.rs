//! Waits, and the readiness rules that a script adds.

use rhai::{Dynamic, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::error::Result;
use crate::cluster::{DEFAULT_TIMEOUT, Goal, KindName, Selection};
use crate::manifest::Object;
use crate::readiness::condition::Condition;
use crate::readiness::{self, Status};
use crate::script::host::api::Api;
use crate::script::host::callback::Callback;
use crate::script::host::convert::Unknown;
use crate::script::host::convert::{Data, Handle, Span, from_data};
use crate::script::host::declare::Declaring;
use crate::script::host::task::Task;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WaitOptions {
    pub timeout: Option<Span>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReadyOptions {
    timeout: Option<Span>,
    #[serde(default)]
    skip_suspended: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GoneOptions {
    timeout: Option<Span>,
    #[serde(default)]
    allow_empty: bool,
}

type Options = Data<WaitOptions>;

pub fn register(api: &mut Api, engine: &mut Engine) {
    engine.register_type_with_name::<Status>("Status");

    engine.register_get("state", |status: &mut Status| status.state.to_string());
    engine.register_get("reason", |status: &mut Status| status.reason.clone());

    api.section("Waits");
    api.add(
        "wait_ready(selection, options?) -> Array",
        "Waits until every object is ready, and returns the objects. A suspended one fails the wait unless \
         `skip_suspended` is set. Every wait takes `timeout`, 5 minutes by default.",
        wait_ready,
    );
    api.add(
        "wait_condition(selection, condition, options?) -> Array",
        "Waits for a current condition: `\"Available\"`, or with a status, `\"Degraded=False\"`.",
        |task: Task, selection: Selection, condition: String, options: Options| {
            wait(&task, &selection, &Goal::condition(&condition), options)
        },
    );
    api.add(
        "wait_reason(selection, condition, reason, options?) -> Array",
        "Waits until a current condition has this reason.",
        |task: Task, selection: Selection, name: String, reason: String, options: Options| {
            wait(&task, &selection, &Goal::Reason { name, reason }, options)
        },
    );
    api.add(
        "wait_field(selection, path, value, options?) -> Array",
        "Waits until a field such as `status.phase` has this value.",
        |task: Task, selection: Selection, path: String, value: Value, options: Options| {
            wait(&task, &selection, &Goal::Field { path, value }, options)
        },
    );
    api.add(
        "wait_until(selection, what, predicate, options?) -> Array",
        "Waits until `predicate` holds for every object. It returns a flag or a status. A missing field \
         means not yet, and so does an answer that rests on a status of an older generation.",
        |task: Task, selection: Selection, what: String, predicate: Callback, options: Options| {
            wait(
                &task,
                &selection,
                &Goal::Predicate { what, judge: &|object| ask(&task, &predicate, object) },
                options,
            )
        },
    );
    for (signature, doc, goal) in [
        (
            "wait_exists(selection, options?) -> Array",
            "Waits until the objects exist.",
            (|| Goal::Exists) as fn() -> Goal<'static>,
        ),
        (
            "wait_rollout(selection, options?) -> Array",
            "Waits until a workload is ready and no pod has an old template.",
            || Goal::RolledOut,
        ),
        (
            "wait_finished(selection, options?) -> Array",
            "Waits until Jobs or Pods have ended, well or badly.",
            || Goal::Finished,
        ),
    ] {
        api.add(signature, doc, move |task: Task, selection: Selection, options: Options| {
            wait(&task, &selection, &goal(), options)
        });
    }
    api.add(
        "wait_gone(selection, options?) -> Array",
        "Waits until no object matches. An empty array is an error, unless `allow_empty` is set.",
        |task: Task, selection: Selection, Data(GoneOptions { timeout, allow_empty }): Data<GoneOptions>| {
            super::objects::refuse_empty(&task, &selection, allow_empty)?;
            wait(&task, &selection, &Goal::Gone, Data(WaitOptions { timeout }))
        },
    );
    api.add(
        "wait_successors(selection, old, options?)",
        "Waits until the objects `old` are gone and the selection has as many ready ones.",
        |task: Task, selection: Selection, old: Vec<Object>, Data(options): Options| {
            task.with_cluster(async |cluster| {
                cluster.wait_replaced(&selection, &old, Span::or(options.timeout, DEFAULT_TIMEOUT)).await
            })
        },
    );
    api.add(
        "readiness(object)",
        "Judges an object as it is: `state` is `ready`, `pending`, `suspended` or `failed`, and `reason` \
         says why.",
        |task: Task, object: Object| judge(&task, &object).map(Data),
    );
    api.add(
        "conditions(object)",
        "Its conditions that speak of its present generation: `type`, `is_true`, `reason`, and `text`, which has all \
         of it.",
        |object: Object| {
            let current = Condition::all_in(&object, &object["status"]).filter(Condition::is_current);
            let as_data = |it: Condition| {
                json!({"type": it.name(), "is_true": it.is_true(), "reason": it.reason(), "text": it.to_string()})
            };
            Ok(Data(current.map(as_data).collect::<Vec<_>>()))
        },
    );
    api.add(
        "by_condition(object, type)",
        "A status with `state` and `reason`: ready if this condition is current and true, else pending.",
        |object: Object, name: String| {
            Ok(Handle(readiness::condition::is_true(&object, &name).unwrap_or_else(|pending| pending)))
        },
    );
    api.add("exit_code(pod)", "The exit code of a pod that has ended, else `()`.", |pod: Object| {
        Ok(Data(json!(readiness::pod::exit_code(&pod))))
    });
    api.add(
        "readiness_rule(kind, rule)",
        "Declares how a kind is judged, in place of the built-in rule. `kind` is as in kubectl, or `*.GROUP`. \
         `rule` gets the object and returns a flag or a status.",
        |declaring: Declaring, kind: String, rule: Callback| {
            declaring.0.borrow_mut().rules.push((KindName::parse(&kind), rule.detached()?));
            Ok(())
        },
    );
    api.add("ready(reason)", "The status of an object that is there.", |reason: String| {
        Ok(Handle(Status::ready(reason)))
    });
    api.add("pending(reason)", "The status of one that may still get there.", |reason: String| {
        Ok(Handle(Status::pending(reason)))
    });
    api.add(
        "failed(reason)",
        "The status of one that never will. It ends a wait at once.",
        |reason: String| Ok(Handle(Status::failed(reason))),
    );
}

fn wait(task: &Task, selection: &Selection, goal: &Goal, Data(options): Options) -> Result<Dynamic> {
    let timeout = Span::or(options.timeout, DEFAULT_TIMEOUT);
    let objects = task.with_cluster(async |cluster| cluster.wait(selection, goal, timeout).await)?;
    Ok(if task.is_plan() { Dynamic::from(Unknown) } else { from_data(objects) })
}

fn wait_ready(task: Task, selection: Selection, Data(options): Data<ReadyOptions>) -> Result<Dynamic> {
    let rule = |object: &Object| match readiness::suspended(object).filter(|_| options.skip_suspended) {
        Some(suspended) => Ok(Status::ready(suspended.reason)),
        None => judge(&task, object),
    };
    wait(&task, &selection, &Goal::ReadyBy(&rule), Data(WaitOptions { timeout: options.timeout }))
}

/// A script's rule replaces that of the kind, and not what holds for every kind.
fn judge(task: &Task, object: &Object) -> Result<Status> {
    let Some(rule) = rule_for(task, object)? else { return readiness::try_judge(object) };
    let general = readiness::deleting(object).or_else(|| readiness::suspended(object));
    match general.or_else(|| readiness::condition::caught_up(object).err()) {
        Some(status) => Ok(status),
        None => ask(task, &rule.detached()?, object),
    }
}

/// The last one declared. Only the cluster knows plurals and short names, so those fit what was read from it.
fn rule_for<'a>(task: &'a Task, object: &Object) -> Result<Option<&'a Callback>> {
    for (kind, rule) in task.host.declared.rules.iter().rev() {
        if kind.is(object.group(), object.kind())
            || (!object.uid().is_empty()
                && kind.without_group() != "*"
                && task.with_cluster(async |cluster| cluster.is_kind_of(kind, object).await)?)
        {
            return Ok(Some(rule));
        }
    }
    Ok(None)
}

fn ask(task: &Task, judge: &Callback, object: &Object) -> Result<Status> {
    judge.judge(&task.host.interpreter, from_data(object))
}
