//! The sandbox on systems other than Linux: every operation says that it cannot run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Options, Progress};
use crate::base::error::{Error, Result};

#[derive(Clone, Debug)]
pub enum Image {}

impl Image {
    pub fn name(&self) -> &str {
        match *self {}
    }
}

fn needs_linux<T>() -> Result<T> {
    Err(Error::harness("the sandbox needs Linux\nrun it in a virtual machine with Debian or Ubuntu"))
}

pub fn can_run_nodes() -> Result<()> {
    needs_linux()
}

pub fn tools(_: &dyn Progress) -> Result<PathBuf> {
    needs_linux()
}

pub fn fetch(_: &str, _: &str, _: &str, _: &str, _: &str, _: &dyn Progress) -> Result<PathBuf> {
    needs_linux()
}

pub fn build_image(_: &Path, _: &dyn Progress) -> Result<Image> {
    needs_linux()
}

pub fn up(_: &Path, _: &Options, _: &dyn Progress) -> Result<()> {
    needs_linux()
}

pub fn load_image(_: &Path, _: &Image, _: &dyn Progress) -> Result<()> {
    needs_linux()
}

pub fn exec(_: &Path, _: &str, _: &[OsString]) -> Result<u8> {
    needs_linux()
}

pub fn is_up(_: &Path) -> bool {
    false
}

pub fn options(_: &Path) -> Option<Options> {
    None
}

pub fn down(_: &Path) -> Result<()> {
    needs_linux()
}

pub fn run_supervisor(_: &Path) -> Result<()> {
    needs_linux()
}

pub fn run_node_init(_: &Path, _: u8) -> Result<()> {
    needs_linux()
}
