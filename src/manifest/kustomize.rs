//! Rendering through the `kustomize` binary, or kubectl's copy where that is all there is.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Object;
use crate::error::{Context, Error, Result, bail};
use crate::process::Command;

/// A kustomization may name remote bases.
const TIMEOUT: Duration = Duration::from_secs(300);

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

    pub async fn build(&self, directory: &Path) -> Result<Vec<Object>> {
        let origin = format!("kustomize {}", directory.display());
        if !directory.is_dir() {
            bail!("{origin}: no such directory");
        }
        // An absolute path cannot be taken for a flag or a URL.
        let directory = std::path::absolute(directory).context(&origin)?;
        let command =
            Command::new([&*self.program.to_string_lossy(), self.subcommand, &directory.to_string_lossy()]);
        let output =
            command.run(TIMEOUT).await.and_then(|output| output.successful().map_err(Error::harness));
        super::parse(&output.map_err(|error| Error::harness(error).within(&origin))?.stdout, &origin)
    }
}

impl std::fmt::Display for Kustomize {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.program.display(), self.subcommand)
    }
}
