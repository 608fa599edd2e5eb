//! Settings, tasks and guards.

use rhai::{Dynamic, Position};
use serde::Deserialize;

use super::soaking::EntryOptions;
use crate::base::error::{Error, Result, bail};
use crate::event::lock;
use crate::run::TaskSpec;
use crate::script::host::api::Api;
use crate::script::host::callback::{Callback, deep_copy};
use crate::script::host::convert::Unknown;
use crate::script::host::convert::{Data, FromScript, Span, expected};
use crate::script::host::declare::{DeclaredTask, Declaring};
use crate::script::host::settings::Limits;
use crate::script::host::shape::Shape;
use crate::script::host::task::Task;
use crate::script::host::task::with_declarations;

pub fn register(api: &mut Api) {
    api.section("Declarations");
    api.add(
        "setting(name, default, help, limits?)",
        "Declares a setting and returns its value. The default's type is the setting's: flag, whole number, \
         duration or text. Limits: `min`, `max`, `one_of`, `pattern`, `keep_empty`, `secret`, `path` (made \
         absolute, from the file or the shell that gave it).",
        |declaring: Declaring,
         at: Position,
         name: String,
         default: Dynamic,
         help: String,
         Data(limits): Data<Limits>| {
            let declared = &mut *declaring.0.borrow_mut();
            declared.settings.declare(name, default, help, &limits, declared.sources.origin_at(at))
        },
    );
    api.add("setting(name)", "The value of a declared setting, from anywhere.", |name: String| {
        with_declarations(|declared| Ok(declared.settings.find(&name)?.value.clone()))
    });
    api.add(
        "is_set(name)",
        "Whether the command line, a variable or `labrig.toml` gave the setting a value.",
        |name: String| with_declarations(|declared| Ok(declared.settings.find(&name)?.is_given)),
    );
    api.add(
        "task(name, options?, body?)",
        "Declares a task. `options` is an array of the tasks it needs, or a map of `needs`, `after`, `when`, \
         `on_request`, `alone`, `timeout`, `prune`, `about` and `soak` (see [soak.md](../guide/soak.md)). Without a body it groups its needs.",
        |declaring, position, name, second, third| declare(declaring, position, name, [second, third], false),
    );
    api.add(
        "guard(name, options?, body?)",
        "Declares a check that runs before any task, whichever were named. Guards run in the order written. \
         Options: `when`, `timeout`, `about`.",
        |declaring, position, name, second, third| declare(declaring, position, name, [second, third], true),
    );
    api.add(
        "heading(title)",
        "`labrig list` shows the tasks that are declared from here on under this title.",
        |declaring: Declaring, title: String| {
            declaring.0.borrow_mut().heading = title;
            Ok(())
        },
    );
    api.add("result(task)", "What an earlier task returned, or `()` if the run does not have it.", result);
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TaskOptions {
    needs: Vec<String>,
    after: Vec<String>,
    when: Option<bool>,
    on_request: bool,
    alone: bool,
    about: String,
    timeout: Option<Span>,
    prune: Option<bool>,
    soak: Option<EntryOptions>,
}

enum TaskPart {
    Options(TaskOptions),
    Body(Callback),
}

impl FromScript for TaskPart {
    fn shape() -> Shape {
        Shape::of_data::<TaskOptions>().or_any()
    }

    fn from_script(value: Dynamic, context: &rhai::NativeCallContext) -> Result<Self> {
        if value.is_fnptr() {
            Ok(Self::Body(Callback::from_script(value, context)?))
        } else if value.is_array() {
            Ok(Self::Options(TaskOptions {
                needs: Vec::from_script(value, context)?,
                ..TaskOptions::default()
            }))
        } else if value.is_map() {
            Ok(Self::Options(Data::from_script(value, context)?.0))
        } else {
            Err(expected("an array of needs, a map of options or a closure", &value, context))
        }
    }
}

fn declare(
    declaring: Declaring,
    position: Position,
    name: String,
    parts: [Option<TaskPart>; 2],
    is_guard: bool,
) -> Result<()> {
    let (options, body) = match parts {
        [Some(TaskPart::Body(body)), None] => (TaskOptions::default(), Some(body.detached()?)),
        [Some(TaskPart::Options(options)), Some(TaskPart::Body(body))] => (options, Some(body.detached()?)),
        [Some(TaskPart::Options(options)), None] => (options, None),
        _ => bail!("{name:?} takes its needs or options, then its body"),
    };
    let TaskOptions { needs, after, when, on_request, alone, about, timeout, prune, soak } = options;
    let entry = soak.map(|options| options.into_entry(&name)).transpose()?;
    if is_guard && !(needs.is_empty() && after.is_empty()) {
        bail!("a guard runs before every task, so it can follow none");
    }
    let spec = TaskSpec {
        name,
        about,
        heading: declaring.0.borrow().heading.clone(),
        needs,
        after,
        is_switched_off: when == Some(false),
        is_on_request: on_request,
        is_alone: alone,
        is_guard,
        timeout: timeout.map(|span| span.0),
    };
    declaring.0.borrow_mut().tasks.push(DeclaredTask { spec, body, entry, prunes: prune, position });
    Ok(())
}

fn result(task: Task, name: String) -> Result<Dynamic> {
    let wanted = task.host.graph.find(&name)?;
    if task.index.is_some_and(|own| !task.host.graph.is_before(wanted, own)) {
        return Err(Error::script(format!(
            "the task {name:?} may not have ended: put it in this task's needs or after"
        )));
    }
    if task.host.left_out.contains(&wanted) {
        let lack = format!("the task {name:?} was left out, and its result is needed: let it run too");
        return Err(task.halt(Error::harness(lack), Position::NONE));
    }
    match lock(&task.host.results).get(&wanted) {
        Some(Ok(value)) => deep_copy(value, 0),
        Some(Err(_)) if task.is_plan() => Ok(Dynamic::from(Unknown)),
        _ => Ok(Dynamic::UNIT),
    }
}
