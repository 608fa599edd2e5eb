//! `init`: a starter project, or a copy of the bundled one.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::base::error::{Context, Result, bail};
use crate::base::{paths, text};
use crate::cli::options::Common;
use crate::project::{FILE_NAME, Project};
use crate::{bundle, script};

const STARTER: [(&str, &str); 4] = [
    (FILE_NAME, include_str!("starter/labrig.toml.in")),
    ("scenarios/deploy.rhai", include_str!("starter/deploy.rhai")),
    ("scenarios/smoke.rhai", include_str!("starter/smoke.rhai")),
    ("manifests/greeting.yaml", include_str!("starter/greeting.yaml")),
];

/// If any of the files is there already, it writes none.
pub fn run(common: &Common, directory: &Path, is_copy: bool) -> Result<u8> {
    let mut files = if is_copy { copy() } else { starter(directory)? };
    files.push(("labrig.d.rhai".into(), script::definitions().into()));
    if let Some((path, _)) = files.iter().find(|(path, _)| directory.join(path).symlink_metadata().is_ok()) {
        bail!("{} exists already, and is not overwritten", directory.join(path).display());
    }
    files.iter().try_for_each(|(path, content)| paths::write(&directory.join(path), content))?;
    let place = text::shell_word(&directory.to_string_lossy());
    let said =
        format!("wrote {} files to {place}\nnext: cd {place} && labrig list && labrig plan", files.len());
    common.print(json!({"directory": directory, "files": files.len()}), &said).map(|()| 0)
}

fn starter(directory: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let whole =
        directory.canonicalize().or_else(|_| std::path::absolute(directory)).context(directory.display())?;
    let typed = whole.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let words: Vec<_> =
        typed.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    // It is a namespace too, with room for an environment's name.
    let name = Some(words.join("-")).filter(|name| text::is_dns_label(&format!("{name}-staging")));
    let name = name.unwrap_or("project".into());
    let version = format!("{}.{}", env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"));
    let filled = |text: &str| text.replace("@NAME@", &name).replace("@VERSION@", &version).into();
    Ok(STARTER.map(|(path, text)| (path.into(), filled(text))).into())
}

/// Its scenarios, with the overlays. What any stack can import stays in the binary.
fn copy() -> Vec<(PathBuf, Vec<u8>)> {
    let name = Project::bundled().name;
    let own = Path::new("scenarios").join(&name);
    let files = bundle::contents().filter_map(|(path, content)| match path.strip_prefix(&own) {
        Ok(below) if below == Path::new(FILE_NAME) => {
            Some((below.into(), [content, b"overlays = \".\"\n"].concat()))
        }
        Ok(below) => Some((Path::new("scenarios").join(below), content.into())),
        Err(_) => (!path.starts_with("scenarios")).then(|| (path.clone(), content.into())),
    });
    files.collect()
}
