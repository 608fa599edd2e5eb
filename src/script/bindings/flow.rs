//! Parallel work, clean-up, retries and questions.

use std::any::TypeId;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rhai::{Array, Dynamic, Engine};
use serde::Deserialize;

use super::waits::WaitOptions;
use crate::error::{Class, Context, Error, Result};
use crate::event::lock;
use crate::run::STACK_BYTES;
use crate::script::api::Api;
use crate::script::callback::{Callback, deep_copy};
use crate::script::convert::{Data, Shown, Span};
use crate::script::task::{Task, Unknown};
use crate::text;

const CLEAN_UP_LIMIT: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_secs(1);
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
        "parallel_map(items, work, options?)",
        "Calls `work` with each item at once and returns the results in order. A failure cancels the others. \
         Option: `limit`, 64 threads by default.",
        |task: Task, items: Vec<Dynamic>, work: Callback, Data(options): Data<ParallelOptions>| {
            let calls = items.iter().map(|item| Ok((work.detached()?, vec![deep_copy(item, 0)?])));
            in_parallel(&task, calls.collect::<Result<_>>()?, options.limit.map_or(THREADS, usize::from))
        },
    );
    api.add(
        "parallel(closures)",
        "Calls each closure at once and returns the results in order.",
        |task: Task, closures: Vec<Callback>| {
            let calls = closures.iter().map(|closure| Ok((closure.detached()?, Vec::new())));
            in_parallel(&task, calls.collect::<Result<_>>()?, THREADS)
        },
    );
    api.add(
        "defer(clean_up, options?)",
        "Calls `clean_up` when the run ends, also after a failure or a signal, the latest first. \
         Option: `timeout`, 2 minutes by default.",
        defer,
    );
    api.add(
        "retry(work, options?)",
        "Calls `work` until it raises no error. Options: `attempts` (3), `pause` (1 s).",
        retry,
    );
    api.add(
        "eventually(what, probe, options?)",
        "Calls `probe` until it returns neither `false` nor `()`, and returns that. For what no watch can see. \
         Options: `timeout` (5 minutes), `pause` (1 s).",
        eventually,
    );
    api.add("settled(what, look, is_done, options?)",
"As `eventually`, for a check that needs what was last seen: calls `look` until `is_done` holds for its \
         result or the time is over, and returns that result.", settled);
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
            Err::<(), _>(Error::harness(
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RetryOptions {
    attempts: Option<u32>,
    pause: Option<Span>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PollOptions {
    timeout: Option<Span>,
    pause: Option<Span>,
}

fn in_parallel(task: &Task, calls: Vec<(Callback, Vec<Dynamic>)>, limit: usize) -> Result<Dynamic> {
    let mut branch = task.clone();
    branch.scope = task.scope.child();
    let results = Mutex::new(vec![Dynamic::UNIT; calls.len()]);
    let (threads, queue, failure) =
        (limit.min(calls.len()), Mutex::new(calls.into_iter().enumerate()), Mutex::new(None));
    let work = || {
        while let Some((index, (callback, arguments))) =
            { lock(&queue).next() }.filter(|_| !branch.scope.is_cancelled())
        {
            match branch.run(&callback, arguments) {
                Ok(value) => lock(&results)[index] = value,
                Err(error) => {
                    lock(&failure).get_or_insert(error);
                    branch.scope.cancel();
                }
            }
        }
    };
    std::thread::scope(|scope| {
        let spawn =
            |_| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).map(drop);
        (0..threads).try_for_each(spawn).context("cannot start a thread")
    })?;
    task.may_go_on()?;
    lock(&failure).take().map_or_else(|| Ok(Array::from(std::mem::take(&mut *lock(&results))).into()), Err)
}

fn defer(task: Task, clean_up: Callback, Data(options): Data<WaitOptions>) -> Result<()> {
    let (host, clean_up) = (task.host.clone(), clean_up.detached()?);
    let name =
        task.index.map_or("clean-up".into(), |index| format!("clean-up of {}", host.graph.tasks[index].name));
    let limit = Span::or(options.timeout, CLEAN_UP_LIMIT);
    task.scope
        .defer(name, limit, move |scope| Task::new(host, scope, None).run(&clean_up, Vec::new()).map(drop));
    Ok(())
}

fn retry(task: Task, work: Callback, Data(options): Data<RetryOptions>) -> Result<Dynamic> {
    for _ in 1..options.attempts.unwrap_or(3) {
        match task.run(&work, Vec::new()) {
            Err(error) if matches!(error.class, Class::Lab | Class::Harness) => {
                task.may_go_on()?;
                task.events().note(format!("trying again after: {}", text::first_line(&error.message)));
                task.scope.sleep(Span::or(options.pause, PAUSE))?;
            }
            result => return result,
        }
    }
    task.run(&work, Vec::new())
}

fn eventually(
    task: Task,
    what: String,
    probe: Callback,
    Data(options): Data<PollOptions>,
) -> Result<Dynamic> {
    poll(
        &task,
        &what,
        &options,
        || {
            let value = task.run(&probe, Vec::new())?;
            Ok((!value.is_unit() && value.as_bool() != Ok(false)).then_some(value))
        },
        || None,
    )
}

fn settled(
    task: Task,
    what: String,
    look: Callback,
    is_done: Callback,
    Data(options): Data<PollOptions>,
) -> Result<Dynamic> {
    let last = std::cell::Cell::new(None);
    poll(
        &task,
        &what,
        &options,
        || {
            // A look that fails leaves nothing older to be judged in its place.
            last.take();
            let seen = task.run(&look, Vec::new())?;
            let is_done = task.run(&is_done, vec![seen.clone()])?.as_bool() == Ok(true);
            last.set(Some(seen.clone()));
            Ok(is_done.then_some(seen))
        },
        || last.take(),
    )
}

/// A failure of the lab means not yet. At the timeout, `fallback` may still give a result.
fn poll(
    task: &Task,
    what: &str,
    options: &PollOptions,
    attempt: impl Fn() -> Result<Option<Dynamic>>,
    fallback: impl FnOnce() -> Option<Dynamic>,
) -> Result<Dynamic> {
    let timeout = Span::or(options.timeout, crate::cluster::DEFAULT_TIMEOUT);
    task.unless_planning(format!("wait for {what}"), || {
        let (deadline, waiting) = (Instant::now() + timeout, task.events().waiting());
        loop {
            let last_seen = match attempt() {
                Ok(Some(value)) => return Ok(value),
                Ok(None) => String::new(),
                Err(error) if error.class == Class::Lab => format!(": {}", error.message),
                Err(error) => return Err(error),
            };
            let Some(left) = deadline.checked_duration_since(Instant::now()) else {
                let message =
                    format!("timed out after {} waiting for {what}{last_seen}", text::duration(timeout));
                return fallback().ok_or_else(|| Error::lab(message));
            };
            task.may_go_on()?;
            waiting.show(format!("{what}{last_seen}"));
            task.scope.sleep(Span::or(options.pause, PAUSE).min(left))?;
        }
    })
}

fn confirm(task: Task, question: String) -> Result<()> {
    if task.host.surroundings.assumes_yes || task.is_plan() {
        return Ok(());
    }
    task.scope.confirm(&question).map_err(|error| task.halt(error, rhai::Position::NONE))
}
