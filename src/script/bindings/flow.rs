//! Parallel work, clean-up and questions.

use std::any::TypeId;
use std::sync::Mutex;
use std::time::Duration;

use rhai::{Array, Dynamic, Engine, Position};
use serde::Deserialize;

use crate::base::error::{Context, Error, Result, Stop};
use crate::event::{CLEAN_UP_OF, lock};
use crate::run::STACK_BYTES;
use crate::script::host::api::Api;
use crate::script::host::callback::{Callback, deep_copy};
use crate::script::host::convert::Unknown;
use crate::script::host::convert::{Data, Shown, Span};
use crate::script::host::task::Task;

const CLEAN_UP_LIMIT: Duration = Duration::from_secs(120);
const THREADS: usize = 64;

pub fn register(api: &mut Api, engine: &mut Engine) {
    engine.register_type_with_name::<Unknown>(Unknown::TYPE_NAME);
    // Rhai drops an error that is raised inside `${..}`, so the task is ended from here.
    engine.register_fn("to_string", |context: rhai::NativeCallContext, _: &mut Unknown| {
        if let Some(task) = Task::current() {
            task.halt(Unknown::used(), context.call_position());
        }
        String::new()
    });
    engine.register_type_with_name::<Error>("Error");
    engine.register_get("message", |error: &mut Error| error.message.clone());
    engine.register_fn("to_string", |error: &mut Error| error.message.clone());

    api.section("Flow");
    api.add(
        "parallel_map(items, work, options?) -> Array",
        "Calls `work` with each item at once and returns the results in order. A failure cancels the others, and a `skip` takes effect once they have ended. \
         Option: `limit`, 64 threads by default.",
        |task: Task, items: Vec<Dynamic>, work: Callback, Data(options): Data<ParallelOptions>| {
            let calls = items.iter().map(|item| Ok((work.detached()?, vec![deep_copy(item, 0)?])));
            in_parallel(&task, calls.collect::<Result<_>>()?, options.limit.map_or(THREADS, usize::from))
        },
    );
    api.add(
        "parallel(closures) -> Array",
        "Calls each closure at once and returns the results in order.",
        |task: Task, closures: Vec<Callback>| {
            let calls = closures.iter().map(|closure| Ok((closure.detached()?, Vec::new())));
            in_parallel(&task, calls.collect::<Result<_>>()?, THREADS)
        },
    );
    api.add(
        "defer(clean_up, options?)",
        "Calls `clean_up` when the run ends, also after a failure or a signal, the latest first. \
         Options: `timeout` (2 minutes), and `local` if it changes nothing in the lab, so that `recover` does not \
         miss it after a kill.",
        defer,
    );
    api.replace(
        "sleep(duration)",
        "Holds for a time, as a fault does. To wait for something, use a wait. A plan skips it.",
        &[TypeId::of::<i64>(), TypeId::of::<f64>()],
        |task: Task, duration: Duration| if task.is_plan() { Ok(()) } else { task.scope.sleep(duration) },
    );
    api.add(
        "confirm(question)",
        "Asks the user, and refuses the run unless the answer is yes. `--yes` answers it.",
        confirm,
    );
    api.add("is_plan()", "Whether this is `labrig plan`.", |task: Task| Ok(task.is_plan()));
    api.add(
        "log(text)",
        "A line of progress. `print` writes a result to stdout.",
        |task: Task, Shown(text)| {
            task.events().note(text);
            Ok(())
        },
    );
    api.add("warn(text)", "A warning. It does not change the verdict.", |task: Task, Shown(text)| {
        task.events().warn(text);
        Ok(())
    });
    api.replace(
        "exit(code?)",
        "An error: Rhai's own `exit` would end a task as passed. Use `return` or `fail`.",
        &[],
        |_: Dynamic| {
            Err::<(), _>(Error::script(
                "exit is not available: end a task with return, fail, refuse or inconclusive",
            ))
        },
    );
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ParallelOptions {
    limit: Option<std::num::NonZeroUsize>,
}

fn in_parallel(task: &Task, calls: Vec<(Callback, Vec<Dynamic>)>, limit: usize) -> Result<Dynamic> {
    let (scope, span) = (task.scope.child(), tracing::Span::current());
    let results = Mutex::new(vec![Dynamic::UNIT; calls.len()]);
    let (threads, queue) = (limit.min(calls.len()), Mutex::new(calls.into_iter().enumerate()));
    let (errors, skip) = (Mutex::new(Vec::new()), Mutex::new(None));
    let work = || {
        let _entered = span.enter();
        while let Some((index, (callback, arguments))) =
            { lock(&queue).next() }.filter(|_| !scope.is_cancelled())
        {
            match task.branch(scope.clone()).run(&callback, arguments) {
                Ok(value) => lock(&results)[index] = value,
                Err(error) if error.is(Stop::Skipped) => _ = lock(&skip).get_or_insert(error),
                Err(error) => {
                    lock(&errors).push(error);
                    scope.cancel();
                }
            }
        }
    };
    std::thread::scope(|threads_scope| {
        let spawn = |_| {
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(threads_scope, work).map(drop)
        };
        (0..threads).try_for_each(spawn).context("cannot start a thread")
    })?;
    let ended = task.may_go_on().err().into_iter().chain(std::mem::take(&mut *lock(&errors)));
    if let Some(error) = ended.reduce(Error::or_worse) {
        return Err(error);
    }
    match lock(&skip).take() {
        Some(skip) => Err(task.halt(skip, Position::NONE)),
        None => Ok(Array::from(std::mem::take(&mut *lock(&results))).into()),
    }
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct DeferOptions {
    timeout: Option<Span>,
    #[serde(default)]
    local: bool,
}

fn defer(task: Task, clean_up: Callback, Data(options): Data<DeferOptions>) -> Result<()> {
    let (host, clean_up) = (task.host.clone(), clean_up.detached()?);
    let name = task
        .index
        .map_or("clean-up".into(), |index| format!("{CLEAN_UP_OF}{}", host.graph.tasks[index].name));
    let limit = Span::or(options.timeout, CLEAN_UP_LIMIT);
    if !options.local {
        lock(&host.deferred).entry(name.clone()).or_default();
    }
    task.scope
        .defer(name, limit, move |scope| Task::new(host, scope, None).run(&clean_up, Vec::new()).map(drop));
    let ledger = lock(&task.host.ledger).clone().filter(|ledger| ledger.is_open());
    ledger.map_or(Ok(()), |ledger| task.give_notices(&ledger))
}

fn confirm(task: Task, question: String) -> Result<()> {
    task.unless_refused()?;
    if task.host.surroundings.assumes_yes || task.is_plan() {
        return Ok(());
    }
    task.scope.confirm(&question).map_err(|error| task.halt(error, Position::NONE))
}
