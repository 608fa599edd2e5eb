//! The scenarios, overlays, labs and probes inside the binary.

use std::path::{Path, PathBuf};

use include_dir::{Dir, File, include_dir};
use sha2::{Digest, Sha256};

use crate::base::error::{Context, Result, bail};
use crate::base::paths;

static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
static OVERLAYS: Dir = include_dir!("$CARGO_MANIFEST_DIR/overlays");
static LAB: Dir = include_dir!("$CARGO_MANIFEST_DIR/lab");
static PROBES: Dir = include_dir!("$CARGO_MANIFEST_DIR/probes");

/// The scripts at the top of a project's folder. Those further down are their modules.
pub fn scenario_names() -> Vec<&'static str> {
    let files =
        ["cobaltcore", "sandbox"].into_iter().flat_map(|name| SCENARIOS.get_dir(name)).flat_map(Dir::files);
    files.filter_map(|file| file.path().file_name()?.to_str()?.strip_suffix(".rhai")).collect()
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

/// The path and text of each file.
pub fn texts() -> impl Iterator<Item = (PathBuf, String)> {
    files().into_iter().filter_map(|(path, file)| Some((path, file.contents_utf8()?.into())))
}

/// Writes everything below `root`. If any of the files is there already, it writes none.
pub fn write_to(root: &Path) -> Result<usize> {
    let files = files();
    if let Some((path, _)) = files.iter().find(|(path, _)| root.join(path).exists()) {
        bail!("{} exists already, and is not overwritten", root.join(path).display());
    }
    files.iter().try_for_each(|(path, file)| paths::write(&root.join(path), file.contents()))?;
    Ok(files.len())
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
        write_to(draft.path())?;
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
