//! The Rhai engine, set up so that a mistake is an error and not a quiet `false`.

use std::any::TypeId;
use std::io::Write;

use rhai::{Dynamic, Engine, ImmutableString, OptimizationLevel};

use super::bindings;
use super::host::api::{Api, Entry};
use super::host::callback::Raised;
use super::host::convert::Unknown;
use super::host::declare::{Declaring, Purpose};
use super::host::task::Task;
use super::host::{memory, ordering};
use crate::base::error::Error;
use crate::base::text;
use crate::event::{Kind, secrets};

const MAX_CALL_DEPTH: usize = 200;
const MAX_EXPRESSION_DEPTH: usize = 200;

/// How many operations a script runs between two looks at whether it should stop.
const STOP_CHECK_INTERVAL: u64 = 64;

/// With what is known of each binding.
pub fn new() -> (Engine, Vec<Entry>) {
    let mut engine = Engine::new();
    engine
        .set_optimization_level(OptimizationLevel::None)
        .set_max_call_levels(MAX_CALL_DEPTH)
        .set_max_expr_depths(MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_DEPTH)
        .set_strict_variables(true)
        .set_fail_on_invalid_map_property(true)
        // Or the overloads below would never be asked.
        .set_fast_operators(false)
        // What it would run escapes the static check.
        .disable_symbol("eval");
    engine.on_progress(|operations| {
        if let Err(error) = memory::has_room_for(0) {
            return Some(Dynamic::from(error));
        }
        let task = operations.is_multiple_of(STOP_CHECK_INTERVAL).then(Task::current)??;
        task.may_go_on().err().map(Dynamic::from)
    });
    engine.on_print(|text| show(Kind::Output { text: text.into() }, text));
    engine.on_debug(|text, _, _| show(Kind::Note { text: text.into() }, text));
    refuse_meaningless_comparisons(&mut engine);
    ordering::register(&mut engine);
    memory::guard_large_steps(&mut engine);

    let mut api = Api::default();
    bindings::register(&mut api, &mut engine);
    let entries = std::mem::take(&mut api.entries);
    engine.register_global_module(api.into_module().into());
    (engine, entries)
}

fn show(event: Kind, text: &str) {
    match Task::current() {
        Some(task) if task.may_go_on().is_ok() => {
            task.show_printed();
            // Then stdout is for the manifests alone.
            let is_aside = task.host.surroundings.only_renders;
            task.events().emit(if is_aside { Kind::Note { text: text.into() } } else { event });
        }
        Some(_) => {}
        None if Declaring::current().is_some_and(|it| it.0.borrow().purpose == Purpose::Trial) => {}
        // The top level runs before there is a run, and for `list` and `check` too.
        None => drop(writeln!(std::io::stderr(), "{}", text::printable(&secrets::redact(text)))),
    }
}

/// Rhai answers `false` to `() < 1` and to `"3" > 2`, which would turn a check green or red by accident.
fn refuse_meaningless_comparisons(engine: &mut Engine) {
    let [nothing, text, integer, float, any, unknown] = [
        TypeId::of::<()>(),
        TypeId::of::<ImmutableString>(),
        TypeId::of::<i64>(),
        TypeId::of::<f64>(),
        TypeId::of::<Dynamic>(),
        TypeId::of::<Unknown>(),
    ];
    let mut refuse = |operators: &[&'static str], pairs: &[[TypeId; 2]]| {
        for (&operator, &[left, right]) in
            operators.iter().flat_map(|operator| pairs.iter().map(move |pair| (operator, pair)))
        {
            for types in [[left, right], [right, left]] {
                engine.register_raw_fn(operator, types, move |context, operands| -> Result<bool, Raised> {
                    let [left, right] =
                        [0, 1].map(|side| context.engine().map_type_name(operands[side].type_name()));
                    Err(Error::script(format!("cannot compare: {left} {operator} {right}")).into())
                });
            }
        }
    };
    refuse(&["<", "<=", ">", ">="], &[[nothing, any], [text, integer], [text, float], [unknown, any]]);
    refuse(&["==", "!="], &[[unknown, any]]);
}
