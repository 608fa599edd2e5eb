//! Checks and the ways to end a task. The host records them, so no `catch` undoes one.

use rhai::Position;

use crate::error::{Class, Error, Result};
use crate::event::{Check, Kind, Verdict};
use crate::script::api::Api;
use crate::script::convert::Shown;
use crate::script::task::Task;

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
        "fail(message)",
        "Ends the run: the lab has failed (exit 1).",
        |task: Task, position: Position, Shown(message)| {
            // A plan has not made the changes that the script is judging.
            let class = if task.is_plan() { Class::Unknown } else { Class::Lab };
            Err::<(), _>(task.halt(Error::new(class, message), position))
        },
    );
    api.add(
        "skip(reason)",
        "Ends the task as skipped: it does not apply to this lab.",
        |task: Task, reason: String| {
            Err::<(), _>(task.halt(Error::new(Class::Skipped, reason), Position::NONE))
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
        "inconclusive(message)",
        "Ends the run: nothing can be said about the lab (exit 3).",
        |task: Task, message: String| {
            let class = if task.is_plan() { Class::Unknown } else { Class::Inconclusive };
            Err::<(), _>(task.halt(Error::new(class, message), Position::NONE))
        },
    );
}

fn expect(task: Task, position: Position, name: String, holds: bool, detail: Option<Shown>) -> Result<bool> {
    let place =
        task.host.interpreter.sources.place(position).filter(|_| !holds).map(|place| format!("(at {place})"));
    let detail = detail.map(|detail| detail.0).into_iter().chain(place).collect::<Vec<_>>().join(" ");
    let verdict = if holds { Verdict::Pass } else { Verdict::Fail };
    record(&task, Check { name, verdict, detail });
    Ok(holds)
}

fn record(task: &Task, check: Check) {
    task.events().emit(match task.is_plan() {
        true => Kind::Listed { step: format!("check that {}", check.name) },
        false => Kind::Checked(check),
    });
}
