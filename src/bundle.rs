//! The scenarios, overlays, labs and probes inside the binary.

use std::path::{Path, PathBuf};

use include_dir::{Dir, File, include_dir};
use sha2::{Digest, Sha256};

use crate::base::error::{Context, Result};
use crate::base::paths;

static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
static OVERLAYS: Dir = include_dir!("$CARGO_MANIFEST_DIR/overlays");
static LAB: Dir = include_dir!("$CARGO_MANIFEST_DIR/lab");
static PROBES: Dir = include_dir!("$CARGO_MANIFEST_DIR/probes");

pub fn scenario_folders() -> impl Iterator<Item = &'static Path> {
    SCENARIOS.dirs().map(Dir::path)
}

/// The files that lie in a folder of `scenarios/` itself.
pub fn files_in(folder: &Path) -> impl Iterator<Item = &'static Path> {
    SCENARIOS.get_dir(folder).into_iter().flat_map(Dir::files).map(File::path)
}

pub fn script(path: &Path) -> Option<&'static str> {
    SCENARIOS.get_file(path)?.contents_utf8()
}

/// A file of `probes/` that labrig's own code names.
pub fn probe(name: &str) -> &'static str {
    PROBES.get_file(name).and_then(File::contents_utf8).expect("a bundled probe")
}

/// A file of `lab/` that labrig's own code names.
pub fn lab_file(path: &str) -> &'static str {
    LAB.get_file(path).and_then(File::contents_utf8).expect("a bundled file")
}

/// The path and content of each file.
pub fn contents() -> impl Iterator<Item = (PathBuf, &'static [u8])> {
    files().into_iter().map(|(path, file)| (path, file.contents()))
}

/// A copy on disk, which kustomize needs. It is named by its content and written once.
pub fn unpacked() -> Result<PathBuf> {
    let mut digest = Sha256::new();
    for (path, file) in files() {
        digest.update(format!("{}\0{}\0", path.display(), file.contents().len()));
        digest.update(file.contents());
    }
    let bundles = paths::cache()?.join("bundles");
    let root = bundles.join(hex::encode(&digest.finalize()[..8]));
    if !root.is_dir() {
        let context = format!("cannot write to {}", bundles.display());
        std::fs::create_dir_all(&bundles).context(&context)?;
        let draft = tempfile::tempdir_in(&bundles).context(&context)?;
        files()
            .iter()
            .try_for_each(|(path, file)| paths::write(&draft.path().join(path), file.contents()))?;
        // Another run may have won the race, with the same files.
        std::fs::rename(&draft, &root)
            .or_else(|error| if root.is_dir() { Ok(()) } else { Err(error) })
            .context(context)?;
    }
    Ok(root)
}

fn files() -> Vec<(PathBuf, &'static File<'static>)> {
    let mut directories = vec![("scenarios", &SCENARIOS), ("overlays", &OVERLAYS), ("lab", &LAB)];
    let mut files = Vec::new();
    while let Some((root, directory)) = directories.pop() {
        directories.extend(directory.dirs().map(|below| (root, below)));
        files.extend(directory.files().map(|file| (Path::new(root).join(file.path()), file)));
    }
    files
}
