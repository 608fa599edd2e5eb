//! `soak`. A catalogue is a scenario whose tasks with the option `soak` are the faults.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::scenarios;
use crate::base::error::{Context, Result, bail};
use crate::base::{paths, text};
use crate::cli::arguments::Common;
use crate::event::{Kind, secrets};
use crate::manifest;
use crate::script::{Origin, Scenario};
use crate::soak::{self, Plan, Soak};

const METADATA: &str = "metadata";
const CONTROL_PLANE: &str = "control-plane";
/// The scenario's task that needs all its others.
const TASK: &str = "soak";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  labrig soak --duration 30m --seed 7 --dry-run
  labrig soak --catalogue control-plane --load dizzy
  labrig soak --replay RUN_DIR/plan.json

`labrig list soak` and `labrig list soak-control-plane` show the faults and the settings.")]
pub struct Arguments {
    /// The whole run, with its warm-up and its quiet tail [default: the catalogue's]
    #[arg(long, value_name = "DURATION")]
    duration: Option<String>,
    /// The same seed gives the same plan [default: drawn, and printed]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..))]
    seed: Option<i64>,
    /// metadata, control-plane, or a .rhai or .yaml file of your own [default: metadata]
    #[arg(long, alias = "catalog", value_name = "NAME|FILE")]
    catalogue: Option<String>,
    /// What runs under the faults: dizzy
    #[arg(long, value_name = "NAME")]
    load: Option<String>,
    /// Print the plan as JSON, and touch no cluster
    #[arg(long)]
    dry_run: bool,
    /// Run a stored plan: a plan.json, or the run directory that holds one
    #[arg(long, value_name = "PLAN", conflicts_with_all = ["duration", "seed"])]
    replay: Option<PathBuf>,
}

pub fn run(common: &Common, arguments: Arguments) -> Result<u8> {
    let Arguments { duration, seed, catalogue, load, dry_run, replay } = arguments;
    let stored = replay.as_deref().map(Plan::read).transpose()?;
    let catalogue =
        catalogue.or(stored.as_ref().map(|plan| plan.catalogue.clone())).unwrap_or(METADATA.into());
    let flags =
        [("SOAK_DURATION", duration), ("SOAK_SEED", seed.map(|seed| seed.to_string())), ("SOAK_LOAD", load)];
    let mut given = common.clone();
    given.set.extend(flags.into_iter().filter_map(|(setting, value)| Some((setting.into(), value?))));
    let (origin, scenario) = load_catalogue(&catalogue, stored.as_ref(), &mut given)?;
    let Some((entries, rules)) = scenario.soak_catalogue() else {
        bail!("{origin} is no catalogue: it must import \"lib/soak\" and call its `declare`");
    };
    let is_drawn = stored.is_none();
    let drawn = || soak::draw(&entries, rules, rules.seed.unwrap_or_else(|| rand::random::<u32>().into()));
    let plan =
        Plan { catalogue, settings: kept_settings(&scenario, &given), ..stored.map_or_else(drawn, Ok)? };
    let names = || entries.iter().map(|entry| entry.name.as_str());
    if let Some(unknown) = plan.faults().find(|fault| !names().any(|name| name == fault.name)) {
        bail!("the catalogue has no fault {:?}{}", unknown.name, text::suggestion(&unknown.name, names()));
    }
    if dry_run {
        return crate::cli::write_stdout(plan.to_json().trim_end()).map(|()| 0);
    }

    scenarios::execute(&given, &origin, scenario, &[TASK.into()], false, |session| {
        let directory = session.directory.as_ref().expect("a run that is no plan has a directory");
        paths::write(&directory.join(soak::PLAN_FILE), plan.to_json().as_bytes())?;
        let events = session.run.events();
        let (faults, length) =
            (text::count(plan.faults().count(), "fault"), text::millis(plan.duration * 1000));
        events.note(format!("seed {}: {faults} in {length}", plan.seed));
        if is_drawn {
            events.emit(Kind::Replay { command: command(common, redraw(&plan)) });
        }
        Ok(Some(Soak::new(plan)))
    })
}

/// Adds to `given` the settings that the plan and the catalogue's name bring.
pub fn load_catalogue(
    catalogue: &str,
    stored: Option<&Plan>,
    given: &mut Common,
) -> Result<(Origin, Scenario)> {
    let (origin, yaml) = find(catalogue)?;
    // Of two values for one setting the later counts.
    given.set.splice(..0, stored.iter().flat_map(|plan| plan.settings.clone()));
    given.set.extend(yaml.map(|path| ("SOAK_CATALOGUE".into(), path)));
    Scenario::load(&origin, scenarios::inputs(given)?).map(|scenario| (origin, scenario))
}

/// `labrig soak` with these words, on the cluster that `common` names.
pub fn command(common: &Common, words: Vec<String>) -> String {
    let words = [vec!["labrig".into(), "soak".into()], words, common.lab_words()].concat();
    words.iter().map(|word| text::shell_word(word)).collect::<Vec<_>>().join(" ")
}

/// It needs no file of the run, which may have been on another machine.
fn redraw(plan: &Plan) -> Vec<String> {
    let duration = humantime::format_duration(std::time::Duration::from_secs(plan.duration));
    let mut words = vec!["--seed".into(), plan.seed.to_string()];
    words.extend(["--duration".into(), duration.to_string().replace(' ', "")]);
    if plan.catalogue != METADATA {
        words.extend(["--catalogue".into(), plan.catalogue.clone()]);
    }
    words.extend(plan.settings.iter().flat_map(|(name, value)| ["--set".into(), format!("{name}={value}")]));
    words
}

/// Not what the plan holds itself, nor a secret, nor a consent, which is for one lab and one time.
fn kept_settings(scenario: &Scenario, given: &Common) -> BTreeMap<String, String> {
    let mut settings = scenario.given_settings();
    settings.retain(|name, shown| {
        let is_in_the_plan = ["SOAK_DURATION", "SOAK_SEED", "SOAK_CATALOGUE"].contains(&name.as_str());
        !is_in_the_plan && !name.starts_with("LAB_CHAOS_") && shown != secrets::MASK
    });
    // As typed, since a duration is rounded where it is shown.
    for (name, value) in &mut settings {
        let assigned =
            given.set.iter().rfind(|(assigned, _)| assigned == name).map(|(_, typed)| typed.clone());
        *value = assigned.or_else(|| std::env::var(name).ok()).unwrap_or_default();
    }
    // Such as a URL with a password.
    settings.retain(|_, typed| secrets::redact(typed) == *typed);
    settings
}

/// The scenario, and the YAML file that it is to read.
fn find(catalogue: &str) -> Result<(Origin, Option<String>)> {
    let path = Path::new(catalogue);
    match catalogue {
        METADATA => Ok((Origin::find("soak")?, None)),
        CONTROL_PLANE => Ok((Origin::find("soak-control-plane")?, None)),
        _ if !path.is_file() => bail!(
            "the catalogue {catalogue:?} is no file, and neither {METADATA} nor {CONTROL_PLANE}{}",
            text::suggestion(catalogue, [METADATA, CONTROL_PLANE])
        ),
        _ if manifest::has_manifest_extension(path) => {
            let absolute = std::path::absolute(path).context(catalogue)?;
            Ok((Origin::find("soak-control-plane")?, Some(absolute.display().to_string())))
        }
        _ => Ok((Origin::File(path.into()), None)),
    }
}
