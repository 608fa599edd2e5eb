//! The question before the first fault on a cluster that is not made to be thrown away.

use std::sync::Mutex;

use rhai::Position;

use crate::base::error::{Error, Result, bail};
use crate::cluster::{Cluster, KindName, Scope, Subject};
use crate::event::lock;
use crate::fault::GO_AHEAD;
use crate::fault::node_image;
use crate::http_client;
use crate::manifest::{Object, ObjectId};
use crate::script::host::api::Api;
use crate::script::host::task::Task;
use crate::target::TargetName;

const CONTEXT: &str = "LAB_CHAOS_CONTEXT";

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
        "Whether `LAB_CHAOS_GO_AHEAD` names this lab. If it names another, the run is refused.",
        |task: Task| has_go_ahead(&task).map_err(|error| task.halt(error, Position::NONE)),
    );
}

/// Ends the task unless faults may be injected.
pub fn before_faults(task: &Task, action: Option<&str>) -> Result<()> {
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
    if let Some(wanted) = variable(task, CONTEXT).filter(|wanted| wanted != context) {
        bail!("the context is {context}, but {CONTEXT} is {wanted}");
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

/// A sandbox or a kind cluster that a kubeconfig leads to. A server on loopback alone may be a tunnel to anywhere.
async fn is_throwaway(cluster: &Cluster) -> bool {
    let endpoint = cluster.endpoint();
    let is_local = http_client::parse_url(&endpoint.server()).is_ok_and(|url| http_client::is_local(&url));
    if is_local && endpoint.context == "labrig-sandbox" {
        return true;
    }
    let tells =
        |node: &Object| node_image::is_sandbox(node) || node.text("/spec/providerID").starts_with("kind://");
    let nodes = cluster.list(&Subject::every(KindName::exact("", "Node"), Scope::All).into()).await;
    nodes.is_ok_and(|nodes| nodes.iter().any(tells))
}

fn has_go_ahead(task: &Task) -> Result<bool> {
    let Some(given) = variable(task, GO_AHEAD) else { return Ok(false) };
    let info = Subject::from(&ObjectId::new("", "ConfigMap", "kube-system", "shoot-info")).into();
    let info = task.with_cluster(async |cluster| cluster.list(&info).await)?;
    match info.first().map_or("", |info| info.text("/data/shootName")) {
        shoot if shoot == given => Ok(true),
        shoot => {
            Err(Error::harness(format!("{GO_AHEAD} is {given}, but this lab's shoot name is {shoot:?}")))
        }
    }
}

/// A scenario need not declare it as a setting.
fn variable(task: &Task, name: &str) -> Option<String> {
    let declared = task.host.declared.settings.find(name).map(|setting| setting.shown.clone());
    let value = declared.ok().or_else(|| std::env::var(name).ok())?;
    Some(value.trim().to_string()).filter(|value| !value.is_empty())
}
