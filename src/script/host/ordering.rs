//! `sort` and `dedup` with a closure. Rhai's own drop whatever error the closure raises.

use rhai::{Array, Dynamic, Engine, FnPtr, NativeCallContext};

use super::callback::Raised;
use super::convert::expected;
use crate::base::error::Blame;

pub fn register(engine: &mut Engine) {
    for name in ["sort", "sort_by"] {
        engine.register_fn(name, |context: NativeCallContext, array: &mut Array, comparer: FnPtr| {
            sorted(&context, array, &comparer).map(|sorted| *array = sorted)
        });
    }
    for name in ["order", "order_by"] {
        engine.register_fn(name, |context: NativeCallContext, array: Array, comparer: FnPtr| {
            sorted(&context, &array, &comparer)
        });
    }
    engine.register_fn("dedup", dedup);
}

/// By insertion, which is stable and bears a comparer that contradicts itself.
fn sorted(context: &NativeCallContext, array: &[Dynamic], comparer: &FnPtr) -> Result<Array, Raised> {
    let mut sorted = Array::with_capacity(array.len());
    for item in array {
        let (mut from, mut to) = (0, sorted.len());
        while from < to {
            let middle = from.midpoint(to);
            let answer = comparer.call_raw(context, None, [item.clone(), sorted[middle].clone()])?;
            let is_before = answer.as_int().map(|order| order < 0).or_else(|_| answer.as_bool());
            match is_before.map_err(|_| unexpected("a whole number or a flag", &answer, context))? {
                true => to = middle,
                false => from = middle + 1,
            }
        }
        sorted.insert(from, item.clone());
    }
    Ok(sorted)
}

fn dedup(context: NativeCallContext, array: &mut Array, are_same: FnPtr) -> Result<(), Raised> {
    let mut kept: Array = array.first().cloned().into_iter().collect();
    for item in array.iter().skip(1) {
        let answer = are_same.call_raw(&context, None, [kept[kept.len() - 1].clone(), item.clone()])?;
        if !answer.as_bool().map_err(|_| unexpected("true or false", &answer, &context))? {
            kept.push(item.clone());
        }
    }
    *array = kept;
    Ok(())
}

fn unexpected(what: &str, answer: &Dynamic, context: &NativeCallContext) -> Raised {
    expected(what, answer, context)
        .blamed_on(Blame::Script)
        .within(format!("the closure of {}", context.fn_name()))
        .into()
}
