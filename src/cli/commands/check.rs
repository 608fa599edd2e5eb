//! `check`: scripts, `labrig.toml`, and manifests by the project's rules.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::scenarios;
use crate::base::error::{Context, Error, Result, bail};
use crate::base::text;
use crate::bundle;
use crate::cli::options::Common;
use crate::manifest::{self, Object};
use crate::project::{self, Origin};
use crate::script::{self, Given, Inputs, Profile, Scenario};

#[derive(Default)]
struct Files {
    scripts: Vec<Origin>,
    manifests: Vec<(PathBuf, String)>,
}

pub fn run(common: &Common, paths: &[PathBuf]) -> Result<u8> {
    let (project, mut files) = (&common.project, Files::default());
    for path in paths {
        if !files.collect(path)? {
            bail!("{} holds no .rhai file and no manifest", path.display());
        }
    }
    // A module may rest on the tasks and settings of its scenario, so it is checked as part of that.
    let roots = files.scripts.iter().cloned().chain(project.profile());
    let modules: Vec<_> = roots.flat_map(|it| Scenario::imports(&it, project).unwrap_or_default()).collect();
    files
        .scripts
        .retain(|it| !modules.iter().chain(&project.profile()).any(|module| module.is_same_file(it)));
    if paths.is_empty() {
        files.scripts = project.scenarios();
        if files.scripts.is_empty() {
            bail!("the project {} has no scenario", project.name);
        }
        let bundled = bundle::contents()
            .filter(|(path, _)| project.is_bundled() && manifest::has_manifest_extension(path));
        files.manifests =
            bundled.map(|(path, content)| (path, String::from_utf8_lossy(content).into())).collect();
    }

    let profile = script::load_profile(project);
    let mut problems = Vec::from_iter(profile.as_ref().err().cloned());
    for origin in files.scripts.clone() {
        let inputs = common.inputs()?;
        let given = Given { reads_environment: false, ..inputs.given };
        match Scenario::check(&origin, Inputs { given, ..inputs }) {
            Ok(scenario) if paths.is_empty() => problems
                .extend(scenario.paths().iter().filter_map(|path| files.collect_manifests(path).err())),
            checked => problems.extend(checked.err()),
        }
    }
    problems.extend(scenarios::refuse_unknown_settings(project, Default::default()).err());
    let profile = profile.unwrap_or_default();
    problems.extend(files.manifests.iter().flat_map(|(path, text)| violations(&profile, path, text)));
    Error::all(problems)?;

    let Files { scripts, manifests } = files;
    let counts = [text::count(scripts.len(), "scenario"), text::count(manifests.len(), "manifest file")];
    let names =
        scripts.iter().map(Origin::to_string).chain(manifests.iter().map(|(it, _)| it.display().to_string()));
    let document = json!({"checked": names.collect::<Vec<_>>()});
    common.print(document, &format!("{} checked, no problems", counts.join(" and "))).map(|()| 0)
}

impl Files {
    /// Returns whether there was anything.
    fn collect(&mut self, path: &Path) -> Result<bool> {
        let found = files_below(path)?;
        let is_script = |file: &&PathBuf| {
            project::is_script(file) || (*file == path && !manifest::has_manifest_extension(file))
        };
        let scripts: Vec<_> = found.iter().filter(is_script).cloned().map(Origin::File).collect();
        let is_any = !scripts.is_empty() || found.iter().any(|file| manifest::has_manifest_extension(file));
        self.scripts.extend(scripts);
        self.collect_manifests(path).map(|()| is_any)
    }

    fn collect_manifests(&mut self, path: &Path) -> Result<()> {
        for file in files_below(path)? {
            if manifest::has_manifest_extension(&file)
                && self.manifests.iter().all(|(known, _)| *known != file)
            {
                self.manifests.push((file.clone(), text::read_file(&file)?));
            }
        }
        Ok(())
    }
}

/// Without Helm charts, whose templates are no YAML.
fn files_below(path: &Path) -> Result<Vec<PathBuf>> {
    let entries = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| !entry.path().join("Chart.yaml").exists());
    let entries =
        entries.collect::<Result<Vec<_>, _>>().context(format!("cannot read {}", path.display()))?;
    Ok(entries
        .into_iter()
        .filter(|entry| !entry.file_type().is_dir())
        .map(|entry| entry.into_path())
        .collect())
}

/// A tree also holds YAML that is no object, such as a kustomization. That only has to parse.
fn violations(profile: &Profile, path: &Path, text: &str) -> Vec<Error> {
    let documents = match manifest::documents(text) {
        Ok(documents) => documents,
        Err(error) => return vec![error.within(path.display())],
    };
    let mut problems = Vec::new();
    for document in documents {
        let items = document.value["items"].as_array().cloned().unwrap_or_else(|| vec![document.value]);
        for object in items.into_iter().map(Object) {
            let broken =
                profile.violations(&object).map(|broken| broken.into_iter().map(Error::harness).collect());
            let place = format!("{}:{}: {}", path.display(), document.line, object.id());
            problems
                .extend(broken.unwrap_or_else(|error| vec![error]).into_iter().map(|it| it.within(&place)));
        }
    }
    problems
}
