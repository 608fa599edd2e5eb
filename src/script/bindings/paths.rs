//! Paths that a script names. A relative one starts from the file in which the call stands.

use std::path::PathBuf;

use rhai::{Dynamic, NativeCallContext, Position};

use crate::base::error::Result;
use crate::project::Origin;
use crate::script::host::convert::FromScript;
use crate::script::host::shape::Shape;
use crate::script::host::task::with_declarations;

pub struct Located {
    pub written: String,
    pub path: PathBuf,
}

/// One that `labrig check` looks for. It may also be a URL.
pub struct Present(pub Located);

pub fn directory_at(position: Position) -> Result<PathBuf> {
    with_declarations(|declared| declared.sources.origin_at(position).directory())
}

/// Also in the bundle.
pub fn beside(position: Position, name: &str) -> Result<Option<Origin>> {
    with_declarations(|declared| Ok(declared.sources.origin_at(position).folder().file(name)))
}

impl FromScript for Located {
    fn from_script(value: Dynamic, context: &NativeCallContext) -> Result<Self> {
        let written = String::from_script(value, context)?;
        Ok(Self { path: directory_at(context.call_position())?.join(&written), written })
    }
}

impl FromScript for Present {
    fn from_script(value: Dynamic, context: &NativeCallContext) -> Result<Self> {
        Located::from_script(value, context).map(Self)
    }

    fn shape() -> Shape {
        Shape::of::<Self>().with(|written| !written.contains("://"))
    }
}
