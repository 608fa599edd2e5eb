//! A project: its `labrig.toml`, the chosen environment, and where its scripts are found.

mod file;
mod origin;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use file::File;
pub use file::Written;
pub use origin::{Origin, is_script};

use crate::base::error::{Context, Result, bail};
use crate::base::text;
use crate::bundle;

pub const FILE_NAME: &str = "labrig.toml";

/// The module that says what is particular to the project's stack. It is no scenario.
const PROFILE: &str = "profile";

#[derive(Clone)]
pub struct Project {
    pub name: String,
    /// Empty where none is chosen.
    pub environment: String,
    pub context: Option<String>,
    pub overlays: Option<PathBuf>,
    /// The environment's over the project's.
    pub settings: BTreeMap<String, Written>,
    /// Those of the other environments too.
    pub all_settings: Vec<Written>,
    /// Each environment's name, and the context that it pins.
    pub environments: BTreeMap<String, Option<String>>,
    root: Origin,
    scenarios: Origin,
}

impl Project {
    /// The one whose file lies in the working directory or above it, else the bundled one.
    pub fn find(environment: Option<&str>) -> Result<Self> {
        let here = std::env::current_dir().context("the current directory")?;
        let Some(root) = here.ancestors().find(|folder| folder.join(FILE_NAME).symlink_metadata().is_ok())
        else {
            if let Some(name) = environment {
                bail!("there is no environment {name:?}: no {FILE_NAME} lies in or above {}", here.display());
            }
            return Ok(Self::bundled());
        };
        // Short in messages, where that means the same.
        let root = if root == here { Path::new("") } else { root };
        Self::read(Origin::File(root.join(FILE_NAME)), environment)
    }

    pub fn bundled() -> Self {
        let file = bundled_folders().find_map(|folder| folder.file(FILE_NAME)).expect("one is bundled");
        Self::read(file, None).expect("it is valid")
    }

    fn read(origin: Origin, environment: Option<&str>) -> Result<Self> {
        let (file, contents) = File::read(origin.clone())?;
        text::require_label(contents.name.get_ref(), "a project")
            .map_err(|error| file.mistake(contents.name.span(), error))?;
        let folder = |root: &Path, named: &toml::Spanned<String>| match root.join(named.get_ref()) {
            path if path.join(".").is_dir() => Ok(path),
            path => Err(file.mistake(named.span(), format!("there is no folder {}", path.display()))),
        };
        let (scenarios, overlays) = match origin.folder() {
            Origin::File(root) => {
                let usual = Some(root.join("scenarios")).filter(|usual| usual.is_dir());
                let named = contents.scenarios.as_ref().map(|named| folder(&root, named)).transpose()?;
                let overlays = contents.overlays.as_ref().map(|named| folder(&root, named)).transpose()?;
                (Origin::File(named.or(usual).unwrap_or(root)), overlays)
            }
            bundled => (bundled, None),
        };

        let mut all_settings = file.settings(&contents.settings)?;
        let (mut settings, mut environments) = (all_settings.clone(), BTreeMap::new());
        for (name, each) in &contents.env {
            if let Some(context) = each.context.as_ref().filter(|it| it.get_ref().trim().is_empty()) {
                return Err(
                    file.mistake(context.span(), "the context is empty: name one, or remove the line")
                );
            }
            if name.is_empty() || name.contains(':') {
                bail!("{origin}: {name:?} cannot name an environment: it is empty, or has a colon");
            }
            let own = file.settings(&each.settings)?;
            settings.extend(own.iter().filter(|_| environment == Some(name)).cloned());
            all_settings.extend(own);
            environments
                .insert(name.clone(), each.context.as_ref().map(|it| it.get_ref().trim().to_string()));
        }
        if let Some(name) = environment.filter(|name| !environments.contains_key(*name)) {
            let known: Vec<_> = environments.keys().map(String::as_str).collect();
            let list = if known.is_empty() { "none".into() } else { known.join(", ") };
            bail!("there is no environment {name:?}: {origin} has {list}{}", text::suggestion(name, known));
        }
        Ok(Self {
            name: contents.name.into_inner(),
            environment: environment.unwrap_or_default().into(),
            context: environment.and_then(|name| environments[name].clone()),
            overlays,
            settings: settings.into_iter().map(|written| (written.name.clone(), written)).collect(),
            all_settings,
            environments,
            root: origin.folder(),
            scenarios,
        })
    }

