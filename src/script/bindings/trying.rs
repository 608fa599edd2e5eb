//! Work that may fail, or may not hold yet. None of these lets a script's mistake pass.

use std::cell::Cell;
use std::time::{Duration, Instant};

use rhai::Dynamic;
use serde::Deserialize;

use crate::base::error::{Blame, Error, Result};
use crate::base::text;
use crate::cluster::Selection;
use crate::readiness::{State, Status};
use crate::script::host::api::Api;
use crate::script::host::callback::Callback;
use crate::script::host::convert::{Data, Span};
use crate::script::host::task::Task;

const PAUSE: Duration = Duration::from_secs(1);
const TROUBLE: &[Blame] = &[Blame::Lab, Blame::Harness];

pub fn register(api: &mut Api) {
    api.section("Trying");
    api.add(
        "attempt(work, otherwise?)",
        "Returns what `work` returns. If the lab fails it, returns what `otherwise` makes of the error, or `()`.",
        |task: Task, work: Callback, otherwise| catching(&task, &[Blame::Lab], &work, otherwise),
    );
    api.add(
        "tolerate(work, otherwise?)",
        "As `attempt`, for a step that may be left out: it also catches an API error and a `throw`.",
        |task: Task, work: Callback, otherwise| catching(&task, TROUBLE, &work, otherwise),
    );
    api.add(
        "retry(work, options?)",
        "Calls `work` again after what `tolerate` catches. Options: `attempts` (3), `pause` (1 s).",
        retry,
    );
    api.add(
        "eventually(what, probe, options?)",
        "Calls `probe` until it has something, and returns that. `false`, `()`, anything empty and `pending(..)` mean \
         not yet, and `failed(..)` never. For what no watch can see. Options: `timeout` (5 minutes), `pause` (1 s).",
        eventually,
    );
    api.add(
        "settled(what, look, is_done, options?)",
        "As `eventually`, for a check that needs what was last seen: calls `look` until `is_done` holds for its \
         result or the time is over, and returns that result.",
        settled,
    );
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

/// What `work` returns, or its failure if that has one of these blames. Any other ending is passed on.
pub fn caught(task: &Task, blames: &[Blame], work: &Callback) -> Result<Result<Dynamic>> {
    match task.run(work, Vec::new()) {
        // `fail` and `refuse` have these blames too, and end the task.
        Err(error) if blames.iter().any(|blame| error.is(*blame)) && task.may_go_on().is_ok() => {
            Ok(Err(error))
        }
        result => result.map(Ok),
    }
}

fn catching(task: &Task, blames: &[Blame], work: &Callback, otherwise: Option<Callback>) -> Result<Dynamic> {
    caught(task, blames, work)?.or_else(|error| match otherwise {
        Some(otherwise) => task.run(&otherwise, vec![Dynamic::from(error)]),
        None => Ok(Dynamic::UNIT),
    })
}

fn retry(task: Task, work: Callback, Data(options): Data<RetryOptions>) -> Result<Dynamic> {
    for _ in 1..options.attempts.unwrap_or(3) {
        let error = match caught(&task, TROUBLE, &work)? {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        task.events().note(format!("trying again after: {}", text::first_line(&error.message)));
        task.scope.sleep(Span::or(options.pause, PAUSE))?;
    }
    task.run(&work, Vec::new())
}

/// A status, also as the map that `readiness` returns.
pub fn as_status(answer: &Dynamic) -> Option<Status> {
    let Ok(map) = answer.as_map_ref() else { return answer.clone().try_cast() };
    let reason = map.get("reason")?.to_string();
    match map.get("state")?.to_string().as_str() {
        "pending" => Some(Status::pending(reason)),
        "failed" | "suspended" => Some(Status::failed(reason)),
        _ => None,
    }
}

/// What a probe's answer says. It is ready only where it holds something.
fn status_of(answer: &Dynamic) -> Result<Status> {
    if answer.is::<Selection>() {
        return Err(Error::script("a selection is no answer: wait on it, or ask it with exists() or list()"));
    }
    let is_nothing = answer.is_unit()
        || answer.as_bool() == Ok(false)
        || answer.as_array_ref().is_ok_and(|array| array.is_empty())
        || answer.as_map_ref().is_ok_and(|map| map.is_empty())
        || answer.as_immutable_string_ref().is_ok_and(|text| text.is_empty());
    Ok(as_status(answer).unwrap_or_else(|| if is_nothing { Status::pending("") } else { Status::ready("") }))
}

fn eventually(
    task: Task,
    what: String,
    probe: Callback,
    Data(options): Data<PollOptions>,
) -> Result<Dynamic> {
    poll(&task, &what, &options, &probe, status_of, || None)
}

fn settled(
    task: Task,
    what: String,
    look: Callback,
    is_done: Callback,
    Data(options): Data<PollOptions>,
) -> Result<Dynamic> {
    let last = Cell::new(None);
    let judge = |seen: &Dynamic| {
        last.set(Some(seen.clone()));
        status_of(&task.run(&is_done, vec![seen.clone()])?)
    };
    poll(&task, &what, &options, &look, judge, || last.take())
}

/// A failure of the lab means not yet. At the timeout, `fallback` may still give a result for the last answer.
fn poll(
    task: &Task,
    what: &str,
    options: &PollOptions,
    look: &Callback,
    judge: impl Fn(&Dynamic) -> Result<Status>,
    fallback: impl FnOnce() -> Option<Dynamic>,
) -> Result<Dynamic> {
    let timeout = Span::or(options.timeout, crate::cluster::DEFAULT_TIMEOUT);
    task.unless_planning(format!("wait for {what}"), || {
        let (deadline, waiting) = (Instant::now() + timeout, task.events().waiting());
        loop {
            let (reason, has_answered) = match caught(task, &[Blame::Lab], look)? {
                Ok(answer) => match judge(&answer)? {
                    Status { state: State::Ready, .. } => return Ok(answer),
                    Status { state: State::Pending, reason, .. } => (reason, true),
                    Status { reason, .. } => return Err(Error::lab(reason).within(what)),
                },
                Err(error) => (error.message, false),
            };
            let seen = if reason.is_empty() { what.into() } else { format!("{what}: {reason}") };
            let Some(left) = deadline.checked_duration_since(Instant::now()) else {
                let message = format!("timed out after {} waiting for {seen}", text::duration(timeout));
                return has_answered.then(fallback).flatten().ok_or_else(|| Error::lab(message));
            };
            waiting.show(seen);
            task.scope.sleep(Span::or(options.pause, PAUSE).min(left))?;
        }
    })
}
