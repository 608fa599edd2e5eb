//! Script values to Rust values and back. Arguments are checked here, at the border.

use std::time::Duration;

use rhai::{Array, Dynamic, FnPtr, Map, NativeCallContext};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::callback::Callback;
use super::shape::Shape;
use crate::base::error::{Error, Result, Stop, bail};
use crate::base::text;
use crate::cluster::Selection;
use crate::manifest::Object;

const MAX_DEPTH: usize = 200;

pub trait FromScript: Sized {
    fn from_script(value: Dynamic, context: &NativeCallContext) -> Result<Self>;

    fn shape() -> Shape {
        Shape::of::<Self>()
    }
}

pub trait IntoScript {
    fn into_script(self) -> Dynamic;
}

/// Plain data, through serde. Left out, it reads as an empty map, so that options get their defaults.
pub struct Data<T>(pub T);

/// A Rust value that a script holds and hands back without looking inside.
pub struct Handle<T>(pub T);

/// Stands for the result of a step that a plan only listed. Any use of it ends the task as unknown.
#[derive(Clone)]
pub struct Unknown;

impl Unknown {
    /// Whatever Rhai cannot do with a value, its error names the value's type. That is how a use is recognised.
    pub const TYPE_NAME: &str = "UnknownInAPlan";

    pub fn used() -> Error {
        Error::new(Stop::Unknown, "it needs the result of a step that a plan does not take")
    }
}

/// Any value, as `print` would show it.
pub struct Shown(pub String);

impl FromScript for Shown {
    fn from_script(value: Dynamic, context: &NativeCallContext) -> Result<Self> {
        let shown = context.call_native_fn::<rhai::ImmutableString>("to_string", (value,));
        shown.map(|text| Self(text.into())).map_err(Error::harness)
    }
}

/// A duration inside options: `"90s"`, `seconds(90)` or `90`.
#[derive(Clone, Copy)]
pub struct Span(pub Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let typed = value.as_str().map_or_else(|| value.to_string(), String::from);
        text::parse_duration(&typed).map(Span).map_err(serde::de::Error::custom)
    }
}

impl Span {
    pub fn or(span: Option<Self>, default: Duration) -> Duration {
        span.map_or(default, |span| span.0)
    }
}

pub fn to_json(value: Dynamic) -> Result<Value> {
    to_json_at(value, 0)
}

fn to_json_at(value: Dynamic, depth: usize) -> Result<Value> {
    if depth > MAX_DEPTH {
        bail!("the value is nested deeper than the limit of {MAX_DEPTH} levels");
    }
    let value = value.flatten();
    Ok(if value.is_map() {
        value
            .cast::<Map>()
            .into_iter()
            .map(|(key, field)| Ok((key.to_string(), to_json_at(field, depth + 1)?)))
            .collect::<Result<_>>()?
    } else if value.is_array() {
        value.cast::<Array>().into_iter().map(|item| to_json_at(item, depth + 1)).collect::<Result<_>>()?
    } else if value.is::<Duration>() {
        format!("{}ms", value.cast::<Duration>().as_millis()).into()
    } else if value.is::<Unknown>() {
        return Err(Unknown::used());
    } else if value.is_variant() || value.is_fnptr() {
        bail!("expected plain data, not a closure or a handle")
    } else {
        serde_json::to_value(value).map_err(Error::harness)?
    })
}

pub fn from_data(data: impl Serialize) -> Dynamic {
    rhai::serde::to_dynamic(data).expect("plain data is a script value")
}

pub fn expected(what: &str, value: &Dynamic, context: &NativeCallContext) -> Error {
    Error::harness(format!("expected {what}, not {}", context.engine().map_type_name(value.type_name())))
}

impl<T: DeserializeOwned> FromScript for Data<T> {
    fn shape() -> Shape {
        Shape::of_data::<T>()
    }

