//! Where a scenario's overlays come from. They have the same names
//! whichever tree they are in, and no tree is ever written to.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;

use super::layout::{self, Layout};
use crate::base::error::{Context, Result, bail};
use crate::base::paths;
use crate::bundle;

#[derive(Clone, Debug)]
pub enum Overlays {
    Bundled,
    /// What `labrig init --bundled` writes: `overlays/` and `lab/`.
    Written(PathBuf),
    Checkout(PathBuf, &'static Layout),
}

impl Overlays {
    pub fn at(directory: Option<&Path>) -> Result<Self> {
        let Some(directory) = directory else { return Ok(Self::Bundled) };
        let root = directory.canonicalize().context(format!("--overlays {}", directory.display()))?;
        if let Some(layout) = Layout::of(&root.join("deploy")) {
            return Ok(Self::Checkout(root, layout));
        }
        // A `deploy/` may have an `overlays/` of its own.
        if root.ends_with("deploy") && Layout::of(&root).is_some() && root.join("bases").is_dir() {
            bail!("--overlays {}: give the checkout's root, the directory above this one", root.display());
        }
        if !root.join("overlays").is_dir() {
            let marks: Vec<_> = Layout::marks().map(|mark| format!("deploy/{}", mark.display())).collect();
            bail!(
                "--overlays {}: not a layout that labrig knows. Give the root of a checkout that has one of {}, \
                 or a directory with overlays/ as `labrig init --bundled` writes it, or leave --overlays out for the \
                 bundled overlays",
                root.display(),
                marks.join(", ")
            );
        }
        Ok(Self::Written(root))
    }

    /// Where a path that is relative to the root of a checkout of any layout lies. An absolute one stays as it is.
    pub fn checkout_path(&self, path: &Path) -> Result<PathBuf> {
        let root = self.root()?;
        let Ok(below) = path.strip_prefix(".").unwrap_or(path).strip_prefix("deploy") else {
            return Ok(root.join(path));
        };
        if let Self::Checkout(_, layout) = self {
            return Ok(root.join("deploy").join(layout.place(below)));
        }
        let name = layout::bundled_name(below);
        Ok(if name.starts_with("lab") { root.join(name) } else { root.join("overlays").join(name) })
    }

    /// Where an overlay such as `kind/base` lies.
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
            if matches!(self, Self::Checkout(..)) { &["deploy"] } else { &["overlays", "lab"] };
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
            Self::Written(root) | Self::Checkout(root, _) => Ok(root.clone()),
        }
    }
}

impl Display for Overlays {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bundled => f.write_str("bundled"),
            Self::Written(root) | Self::Checkout(root, _) => root.display().fmt(f),
        }
    }
}
