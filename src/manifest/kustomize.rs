//! Rendering through the `kustomize` binary, or kubectl's copy where that is all there is.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::Object;
use crate::base::error::{Context, Error, Result, bail};
use crate::base::text;
use crate::event::secrets;
use crate::process::Command;

/// A kustomization may name remote bases.
const TIMEOUT: Duration = Duration::from_secs(300);

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The fields of a kustomization that name other files, or hold a document as text.
const SOURCES: [&str; 6] =
    ["resources", "bases", "components", "generators", "patches", "patchesStrategicMerge"];

#[derive(Default, clap::Args, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BuildOptions {
    /// Let kustomize inflate the kustomization's Helm charts
    #[arg(long)]
    enable_helm: bool,
    /// The Helm that it runs
    #[arg(long, value_name = "PROGRAM")]
    helm_command: Option<String>,
    /// LoadRestrictionsNone lets a kustomization read files outside its directory
    #[arg(long, value_name = "RULE")]
    load_restrictor: Option<String>,
}

pub struct Kustomize {
    program: PathBuf,
    subcommand: &'static str,
}

impl Kustomize {
    /// Looks in `preferred`, then on the `PATH`.
    pub fn find(preferred: Option<&Path>) -> Result<Self> {
        for (name, subcommand) in [("kustomize", "build"), ("kubectl", "kustomize")] {
            let preferred = preferred.map(|directory| directory.join(name)).filter(|file| file.is_file());
            if let Some(program) = preferred.or_else(|| which::which(name).ok()) {
                return Ok(Self { program, subcommand });
            }
        }
        bail!("neither kustomize nor kubectl is on the PATH; on Linux `labrig sandbox tools` installs both")
    }

    pub async fn build(&self, directory: &Path, options: &BuildOptions) -> Result<Vec<Object>> {
        let origin = format!("kustomize {}", directory.display());
        if !directory.is_dir() {
            bail!("{origin}: no such directory");
        }
        // An absolute path cannot be taken for a flag or a URL.
        let directory = std::path::absolute(directory).context(&origin)?;
        let mut command =
            Command::new([&*self.program.to_string_lossy(), self.subcommand, &directory.to_string_lossy()]);
        command.arguments.extend(options.enable_helm.then(|| "--enable-helm".into()));
        command.arguments.extend(options.helm_command.iter().map(|helm| format!("--helm-command={helm}")));
        command
            .arguments
            .extend(options.load_restrictor.iter().map(|rule| format!("--load-restrictor={rule}")));
        let output =
            command.run(TIMEOUT).await.and_then(|output| output.successful().map_err(Error::harness));
        if output.is_err() {
            learn_secrets(&directory, &mut HashSet::new());
        }
        super::parse(&output.map_err(|error| Error::harness(error).within(&origin))?.stdout, &origin)
    }
}

impl std::fmt::Display for Kustomize {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.program.display(), self.subcommand)
    }
}

/// kustomize's errors quote its input, so the Secrets that it did not render are read from there.
fn learn_secrets(path: &Path, seen: &mut HashSet<PathBuf>) {
    let Some(path) = path.canonicalize().ok().filter(|path| seen.insert(path.clone())) else { return };
    if path.is_dir() {
        FILE_NAMES.iter().for_each(|name| learn_secrets(&path.join(name), seen));
    } else if let (Ok(text), Some(directory)) = (text::read_file(&path), path.parent()) {
        learn_documents(&text, directory, seen);
    }
}

fn learn_documents(text: &str, directory: &Path, seen: &mut HashSet<PathBuf>) {
    for document in super::documents(text).unwrap_or_default().iter().map(|document| &document.value) {
        secrets::register_object(document);
        let plugin = Some(document).filter(|document| document["kind"] == "SecretGenerator");
        for generator in items(&document["secretGenerator"]).iter().chain(plugin) {
            let files = [&generator["envs"], &generator["env"]].into_iter().flat_map(items);
            let files: Vec<_> =
                files.filter_map(|file| text::read_file(&directory.join(file.as_str()?)).ok()).collect();
            let literals = items(&generator["literals"]).iter().filter_map(Value::as_str);
            let lines = files.iter().flat_map(|file| file.lines()).filter(|line| !line.starts_with('#'));
            literals.chain(lines).for_each(learn_literal);
        }
        for source in SOURCES.iter().flat_map(|field| items(&document[field])) {
            for named in [source, &source["path"], &source["patch"]].into_iter().filter_map(Value::as_str) {
                learn_secrets(&directory.join(named), seen);
                learn_documents(named, directory, seen);
            }
        }
    }
}

/// Of a literal that is not `key=value`, any part may be the value.
fn learn_literal(literal: &str) {
    let is_key = |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    match literal.split_once('=').filter(|(key, _)| is_key(key)) {
        Some((key, value)) => secrets::register_entries(&json!({key: value})),
        None => literal.split('=').take(1).chain([literal]).for_each(secrets::register),
    }
}

/// One entry where a list belongs counts as a list.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