    pub fn is_bundled(&self) -> bool {
        self.scenarios.is_bundled()
    }

    /// That of its `labrig.toml`. The bundled one has none.
    pub fn directory(&self) -> Option<PathBuf> {
        self.root.on_disk().map(|root| root.join("."))
    }

    /// The scripts at the top of its folder. Those further down are their modules.
    pub fn scenarios(&self) -> Vec<Origin> {
        let folders =
            if self.is_bundled() { bundled_folders().collect() } else { vec![self.scenarios.clone()] };
        folders.iter().flat_map(Origin::scripts).filter(|script| script.name() != PROFILE).collect()
    }

    pub fn own(&self, name: &str) -> Option<Origin> {
        self.scenarios().into_iter().find(|scenario| scenario.name() == name)
    }

    /// For what must never mean another project's scenario, such as `up`.
    pub fn require(&self, name: &str) -> Result<Origin> {
        let Some(origin) = self.own(name) else {
            let Origin::File(folder) = &self.scenarios else { bail!("there is no scenario {name:?}") };
            bail!("the project {} has no {}", self.name, folder.join(format!("{name}.rhai")).display());
        };
        Ok(origin)
    }

    /// One of its own, a bundled one, or the path of a file.
    pub fn scenario(&self, name: &str) -> Result<Origin> {
        if let Some(origin) = self.own(name).or_else(|| Self::bundled().own(name)) {
            return Ok(origin);
        }
        if Path::new(name).is_file() || name.contains(['/', '.']) {
            return Ok(Origin::File(name.into()));
        }
        let names: Vec<_> = self.scenarios().iter().map(Origin::name).collect();
        let suggestion = text::suggestion(name, names.iter().map(String::as_str));
        bail!("there is no scenario {name:?}{suggestion}; `labrig list` shows them")
    }

    /// What tells a scenario from the project's others, wherever the project lies.
    pub fn key_of(&self, scenario: &Origin) -> String {
        let below = |(file, root): (&Path, &Path)| {
            let (file, root) = (file.canonicalize().ok()?, root.join(".").canonicalize().ok()?);
            Some(file.strip_prefix(root).unwrap_or(&file).display().to_string())
        };
        match (scenario, &self.root) {
            (Origin::File(file), Origin::File(root))
                if !self.own(&scenario.name()).is_some_and(|own| own.is_same_file(scenario)) =>
            {
                below((file, root)).unwrap_or_else(|| scenario.name())
            }
            _ => scenario.name(),
        }
    }

    pub fn profile(&self) -> Option<Origin> {
        self.scenarios.file(&format!("{PROFILE}.rhai"))
    }

    /// Beside the importer, in the project, in the bundled `scenarios/`, then in the bundled project.
    /// A bundled file never gets a module of the user's.
    pub fn module(&self, importer: &Origin, written: &str) -> Option<Origin> {
        let file = format!("{}.rhai", written.trim_end_matches(".rhai"));
        let own = Some(self.scenarios.clone()).filter(|own| !own.is_bundled() && !importer.is_bundled());
        let mut folders = [importer.folder()].into_iter().chain(own).chain([Origin::Bundled(PathBuf::new())]);
        folders.find_map(|folder| folder.file(&file)).or_else(|| Self::bundled().scenarios.file(&file))
    }
}

/// `lib/` has modules only.
fn bundled_folders() -> impl Iterator<Item = Origin> {
    bundle::scenario_folders().filter(|folder| *folder != "lib").map(|folder| Origin::Bundled(folder.into()))
}
