//! The question before the first fault on a cluster that is not made to be thrown away.

use std::sync::Mutex;

use rhai::Position;

use crate::base::error::{Result, bail};
use crate::cluster::Subject;
use crate::event::lock;
use crate::fault::is_throwaway;
use crate::manifest::ObjectId;
use crate::script::host::api::Api;
use crate::script::host::profile::GoAhead;
use crate::script::host::task::Task;
use crate::target::TargetName;

/// A process has one run. Tasks that come while the question is open wait here.
static ANSWER: Mutex<Option<Result<()>>> = Mutex::new(None);

pub fn register(api: &mut Api) {
    api.add(
        "ask_before_faults(action?)",
        "Puts the question now that would come before the run's first fault on an external cluster. `action` \
         begins it in place of \"Inject faults\".",
        |task: Task, action: Option<String>| before_faults(&task, action.as_deref()),
    );
    api.add(
        "has_go_ahead()",
        "Whether the profile's `go_ahead` names this lab. If it names another, the run is refused.",
        |task: Task| has_go_ahead(&task).map_err(|error| task.halt(error, Position::NONE)),
    );
}

/// Ends the task unless faults may be injected.
pub fn before_faults(task: &Task, action: Option<&str>) -> Result<()> {
    task.unless_refused()?;
    let mut known = lock(&ANSWER);
    let answer = match known.clone().unwrap_or_else(|| ask(task, action.unwrap_or("Inject faults"))) {
        Err(stop) if !stop.is_failure() => return Err(stop),
        answer => known.insert(answer).clone(),
    };
    answer.map_err(|error| task.halt(error, Position::NONE))
}

fn ask(task: &Task, action: &str) -> Result<()> {
    let cluster = task.with_cluster(async |cluster| Ok(cluster))?;
    let (server, context) = (cluster.endpoint().server(), &cluster.endpoint().context);
    if let Some(GoAhead { context_variable: name, .. }) = &task.host.profile.traits.go_ahead
        && let Some(wanted) = variable(task, name).filter(|wanted| wanted != context)
    {
        bail!("the context is {context}, but {name} is {wanted}");
    }
    // A go-ahead for another lab refuses, whatever `--yes` says.
    let needs_no_question = task.lab().target.name() != TargetName::External
        || task.scope.block_on(async { Ok(is_throwaway(&cluster).await) })?
        || has_go_ahead(task)?
        || task.host.surroundings.assumes_yes
        || task.is_plan();
    if needs_no_question {
        return Ok(());
    }
    task.scope.confirm(&format!("{action} on {server} (context {context})?"))
}

fn has_go_ahead(task: &Task) -> Result<bool> {
    let Some(GoAhead { variable: name, config_map, key, .. }) = &task.host.profile.traits.go_ahead else {
        return Ok(false);
    };
    let Some(given) = variable(task, name) else { return Ok(false) };
    let (namespace, map) = config_map.split_once('/').unwrap_or(("", config_map));
    let info = Subject::from(&ObjectId::new("", "ConfigMap", namespace, map)).into();
    let info = task.with_cluster(async |cluster| cluster.list(&info).await)?;
    match info.first().and_then(|info| info["data"][key].as_str()).unwrap_or_default() {
        own if own == given => Ok(true),
        own => bail!("{name} is {given}, but this lab's {key} is {own:?}"),
    }
}

/// A scenario need not declare it as a setting.
fn variable(task: &Task, name: &str) -> Option<String> {
    let settings = &task.host.declared.settings;
    let declared = settings.find(name).ok().map(|setting| setting.shown.clone());
    let value = declared.or_else(|| settings.given.typed(name))?;
    Some(value.trim().to_string()).filter(|value| !value.is_empty())
}
