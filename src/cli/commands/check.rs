//! `check`: scripts, and the manifests whose rules labrig knows.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::scenarios;
use crate::base::error::{Context, Error, Result, bail};
use crate::base::text;
use crate::bundle;
use crate::cli::arguments::Common;
use crate::manifest::{self, Object, metadata_agent};
use crate::script::{Given, Inputs, Origin, Scenario};

pub fn run(common: &Common, paths: &[PathBuf]) -> Result<u8> {
    let (mut scripts, mut manifests) = (Vec::new(), Vec::new());
    for path in paths {
        collect(path, &mut scripts, &mut manifests)?;
    }
    if paths.is_empty() {
        scripts = bundle::scenario_names().into_iter().map(Origin::find).collect::<Result<_>>()?;
        manifests = bundle::texts().filter(|(path, _)| manifest::has_manifest_extension(path)).collect();
    }
    // A module may rest on the tasks and settings of its scenario, so it is checked as part of that.
    let modules: Vec<Origin> =
        scripts.iter().flat_map(|origin| Scenario::imports(origin).unwrap_or_default()).collect();
    scripts.retain(|origin| paths.is_empty() || !modules.iter().any(|module| module.is_same_file(origin)));

    let mut problems = Vec::new();
    for origin in &scripts {
        let inputs = scenarios::inputs(common)?;
        let given = Given { reads_environment: false, ..inputs.given };
        problems.extend(
            Scenario::load(origin, Inputs { given, ..inputs }).err().map(|problem| problem.to_string()),
        );
    }
    for (path, text) in &manifests {
        problems.extend(violations(path, text));
    }
    if !problems.is_empty() {
        return Err(Error::harness(problems.join("\n\nerror: ")));
    }
    let counts = format!(
        "{} and {}",
        text::count(scripts.len(), "scenario"),
        text::count(manifests.len(), "manifest file")
    );
    let names = scripts
        .iter()
        .map(Origin::to_string)
        .chain(manifests.iter().map(|(path, _)| path.display().to_string()));
    common
        .print(json!({"checked": names.collect::<Vec<_>>()}), &format!("{counts} checked, no problems"))
        .map(|()| 0)
}

fn collect(path: &Path, scripts: &mut Vec<Origin>, manifests: &mut Vec<(PathBuf, String)>) -> Result<()> {
    let before = scripts.len() + manifests.len();
    for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry.context(format!("cannot read {}", path.display()))?;
        let is_script =
            entry.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rhai"));
        // An editor's definitions, which are no script.
        let is_definitions = entry.file_name().to_string_lossy().ends_with(".d.rhai") && entry.depth() > 0;
        if entry.file_type().is_dir() || is_definitions {
            continue;
        } else if manifest::has_manifest_extension(entry.path()) {
            manifests.push((entry.path().into(), text::read_file(entry.path())?));
        } else if is_script || entry.depth() == 0 {
            scripts.push(Origin::File(entry.into_path()));
        }
    }
    if scripts.len() + manifests.len() == before {
        bail!("{} holds no .rhai file and no manifest", path.display());
    }
    Ok(())
}

/// A tree also holds YAML that is no object, such as a kustomization. That only has to parse.
fn violations(path: &Path, text: &str) -> Vec<String> {
    let documents = match manifest::documents(text) {
        Ok(documents) => documents,
        Err(error) => return vec![error.within(path.display()).message],
    };
    let of_document = |document: manifest::Document| {
        let items = document.value["items"].as_array().cloned().unwrap_or_else(|| vec![document.value]);
        let broken = items.into_iter().map(Object).flat_map(|object| {
            metadata_agent::violations(&object)
                .into_iter()
                .map(move |violation| format!("{}: {violation}", object.id()))
        });
        broken.map(move |violation| format!("{}:{}: {violation}", path.display(), document.line))
    };
    documents.into_iter().flat_map(of_document).collect()
}
