//! A file or a folder of scripts, on disk or in the bundle.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use crate::base::error::{Context, Result};
use crate::base::{paths, text};
use crate::bundle;

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// A path below the bundled `scenarios/`.
    Bundled(PathBuf),
    File(PathBuf),
}

impl Origin {
    pub fn name(&self) -> String {
        self.path().file_stem().unwrap_or_default().to_string_lossy().into()
    }

    pub fn is_bundled(&self) -> bool {
        matches!(self, Self::Bundled(_))
    }

    pub fn on_disk(&self) -> Option<&Path> {
        (!self.is_bundled()).then(|| self.path())
    }

    /// The first paragraph of the comment that opens the file.
    pub fn about(&self) -> Result<String> {
        let text = self.read()?;
        let lines = text.lines().skip_while(|line| line.starts_with("#!"));
        let comment =
            lines.map_while(|line| Some(line.strip_prefix("//")?.trim_start_matches(['/', '!']).trim()));
        Ok(comment.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" "))
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(one), Self::File(other)) => {
                one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
            }
            _ => self == other,
        }
    }

    pub fn read(&self) -> Result<String> {
        let text = match self {
            Self::Bundled(path) => bundle::script(path).unwrap_or_default().into(),
            Self::File(path) => text::read_file(path)?,
        };
        // Strings of several lines must not depend on the editor that saved them.
        Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
    }

    pub fn folder(&self) -> Self {
        self.with_path(self.path().parent().unwrap_or(Path::new("")).into())
    }

    /// What a relative path in this file starts from. A bundled file has no place on disk.
    pub fn directory(&self) -> Result<PathBuf> {
        match self {
            Self::File(path) => std::path::absolute(path.with_file_name(".")).context(path.display()),
            Self::Bundled(_) => std::env::current_dir().context("the current directory"),
        }
    }

    /// The file at a path that is relative to this folder, if there is one.
    pub fn file(&self, path: &str) -> Option<Self> {
        let path = self.path().join(path);
        match self {
            Self::Bundled(_) => Some(paths::without_dots(&path))
                .filter(|path| bundle::script(path).is_some())
                .map(Self::Bundled),
            Self::File(_) => Some(path).filter(|path| path.is_file()).map(Self::File),
        }
    }

    /// The scripts that lie in this folder itself, sorted.
    pub(super) fn scripts(&self) -> Vec<Self> {
        let mut files: Vec<PathBuf> = match self {
            Self::Bundled(path) => bundle::files_in(path).map(PathBuf::from).collect(),
            Self::File(path) => {
                let entries = std::fs::read_dir(path.join(".")).into_iter().flatten().flatten();
                entries.map(|entry| path.join(entry.file_name())).filter(|file| file.is_file()).collect()
            }
        };
        files.retain(|file| is_script(file));
        files.sort();
        files.into_iter().map(|file| self.with_path(file)).collect()
    }

    fn path(&self) -> &Path {
        let (Self::Bundled(path) | Self::File(path)) = self;
        path
    }

    fn with_path(&self, path: PathBuf) -> Self {
        if self.is_bundled() { Self::Bundled(path) } else { Self::File(path) }
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bundled(path) => write!(f, "scenarios/{}", path.display()),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

/// Not an editor's definitions, nor a hidden file such as its lock.
pub fn is_script(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.ends_with(".rhai") && !name.ends_with(".d.rhai") && !name.starts_with('.')
}
