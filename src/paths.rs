//! Where labrig keeps things between runs.

use std::path::PathBuf;

use crate::error::{Context, Error, Result};

/// Downloads and images. Safe to delete while no sandbox is up.
pub fn cache() -> Result<PathBuf> {
    directory("LABRIG_CACHE", dirs::cache_dir())
}

/// What must not be lost with the cache.
pub fn state() -> Result<PathBuf> {
    directory("LABRIG_STATE", dirs::state_dir().or_else(dirs::data_local_dir))
}

/// The state of the sandbox that `labrig sandbox` acts on.
pub fn sandbox() -> Result<PathBuf> {
    from_variable("LABRIG_SANDBOX").unwrap_or_else(|| Ok(state()?.join("sandbox")))
}

fn directory(variable: &str, platform_default: Option<PathBuf>) -> Result<PathBuf> {
    from_variable(variable).unwrap_or_else(|| {
        platform_default
            .map(|base| base.join("labrig"))
            .ok_or_else(|| Error::harness(format!("there is no home directory: set {variable}")))
    })
}

fn from_variable(variable: &str) -> Option<Result<PathBuf>> {
    let value = std::env::var_os(variable).filter(|value| !value.is_empty())?;
    Some(std::path::absolute(value).context(variable))
}
