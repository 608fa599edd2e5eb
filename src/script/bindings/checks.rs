//! Checks and the ways to end a task. The host records them, so no `catch` undoes one.

use std::time::Instant;

use rhai::Position;

use super::trying;
use crate::base::error::{Blame, Error, Exit, Result, Stop};
use crate::base::text;
use crate::event::{Check, Kind, Verdict, lock};
use crate::script::host::api::Api;
use crate::script::host::callback::Callback;
use crate::script::host::convert::Shown;
use crate::script::host::task::Task;

pub fn register(api: &mut Api) {
    api.section("Checks");
    api.add(
        "expect(name, holds, detail?)",
        "Records a check in the verdict and returns `holds`. The task goes on; a failed check makes the run \
         exit 1.",
        expect,
    );
    api.add(
        "undecided(name, detail)",
        "Records a check that could not be judged, such as one with too few samples. The task goes on, and the \
         run cannot pass (exit 3).",
        |task: Task, name: String, Shown(detail)| {
            record(&task, Check { name, verdict: Verdict::Inconclusive, detail });
            Ok(())
        },
    );
    api.add(
        "check(name, work)",
        "Records whether `work` ends without a failure of the lab, and returns that. An answer of `false`, \
         `pending(..)` or `failed(..)` fails it too. The task goes on.",
        check,
    );
    api.add(
        "fail(message)",
        "Ends the run: the lab has failed (exit 1).",
        |task: Task, position: Position, Shown(message)| {
            // A plan has not made the changes that the script is judging.
            let exit = if task.is_plan() { Exit::Stop(Stop::Unknown) } else { Exit::Failure(Blame::Lab) };
            Err::<(), _>(task.halt(Error::new(exit, message), position))
        },
    );
    api.add(
        "skip(reason)",
        "Ends the task as skipped: it does not apply to this lab.",
        |task: Task, reason: String| {
            Err::<(), _>(task.halt(Error::new(Stop::Skipped, reason), Position::NONE))
        },
    );
    api.add(
        "refuse(message)",
        "Ends the run: it was asked for something that it must not do (exit 2).",
        |message: String| {
            let refusal = Error::harness(message);
            Err::<(), _>(Task::current().map_or(refusal.clone(), |task| task.halt(refusal, Position::NONE)))
        },
    );
    api.add(
        "problem(message)",
        "In a guard: refuses the run as `refuse` does, once this guard and the others have had their say.",
        |task: Task, message: String| {
            let Some(guard) = task.index.filter(|&index| task.host.graph.tasks[index].is_guard) else {
                return Err(Error::script("problem belongs in a guard: a task has refuse"));
            };
            lock(&task.host.problems).entry(guard).or_default().push(message);
            Ok(())
        },
    );
    api.add(
        "inconclusive(message)",
        "Ends the run: nothing can be said about the lab (exit 3).",
        |task: Task, message: String| {
            let exit =
                if task.is_plan() { Exit::Stop(Stop::Unknown) } else { Exit::Failure(Blame::Inconclusive) };
            Err::<(), _>(task.halt(Error::new(exit, message), Position::NONE))
        },
    );
}

fn expect(task: Task, position: Position, name: String, holds: bool, detail: Option<Shown>) -> Result<bool> {
    let place =
        task.host.interpreter.sources.place(position).filter(|_| !holds).map(|place| format!("(at {place})"));
    let detail = detail.map(|detail| detail.0).into_iter().chain(place).collect::<Vec<_>>().join(" ");
    let verdict = if holds { Verdict::Pass } else { Verdict::Fail };
    task.trial.iter().filter(|_| !holds).for_each(|trial| trial.note_breach(&name));
    record(&task, Check { name, verdict, detail });
    Ok(holds)
}

fn check(task: Task, position: Position, name: String, work: Callback) -> Result<bool> {
    let began = Instant::now();
    let failure = match trying::caught(&task, &[Blame::Lab], &work)? {
        Ok(answer) if answer.as_bool() == Ok(false) => Some("it does not hold".into()),
        Ok(answer) => {
            trying::as_status(&answer).filter(|status| !status.is_ready()).map(|status| status.reason)
        }
        Err(error) => Some(error.message),
    };
    let holds = failure.is_none();
    let detail = failure.unwrap_or_else(|| format!("after {}", text::duration(began.elapsed())));
    expect(task, position, name, holds, Some(Shown(detail)))
}

fn record(task: &Task, check: Check) {
    task.events().emit(match task.is_plan() {
        true => Kind::Listed { step: format!("check that {}", check.name) },
        false => Kind::Checked(check),
    });
    task.let_evidence_be_saved();
}