    fn from_script(value: Dynamic, _: &NativeCallContext) -> Result<Self> {
        let value = if value.is_unit() { Map::new().into() } else { value };
        serde_json::from_value(to_json(value)?).map(Data).map_err(Error::harness)
    }
}

impl<T: Clone + Send + Sync + 'static> FromScript for Handle<T> {
    fn from_script(value: Dynamic, context: &NativeCallContext) -> Result<Self> {
        let name = context.engine().map_type_name(std::any::type_name::<T>());
        value.try_cast_result().map(Handle).map_err(|other| expected(name, &other, context))
    }
}

impl<T: FromScript> FromScript for Option<T> {
    fn shape() -> Shape {
        T::shape()
    }

    fn from_script(value: Dynamic, context: &NativeCallContext) -> Result<Self> {
        (!value.is_unit()).then(|| T::from_script(value, context)).transpose()
    }
}

impl<T: FromScript> FromScript for Vec<T> {
    fn from_script(value: Dynamic, context: &NativeCallContext) -> Result<Self> {
        let items: Array = value.try_cast_result().map_err(|other| expected("an array", &other, context))?;
        let item = |item: Dynamic| {
            if item.is::<Unknown>() { Err(Unknown::used()) } else { T::from_script(item.flatten(), context) }
        };
        items.into_iter().map(item).collect()
    }
}

impl FromScript for Dynamic {
    fn from_script(value: Dynamic, _: &NativeCallContext) -> Result<Self> {
        Ok(value)
    }
}

impl FromScript for Value {
    fn from_script(value: Dynamic, _: &NativeCallContext) -> Result<Self> {
        to_json(value)
    }
}

impl FromScript for Duration {
    fn from_script(value: Dynamic, context: &NativeCallContext) -> Result<Self> {
        Data::<Span>::from_script(value, context).map(|span| span.0.0)
    }
}

impl FromScript for Object {
    fn from_script(value: Dynamic, _: &NativeCallContext) -> Result<Self> {
        Object::checked(to_json(value)?)
    }
}

impl FromScript for Callback {
    fn from_script(value: Dynamic, context: &NativeCallContext) -> Result<Self> {
        let function: FnPtr =
            value.try_cast_result().map_err(|other| expected("a closure", &other, context))?;
        Ok(Callback::new(function, context))
    }
}

/// A selection, an object, or an array of either.
impl FromScript for Selection {
    fn from_script(value: Dynamic, context: &NativeCallContext) -> Result<Self> {
        if value.is_array() {
            let parts = Vec::<Selection>::from_script(value, context)?;
            Ok(Selection(parts.into_iter().flat_map(|part| part.0).collect()))
        } else if value.is_map() {
            Ok(Selection::of([&Object::from_script(value, context)?]))
        } else {
            value.try_cast_result().map_err(|other| expected("a selection or objects", &other, context))
        }
    }
}

macro_rules! scalars {
    ($($scalar:ty: $name:literal),*) => {$(
        impl FromScript for $scalar {
            fn from_script(value: Dynamic, context: &NativeCallContext) -> Result<Self> {
                value.try_cast_result().map_err(|other| expected($name, &other, context))
            }
        }

        impl IntoScript for $scalar {
            fn into_script(self) -> Dynamic {
                self.into()
            }
        }
    )*};
}
scalars!(bool: "true or false", i64: "a whole number", String: "text");

impl IntoScript for () {
    fn into_script(self) -> Dynamic {
        Dynamic::UNIT
    }
}

impl IntoScript for Dynamic {
    fn into_script(self) -> Dynamic {
        self
    }
}

impl<T: Serialize> IntoScript for Data<T> {
    fn into_script(self) -> Dynamic {
        from_data(self.0)
    }
}

impl<T: Clone + Send + Sync + 'static> IntoScript for Handle<T> {
    fn into_script(self) -> Dynamic {
        Dynamic::from(self.0)
    }
}
