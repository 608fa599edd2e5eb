//! `run`, `plan`, `list` and `init`.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::base::error::{Result, bail};
use crate::base::{paths, text};
use crate::bundle;
use crate::cli::arguments::Common;
use crate::cli::session::Session;
use crate::event::RunInfo;
use crate::manifest::Overlays;
use crate::report::render::terminal::Detail;
use crate::run::TaskSpec;
use crate::script::{Given, Inputs, Origin, Scenario, Surroundings};
use crate::soak::Soak;

pub fn run(common: &Common, name: &str, tasks: &[String], is_plan: bool) -> Result<u8> {
    let origin = Origin::find(name)?;
    let scenario = Scenario::load(&origin, inputs(common)?)?;
    execute(common, &origin, scenario, tasks, is_plan, |_| Ok(None))
}

pub fn adopt(common: &Common, name: Option<&str>) -> Result<u8> {
    let origin = Origin::find("adopt")?;
    let scenario = Scenario::load(&origin, inputs(common)?)?;
    if let Some((name, own)) = name.zip(scenario.inventory()).filter(|(name, own)| name != own) {
        bail!("there is nothing to adopt for {name}: the project's inventory is {own}");
    }
    execute(common, &origin, scenario, &[], false, |_| Ok(None))
}

/// `begin` is called once the run has its directory, and returns the soak that the scenario is to play.
pub fn execute(
    common: &Common,
    origin: &Origin,
    scenario: Scenario,
    tasks: &[String],
    is_plan: bool,
    begin: impl FnOnce(&Session) -> Result<Option<Soak>>,
) -> Result<u8> {
    let overlays = inputs(common)?.overlays.to_string();
    let steps = scenario.select(tasks)?;
    let specs = &scenario.graph.tasks;
    if steps.iter().all(|step| specs[step.task].is_guard || specs[step.task].is_switched_off) {
        bail!("{origin} has no task to run");
    }
    let name_of = |task: &usize| specs[*task].name.clone();
    let tasks =
        steps.iter().map(|step| (name_of(&step.task), step.follows.iter().map(name_of).collect())).collect();
    let info = RunInfo {
        scenario: origin.name(),
        is_plan,
        overlays,
        settings: scenario.given_settings(),
        tasks,
        ..RunInfo::default()
    };
    let directory = match &common.out {
        None if !is_plan => Some(new_run_directory(&info.scenario)?),
        given => given.clone(),
    };
    let session = Session::start(common, scenario.target()?, info, Detail::Tasks, directory)?;
    // One task at a time keeps a plan's lines in the order of the run.
    let jobs = common.jobs.map_or(if is_plan { 1 } else { usize::MAX }, usize::from);
    let surroundings = Surroundings {
        lab: session.lab.clone(),
        run_directory: session.directory.clone(),
        assumes_yes: common.yes,
        jobs,
        purpose: origin.name(),
        soak: begin(&session)?,
    };
    scenario.run(&session.run, &steps, surroundings);
    session.finish(common)
}

pub fn list(common: &Common, name: Option<&str>) -> Result<u8> {
    let Some(name) = name else {
        let about = |name: &str| Ok([name.to_string(), Origin::find(name)?.about()?]);
        let rows = bundle::scenario_names().into_iter().map(about).collect::<Result<Vec<_>>>()?;
        let document: Vec<_> =
            rows.iter().map(|[name, about]| json!({"name": name, "about": about})).collect();
        return common.print(json!({"scenarios": document}), &text::table(&rows)).map(|()| 0);
    };
    let origin = Origin::find(name)?;
    let scenario = Scenario::load(&origin, inputs(common)?)?;
    let tasks: Vec<_> = scenario.graph.tasks.iter().map(|task| [task.name.clone(), describe(task)]).collect();
    let settings = scenario
        .settings()
        .iter()
        .map(|setting| [format!("{}={}", setting.name, setting.shown), setting.help.clone()]);
    let mut sections = vec![origin.about()?, format!("Tasks\n{}", text::indent(&text::table(&tasks)))];
    if !scenario.settings().is_empty() {
        sections.push(format!("Settings\n{}", text::indent(&text::table(&settings.collect::<Vec<_>>()))));
    }
    let document = json!({
        "name": origin.name(),
        "about": sections[0],
        "tasks": scenario.graph.tasks,
        "settings": scenario.settings(),
    });
    common.print(document, sections.join("\n\n").trim_start()).map(|()| 0)
}

pub fn init(common: &Common, directory: &Path) -> Result<u8> {
    let files = bundle::write_to(directory)?;
    let place = directory.display();
    let text = format!(
        "wrote {files} files to {place}\nrun them with: labrig run {place}/scenarios/deploy.rhai --overlays {place}"
    );
    common.print(json!({"directory": directory, "files": files}), &text).map(|()| 0)
}

pub fn inputs(common: &Common) -> Result<Inputs> {
    let given = Given { assignments: common.set.iter().cloned().collect(), reads_environment: true };
    Ok(Inputs { given, flags: common.flags(), overlays: Overlays::at(common.overlays.as_deref())? })
}

/// Not below the current directory, which may be a checkout that must stay clean.
pub fn new_run_directory(scenario: &str) -> Result<PathBuf> {
    let started = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
    Ok(paths::state()?.join("runs").join(format!("{started}-{scenario}-{}", std::process::id())))
}

fn describe(task: &TaskSpec) -> String {
    let needs = format!("needs {}", task.needs.join(", "));
    let notes = [
        (task.is_guard, "guard"),
        (task.is_switched_off, "off"),
        (task.is_on_request, "on request"),
        (!task.needs.is_empty(), &needs),
    ];
    match notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| *note).collect::<Vec<_>>().as_slice() {
        [] => task.about.clone(),
        notes => format!("{} ({})", task.about, notes.join("; ")).trim_start().into(),
    }
}
