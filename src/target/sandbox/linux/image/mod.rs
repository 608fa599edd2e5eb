//! Container images, built from Debian's packages and kept unpacked in the cache.
//!
//! containerd imports only a placeholder layer, whose snapshot is then replaced by a link to the
//! unpacked tree. So all nodes and all runs share one copy, and loading takes no time.

mod build;
mod recipe;

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::files::PATH;
use super::{files, wait};
use crate::base::error::{Context, Result};
use crate::base::paths;
use crate::target::sandbox::Progress;
use recipe::Recipe;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    name: String,
    /// The digest of the recipe.
    pub(super) key: String,
    /// The directory that holds every image, each under its key.
    pub(super) store: PathBuf,
}

impl Image {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn rootfs(&self) -> PathBuf {
        self.store.join(&self.key).join("rootfs")
    }
}

/// Builds the image of a recipe directory, unless the cache has it.
pub fn from_directory(recipe_dir: &Path, progress: &dyn Progress) -> Result<Image> {
    from_recipe(&Recipe::read(recipe_dir)?, progress)
}

/// The bundled image that nodes run on.
pub fn base(progress: &dyn Progress) -> Result<Image> {
    from_recipe(&Recipe::base()?, progress)
}

fn from_recipe(recipe: &Recipe, progress: &dyn Progress) -> Result<Image> {
    let cache = paths::cache()?;
    let store = cache.join("images");
    files::create_dir(&cache)?;
    // Private, because images hold set-uid programs that get no updates.
    DirBuilder::new().recursive(true).mode(0o700).create(&store).context(store.display())?;
    let store = store.canonicalize().context(store.display())?;
    let image = Image { name: recipe.name.clone(), key: recipe.key(), store };
    let dir = image.store.join(&image.key);
    if dir.exists() {
        return Ok(image);
    }

    let lock = files::create(&dir.with_extension("lock"))?;
    wait::lock(&lock, &format!("building {}", image.name), progress)?;
    if !dir.exists() {
        super::can_run_nodes()?;
        let staging = files::partial(&dir);
        files::remove(&staging)?;
        let built = build::rootfs(recipe, &staging, progress)
            .and_then(|()| placeholder(&image.key).context("making the placeholder"))
            .and_then(|archive| files::write(staging.join("placeholder.tar"), archive))
            .and_then(|()| files::rename(&staging, &dir));
        let cleaned = files::remove(&staging);
        built.and(cleaned).map_err(|error| error.within(format!("building {}", image.name)))?;
    }
    Ok(image)
}

/// An image archive whose one layer holds one empty file, by which a node finds its snapshot.
fn placeholder(key: &str) -> std::io::Result<Vec<u8>> {
    let layer = archive(&[(&format!("labrig-{key}"), &[])])?;
    let config = json!({
        "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
        "os": "linux",
        "config": { "Env": [format!("PATH={PATH}")], "Cmd": ["sleep", "infinity"] },
        "rootfs": { "type": "layers", "diff_ids": [format!("sha256:{}", hex::encode(Sha256::digest(&layer)))] },
    });
    let manifest = json!([{
        "Config": "config.json",
        "RepoTags": [format!("localhost/labrig/placeholder:{key}")],
        "Layers": ["layer.tar"],
    }]);
    archive(&[
        ("layer.tar", &layer),
        ("config.json", config.to_string().as_bytes()),
        ("manifest.json", manifest.to_string().as_bytes()),
    ])
}

fn archive(files: &[(&str, &[u8])]) -> std::io::Result<Vec<u8>> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, name, *content)?;
    }
    builder.into_inner()
}
