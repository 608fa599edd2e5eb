//! Where a scenario's overlays come from. They are named as in a CobaltCore checkout's `deploy/`,
//! whichever tree they are in, and no tree is ever written to.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;

use crate::error::{Context, Result, bail};
use crate::{bundle, paths};

#[derive(Clone, Debug)]
pub enum Overlays {
    Bundled,
    /// What `labrig init` writes: `overlays/` and `lab/`.
    Written(PathBuf),
    Checkout(PathBuf),
}

impl Overlays {
    pub fn at(directory: Option<&Path>) -> Result<Self> {
        let Some(directory) = directory else { return Ok(Self::Bundled) };
        let root = directory.canonicalize().context(format!("--overlays {}", directory.display()))?;
        if root.join("deploy").is_dir() {
            Ok(Self::Checkout(root))
        } else if root.join("overlays").is_dir() {
            Ok(Self::Written(root))
        } else {
            bail!(
                "--overlays {}: expected a checkout with deploy/, or overlays/ as `labrig init` writes it",
                root.display()
            )
        }
    }

    /// Where a path that is relative to a checkout's root lies. An absolute one stays as it is.
    pub fn checkout_path(&self, path: &Path) -> Result<PathBuf> {
        let root = self.root()?;
        Ok(match (self, path.strip_prefix(".").unwrap_or(path).strip_prefix("deploy")) {
            (Self::Checkout(_), _) | (_, Err(_)) => root.join(path),
            (_, Ok(below)) if below.starts_with("lab") => root.join(below),
            (_, Ok(below)) => root.join("overlays").join(below),
        })
    }

    /// Where an overlay such as `kind/base` or `lab/metal-stack/base` lies.
    pub fn path(&self, name: &Path) -> Result<PathBuf> {
        self.checkout_path(&Path::new("deploy").join(name))
    }

    /// Copies the tree, adds `files` to the copy, and returns it with the place of `overlay` in it.
    pub fn stage(&self, overlay: &Path, files: &BTreeMap<PathBuf, String>) -> Result<(TempDir, PathBuf)> {
        // The files may hold credentials.
        let copy = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir();
        let (root, copy) = (self.root()?, copy.context("cannot make a temporary directory")?);
        let in_copy =
            |path: &Path| path.strip_prefix(&root).map_or(path.into(), |below| copy.path().join(below));
        let trees: &[&str] =
            if matches!(self, Self::Checkout(_)) { &["deploy"] } else { &["overlays", "lab"] };
        for tree in trees.iter().map(|tree| root.join(tree)).filter(|tree| tree.is_dir()) {
            for entry in walkdir::WalkDir::new(&tree).follow_links(true) {
                let entry = entry.context(tree.display())?;
                if entry.file_type().is_file() {
                    let content = std::fs::read(entry.path()).context(entry.path().display())?;
                    paths::write(&in_copy(entry.path()), &content)?;
                }
            }
        }
        for (name, content) in files {
            if !name.components().all(|part| matches!(part, Component::Normal(_))) {
                bail!("cannot stage {}: it must lie within the overlays", name.display());
            }
            paths::write(&in_copy(&self.path(name)?), content.as_bytes())?;
        }
        let staged = in_copy(&self.path(overlay)?);
        Ok((copy, staged))
    }

    fn root(&self) -> Result<PathBuf> {
        match self {
            Self::Bundled => bundle::unpacked(),
            Self::Written(root) | Self::Checkout(root) => Ok(root.clone()),
        }
    }
}

impl Display for Overlays {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bundled => f.write_str("bundled"),
            Self::Written(root) | Self::Checkout(root) => root.display().fmt(f),
        }
    }
}
