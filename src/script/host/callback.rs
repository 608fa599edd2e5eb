//! Calling script closures from the host, and carrying errors across that border in both directions.

use std::sync::Arc;

use rhai::{Array, Dynamic, Engine, EvalAltResult, FnPtr, Map, NativeCallContext, Position};

use super::source::Sources;
use crate::base::error::{Error, Exit, Result};
use crate::readiness::Status;

/// Only a closure that captures itself goes deeper.
const MAX_CAPTURE_DEPTH: usize = 200;

const CALLERS_SHOWN: usize = 5;

pub type Raised = Box<EvalAltResult>;

pub struct Interpreter {
    pub engine: Engine,
    pub sources: Arc<Sources>,
}

/// A closure with the imports and functions that it could see where it was written.
#[derive(Clone)]
pub struct Callback {
    function: FnPtr,
    #[expect(deprecated, reason = "marked volatile only; the minor version is pinned")]
    context: Arc<rhai::NativeCallContextStore>,
}

impl Callback {
    #[expect(deprecated, reason = "marked volatile only; the minor version is pinned")]
    pub fn new(function: FnPtr, context: &NativeCallContext) -> Self {
        Self { function, context: Arc::new(context.store_data()) }
    }

    /// A copy for another thread or a later time. It shares nothing, and what it captured is read-only,
    /// because an assignment to a copy would be lost.
    pub fn detached(&self) -> Result<Self> {
        Ok(Self { function: detach(&self.function, 0)?, context: self.context.clone() })
    }

    #[expect(deprecated, reason = "marked volatile only; the minor version is pinned")]
    pub fn call(&self, interpreter: &Interpreter, arguments: Vec<Dynamic>) -> Result<Dynamic, Raised> {
        let context = self.context.create_context(&interpreter.engine);
        self.function.call_raw(&context, None, arguments).map(Dynamic::flatten)
    }

    /// Calls a rule or a predicate. A field that it misses means not yet.
    pub fn judge(&self, interpreter: &Interpreter, object: Dynamic) -> Result<Status> {
        match self.call(interpreter, vec![object]) {
            Ok(answer) => match answer.as_bool() {
                Ok(true) => Ok(Status::ready("the script's rule holds")),
                Ok(false) => Ok(Status::pending("the script's rule does not hold")),
                Err(_) => answer.try_cast().ok_or_else(|| {
                    Error::script("a rule returns true, false, ready(..), pending(..) or failed(..)")
                }),
            },
            Err(raised) => match raised.unwrap_inner() {
                EvalAltResult::ErrorPropertyNotFound(field, _) => {
                    Ok(Status::pending(format!("it has no field {field:?}")))
                }
                _ => Err(interpreter.explain(*raised)),
            },
        }
    }
}

fn detach(function: &FnPtr, depth: usize) -> Result<FnPtr> {
    let mut function = function.clone();
    for captured in function.iter_curry_mut() {
        *captured = deep_copy(captured, depth + 1)?.into_read_only().into_shared();
    }
    Ok(function)
}

/// A captured variable sits behind a lock that a method call holds until it returns, so threads must not share one.
pub fn deep_copy(value: &Dynamic, depth: usize) -> Result<Dynamic> {
    if depth > MAX_CAPTURE_DEPTH {
        return Err(Error::script(
            "a closure that captures itself cannot be handed to another thread: make it a `fn`",
        ));
    }
    let value = value.flatten_clone();
    Ok(if value.is_fnptr() {
        detach(&value.cast(), depth)?.into()
    } else if value.is_array() {
        value.cast::<Array>().iter().map(|item| deep_copy(item, depth + 1)).collect::<Result<Array>>()?.into()
    } else if value.is_map() {
        let fields =
            value.cast::<Map>().into_iter().map(|(key, field)| Ok((key, deep_copy(&field, depth + 1)?)));
        fields.collect::<Result<Map>>()?.into()
    } else {
        value
    })
}

impl From<Error> for Raised {
    fn from(error: Error) -> Self {
        Box::new(match error.exit {
            // `catch` does not see these.
            Exit::Stop(_) => EvalAltResult::ErrorTerminated(Dynamic::from(error), Position::NONE),
            _ => EvalAltResult::ErrorRuntime(Dynamic::from(error), Position::NONE),
        })
    }
}

impl Interpreter {
    /// The error with its line of source and the calls that led there.
    pub fn explain(&self, mut raised: EvalAltResult) -> Error {
        let mut callers = Vec::new();
        loop {
            raised = match raised {
                EvalAltResult::ErrorInFunctionCall(name, .., inner, position) => {
                    callers.extend((!name.starts_with("anon$")).then_some(position));
                    *inner
                }
                EvalAltResult::ErrorInModule(_, inner, _) => *inner,
                _ => break,
            };
        }
        let position = raised.take_position();
        let mut error = match raised {
            EvalAltResult::ErrorRuntime(value, _) | EvalAltResult::ErrorTerminated(value, _) => {
                value.try_cast_result().unwrap_or_else(thrown)
            }
            other => Error::script(describe(&other)),
        };
        let callers =
            callers.iter().rev().take(CALLERS_SHOWN).filter_map(|caller| self.sources.place(*caller));
        let snippet = error.trace.take().or_else(|| self.sources.snippet(position));
        error.trace = snippet.map(|snippet| match snippet.is_empty() {
            true => snippet,
            false => callers.fold(snippet, |trace, caller| format!("{trace}\ncalled from {caller}")),
        });
        error
    }
}

/// `catch` gets an error of Rhai's own as a map, and may throw that on.
fn thrown(value: Dynamic) -> Error {
    match value.as_map_ref().ok().filter(|map| map.contains_key("error") && map.contains_key("line")) {
        Some(map) => Error::script(map.get("message").unwrap_or(&value)),
        None => Error::harness(&value),
    }
}

fn describe(error: &EvalAltResult) -> String {
    const COPY: &str = "a task or a parallel closure has only a copy of what it captures, so the change would be lost: \
                        return the value instead";
    match error {
        EvalAltResult::ErrorPropertyNotFound(name, _) => {
            format!(
                "there is no field {name:?}; for one that may be absent use at(path, default) or has(path)"
            )
        }
        EvalAltResult::ErrorAssignmentToConstant(name, _) => {
            format!("cannot change {name}: it is a constant, or {COPY}")
        }
        EvalAltResult::ErrorNonPureMethodCallOnConstant(name, _) => {
            format!("{name} would change a constant, or {COPY}")
        }
        EvalAltResult::ErrorStackOverflow(_) => {
            "the calls are nested too deeply: is this an endless recursion?".into()
        }
        other => other.to_string(),
    }
}
